"""The views that follow a labeling session. Each ``update`` runs on the app's worker."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from rashowidgets.active import Refit
from rashowidgets.active.checks.accuracy import describe_interval
from rashowidgets.active.checks.calibration import GUESSING
from rashowidgets.plots import labeling as plot
from rashowidgets.plots.style import shorten
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.widgets.chart import ChartView
from rashowidgets.widgets.controls import Controls
from rashowidgets.widgets.labeling.buttons import typed_class
from rashowidgets.widgets.labeling.card import CardView
from rashowidgets.widgets.labeling.oracle import Oracle
from rashowidgets.widgets.layout import Panel, Text, set_visible
from rashowidgets.widgets.selection import Counts
from rashowidgets.widgets.table import TableView
from rashowidgets.widgets.views.network import NetworkView

MORE_CHECKS, _RECALLS_SHOWN = 10, 3
NO_COMMITTEE = "There is no committee yet."


class ProgressPanels:
    """The learning curve with the advice, and the committee over time."""

    def __init__(self, card: CardView, oracle: Oracle | None) -> None:
        self._card, self._learner, self._oracle = card, card.learner, oracle
        self._is_search = card.learner.sought is not None
        self.curve = ChartView(
            name="learning_curve",
            height=200 if oracle or self._is_search else 140,
            empty="Accuracy shows after the first spot check.",
        )
        self.curve.laptop_height = 170 if self._is_search else 130 if oracle else 115
        self.advice, self.recall = Text(), Text()
        self.checks = Controls().button("more", f"Ask {MORE_CHECKS} spot checks next", self._ask)
        self.size = ChartView(name="committee_size", height=70)
        self.disagreement = ChartView(name="disagreement", height=120, empty=NO_COMMITTEE)
        hint = oracle.scope if oracle else "From the spot checks alone."
        self.accuracy_panel = Panel(
            "Accuracy", self.curve, self.recall, self.advice, self.checks, hint=hint, width=None
        )
        self.committee_panel = Panel("Size and disagreement", self.size, self.disagreement)
        if self._is_search:
            self.curve.empty = "The finds add up here."
            self.checks.remove("more")

    def update(self, now: Refit) -> None:
        progress = self._learner.progress
        if self._is_search:
            self._show_finds()
        else:
            self._show_accuracy(progress)
        self.size.show(size := plot.size_chart(progress))
        set_visible(self.size, size is not None)
        self.disagreement.show(plot.disagreement_chart(progress))
        trust = sorted(self._learner.trust.items(), key=lambda item: -item[1])
        shares = ", ".join(f"{kind} {percent(share, 0)}" for kind, share in trust)
        self.committee_panel.explain(f"The vote rests on {shares}." * (len(trust) > 1))

    def _show_finds(self) -> None:
        learner = self._learner
        self.accuracy_panel.heading.say("Finds", f"Rows labeled “{learner.sought}”.")
        self.curve.show(plot.finds_chart(learner.finds, learner.recall, len(learner.frame)))
        set_visible(self.recall, False)
        self._advise()

    def _advise(self) -> None:
        """The verdict stands out if it is to stop, and so does a committee that only guesses."""
        advice = self._learner.advice
        verdict, _, rest = advice.text.partition(": ") if advice.stop else ("", "", advice.text)
        if self._learner.is_guessing and not verdict:
            verdict, rest = "No better than guessing so far.", rest.removesuffix(GUESSING)
        self.advice.say(f"{verdict}:" if advice.stop and rest else verdict, rest.strip())

    def _show_accuracy(self, progress: pd.DataFrame) -> None:
        self.curve.show(plot.accuracy_chart(progress, self._oracle and self._oracle.curves))
        checked = self._learner.by_class.query("n_checks > 0").sort_values("recall")
        recalls = [
            f"“{shorten(str(c.Index), 16)}” {c.n_right} of {c.n_checks}"
            for c in checked.itertuples()
        ]
        more = "; more under Classes" * (len(recalls) > _RECALLS_SHOWN)
        self.recall.say(hint=f"Recall: {', '.join(recalls[:_RECALLS_SHOWN])}{more}.")
        set_visible(self.recall, bool(recalls))
        self._advise()

    def _ask(self) -> None:
        if n := self._learner.request_checks(MORE_CHECKS):
            self._card.end_detour()
            self._card.advance(f"{plural(n, 'spot check')} next.")
        else:
            self._card.repeat("No unanswered row is left for a spot check.")


class CommitteePanel(Panel):
    """The variables of the committee's readable members."""

    def __init__(self) -> None:
        self.view = NetworkView(height=170, empty=NO_COMMITTEE)
        super().__init__("Variables used together", self.view)

    def update(self, now: Refit) -> None:
        models = now.readable
        set_visible(self, bool(models))
        if models:
            part = (
                f"the {models.count:,} simple" if models.count < now.size else f"all {now.size:,}"
            )
            self.explain(f"By {part} members.")
            self.view.show(Counts(models))


