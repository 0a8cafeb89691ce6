"""What the app asks when it opens: whose labels these are, and which earlier ones to go on with."""

import os
from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets

from rashowidgets.active import ActiveLearner
from rashowidgets.active.store.folder import OtherFile, describe
from rashowidgets.plots.style import shorten
from rashowidgets.runtime.notices import plural
from rashowidgets.widgets.controls import Controls
from rashowidgets.widgets.labeling.card import CardView
from rashowidgets.widgets.layout import Panel, Text, is_hidden, set_visible

_MOST_FILES = 3
#: How the learner's notices begin that these prompts put in their own words.
REWORDED = ("Starting anew", "Resuming the answers", "The column")


class Prompt(ipywidgets.Box):
    """A question with its controls. No row is shown while one that ``blocks`` is open."""

    def __init__(self, title: str, hint: str, blocks: bool = False) -> None:
        self.text, self.controls, self.blocks = Text(title, hint), Controls(), blocks
        super().__init__([self.text, self.controls], _dom_classes=["rw-toolbar", "rw-prompt"])


class Prompts(Panel):
    """``reopen(**settings)`` opens another learner; ``changed()`` follows an answer."""

    def __init__(
        self,
        card: CardView,
        reopen: Callable[..., Any],
        changed: Callable[[], Any],
        is_chosen: bool,
    ) -> None:
        self._card, self._reopen, self._changed = card, reopen, changed
        self.asked: dict[str, Prompt] = {}
        learner = card.learner
        has_answers = (learner.history["reason"] != "given").any()
        if is_chosen:  # The user has just turned to this file.
            pass
        elif learner.other_files and not has_answers:
            self._ask_about_earlier_work(learner)
        elif has_answers and learner.has_default_path and not learner.request.question:
            self._offer_another_question(learner)
        if (column := learner.column_to_start_from) is not None:
            prompt = self._add("column", f"The column “{column}” seems to hold labels.", "", True)
            start = partial(reopen, y=column)
            prompt.controls.button("start", "Start from them", start, primary=True)
            prompt.controls.button("dismiss", "Label every row", partial(self.dismiss, "column"))
        for name in learner.features.mended[:1]:
            prompt = self._add("stray", f"“{name}” has words among its numbers.", "")
            prompt.controls.button("dismiss", "Take them for gaps", partial(self.dismiss, "stray"))
            leave_out = partial(reopen, ignore=[*learner.ignore, name])
            prompt.controls.button("ignore", "Do not learn from it", leave_out)
        if not learner.presence.is_named and (
            "VOILA_REQUEST_URL" in os.environ or len(learner.people) > 1
        ):
            prompt = self._add("name", "", "")
            prompt.controls.text("name", "Your name", lambda name: card.act("name", name=name))
            card.on("named", self._ask_name)
            self._ask_name()
        super().__init__("", *self.asked.values(), width=None)
        self.add_class("rw-prompts")
        set_visible(self, bool(self.asked))

    @property
    def blocks(self) -> bool:
        return any(prompt.blocks and not is_hidden(prompt) for prompt in self.asked.values())

    def dismiss(self, name: str) -> None:
        set_visible(self.asked[name], False)
        set_visible(self, not all(map(is_hidden, self.asked.values())))
        self._changed()

    def _ask_name(self) -> None:
        learner = self._card.learner
        hint = f"Until you say, your answers are recorded as “{learner.who}”."
        self.asked["name"].text.say("Who is labeling?", hint)
        if learner.presence.is_named:
            self.dismiss("name")

    def _add(self, name: str, title: str, hint: str, blocks: bool = False) -> Prompt:
        self.asked[name] = Prompt(title, hint, blocks)
        return self.asked[name]

    def _ask_about_earlier_work(self, learner: ActiveLearner) -> None:
        files = learner.other_files[:_MOST_FILES]
        hint = " ".join(f"Not used: {describe(file)}, as {file.difference}." for file in files)
        prompt = self._add("earlier", "There is earlier work on a table like this.", hint, True)
        self._offer_files(prompt, files, "Go on with")
        prompt.controls.button("dismiss", "Start anew", partial(self.dismiss, "earlier"))

    def _offer_another_question(self, learner: ActiveLearner) -> None:
        labels = plural(learner.counts["labeled"], "label")
        prompt = self._add("resumed", f"Resuming with {labels}.", "")
        prompt.controls.button("dismiss", "Continue", partial(self.dismiss, "resumed"))
        self._offer_files(prompt, learner.other_files[:_MOST_FILES], "Switch to")
        prompt.controls.text(
            "question", "Or start another question", self._start, placeholder="Is it urgent?"
        )

    def _offer_files(self, prompt: Prompt, files: list[OtherFile], verb: str) -> None:
        for at, file in enumerate(files):
            name = shorten(f"“{file.question}”" if file.question else file.path.name, 40)
            prompt.controls.button(f"file{at}", f"{verb} {name}", partial(self._go_on, file))

    def _go_on(self, file: OtherFile) -> None:
        learner = self._card.learner
        settings: dict[str, Any] = {"path": file.path, "resume": True}
        if file.question:
            settings["question"] = None
        if set(file.classes).isdisjoint(learner.classes):
            settings["classes"] = None
        self._reopen(y=None, **settings)

    def _start(self, question: str) -> None:
        if question.strip():
            self._reopen(question=question, y=None, classes=self._card.learner.classes)