class ClassesPanel(Panel):
    """Each class's recall, and the means to rename, merge and remove classes."""

    def __init__(self, card: CardView) -> None:
        self._card, self._learner = card, card.learner
        self.view = TableView(label="Classes", empty="No class yet.", height=230)
        self.view.on("pick", lambda id: self._choose(id))
        self.edit, self._listed = Controls(), list[Any]()
        self.edit.choice("class", "Class", [])
        self.edit.text("name", "New name", hint="The name of another class merges the two")
        self.edit.button("rename", "Rename or merge", self._rename)
        self.edit.button("remove", "Remove", self._remove, hint="Its rows become unlabeled")
        hint = "Recall is the share of a class's spot checks that the committee finds."
        undo = Text(hint="A change holds for everyone. Undo takes it back.")
        super().__init__("Classes", self.view, self.edit, undo, hint=hint)

    def update(self, now: Refit) -> None:
        by_class = self._learner.by_class
        checked = by_class.itertuples()
        columns = {
            "Class": list(map(str, by_class.index)),
            "Labels": by_class["n_labels"],
            "Recall": [f"{c.n_right} of {c.n_checks}" if c.n_checks else "" for c in checked],
            "95% interval": list(map(describe_interval, by_class["low"], by_class["high"])),
            "Predicted": by_class["predicted"],
        }
        hints = {"Predicted": "The share of all rows that the committee gives to this class"}
        with self.view.acting():
            self.view.show(pd.DataFrame(columns), formats={"Predicted": ".1%"}, hints=hints)
            self.list_classes()

    def list_classes(self) -> None:
        if (classes := self._learner.classes) != self._listed:
            chosen = self.edit["class"] if self._listed else None
            self._listed = classes
            self.edit.choice("class", "Class", classes)
            self._choose(chosen)

    def _choose(self, label: Any) -> None:
        if label in self._listed:
            self.edit["class"] = label

    def _rename(self) -> None:
        learner, old = self._learner, self._chosen()
        if not self.edit["name"].strip():
            raise ValueError("Type the new name, or that of the class to merge this one into.")
        new = typed_class(self.edit["name"], learner.classes)
        verb = "is merged into" if new in learner.classes else "is now"
        self._card.write(lambda: learner.rename_class(old, new))
        self.edit["name"] = ""
        self._card.repeat(f"“{old}” {verb} “{new}”.")

    def _remove(self) -> None:
        label = self._chosen()
        rows = plural(int((self._learner.labels == label).sum()), "row")
        self._card.write(lambda: self._learner.remove_class(label))
        self._card.repeat(f"“{label}” is removed from the classes and from {rows}.")

    def _chosen(self) -> Any:
        if not self._listed:
            raise ValueError("There is no class yet.")
        return self.edit["class"]


class FileControls(Controls):
    """Download and upload the label file, and export the table. ``run`` is the app's."""

    def __init__(self, card: CardView, run: Callable[..., Any]) -> None:
        super().__init__()
        self._card, self._learner, self._run = card, card.learner, run
        keep = "A copy of the label file. Keep one if this machine does not keep your files."
        self.button("download", "Download labels", self._download, hint=keep)
        merge = "Add the answers in a downloaded label file to these"
        self.upload("upload", "Upload labels", self._merge, hint=merge)
        hint = "The table with its labels, and predictions for the rest, marked as predictions"
        self.button("csv", "Export CSV", lambda: self._export("labels.csv"), hint=hint)
        self.button("xlsx", "Export xlsx", lambda: self._export("labels.xlsx"), hint=hint)

    def _download(self) -> None:
        path = self._learner.path
        name = path.name if isinstance(path, Path) else "labels.sqlite"
        self.download(name, self._learner.to_bytes())

    def _merge(self, name: str, content: bytes) -> None:
        added = self._learner.merge(content)
        self._card.advance(f"Added {plural(added, 'action')} from {name}.")

    def _export(self, name: str) -> None:
        def write() -> tuple[bytes, bool]:
            with TemporaryDirectory() as folder:
                self._learner.export(path := Path(folder) / name)
                return path.read_bytes(), self._learner.is_guessing and not self._learner.finished

        def offer(made: tuple[bytes, bool]) -> None:
            self.download(name, made[0])
            if made[1]:
                self._card.repeat(problem=f"Exported. {GUESSING}")

        # Apart, since an export waits until the texts are read for their meaning.
        self._run(write, offer, label="Exporting", key=name, apart=True)
