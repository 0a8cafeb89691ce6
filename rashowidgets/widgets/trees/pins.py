"""The chosen tree, the pinned ones beside each other, and the rows on which they disagree."""

import math
from collections.abc import Callable, Iterable
from string import ascii_uppercase
from typing import Any, cast

import ipywidgets
import numpy as np
import pandas as pd

from rashowidgets.models.errors import ERROR_RATE
from rashowidgets.models.summaries import labeled_rows
from rashowidgets.plots.trees.drawing import lay_out
from rashowidgets.runtime.notices import LimitError, percent, plural
from rashowidgets.runtime.words import value_text
from rashowidgets.table import Rows
from rashowidgets.trees import BaseTree, RegressionTree, Tree
from rashowidgets.trees.ladder import round_down
from rashowidgets.widgets.layout import Text, set_visible
from rashowidgets.widgets.panels import LinkedPanel
from rashowidgets.widgets.panels.linked import NOTHING_SELECTED
from rashowidgets.widgets.selection import Selection
from rashowidgets.widgets.views.controls import Controls
from rashowidgets.widgets.views.table import TableView
from rashowidgets.widgets.views.tree import TreeView, describe

MAX_PINS = 8
_MARGIN = 0.25  # of the standard deviation of a quantity


def _chosen_tree(link: Selection) -> BaseTree | None:
    return cast(BaseTree | None, link.model)


class PinsPanel(LinkedPanel):
    """Pinned trees, which stay through every filter. One alone is compared with the chosen tree."""

    def __init__(self, link: Selection, test: tuple[Any, Any] | None) -> None:
        self.pins: dict[str, BaseTree] = {}
        #: Called after each change of ``pins``.
        self.on_change: Callable[[], None] = lambda: None
        table = link.models.origin.table
        #: How far apart predictions of a quantity must be to differ.
        self.margin = (
            0.0 if table.schema.classes is not None else round_down(_MARGIN * float(table.y.std()))
        )
        self._sources = {"training": (table.rows(), table.y)}
        #: The test rows that have a label, and their class codes.
        self.tested = None if test is None else labeled_rows(table.schema, *test)
        if test is not None:
            rows = table.schema.rows(test[0])
            self._sources["test"] = rows, table.schema.encode_target(test[1], rows.index)
        self.source = Controls().choice("rows", "Rows", self._sources.keys(), self._compare)
        self.source["rows"] = list(self._sources)[-1]
        set_visible(self.source, test is not None)
        self.trees = TreeView().on("press", self.toggle)
        self.verdict = Text()
        self.table = TableView(label="Rows on which the trees disagree", height=125)
        self.table.laptop_height = 100
        self.table.on("pick", self._draw)
        finding = ipywidgets.Box([self.source, self.verdict], _dom_classes=["rw-toolbar"])
        super().__init__(link, "", finding, self.table, self.trees, width=None)
        self.heading.say("Pinned trees")  # for figures; on the page, the tab says it
        self.add_class("rw-pins")

    def pin(self, trees: Iterable[BaseTree]) -> None:
        """Pin exactly these trees. Those that stay keep their letters."""
        trees = list(dict.fromkeys(trees))
        if len(trees) > MAX_PINS:
            raise LimitError(f"At most {MAX_PINS} trees can be pinned. Unpin one first.")
        pins = {name: tree for name, tree in self.pins.items() if tree in trees}
        free = [name for letter in ascii_uppercase if (name := f"Tree {letter}") not in pins]
        pins.update(zip(free, [t for t in trees if t not in pins.values()], strict=False))
        self.pins = dict(sorted(pins.items()))
        self._compare()
        self.on_change()

    def disagreements(self) -> pd.DataFrame:
        """The rows on which the compared trees differ: the label, each prediction, the values."""
        return self._differences()[0]

    def describe(self, tree: BaseTree) -> str:
        """A tree's size, the share of rows that it gets wrong, and what its search measured."""
        if isinstance(tree, RegressionTree):
            if self.tested is None:
                return describe(tree)
            error = tree.error_on(*self.tested)
            return f"{describe(tree)}, by {value_text(error**0.5)} on the test rows"
        assert isinstance(tree, Tree)
        is_brier = tree.loss == "brier"
        text, own = describe(tree), [f"{tree.error:.3f}" if is_brier else percent(tree.error)]
        if self.tested is not None:
            text += f", {percent(ERROR_RATE.error(tree, *self.tested))} on the test rows"
            error = tree.error_on(*self.tested)
            own.append(f"{error:.3f}" if is_brier else percent(error))
        is_same = tree.error_name == "error rate"
        return text if is_same else f"{text}; {tree.error_name} {' and '.join(own)}"

    def refresh(self, changed: set[str]) -> None:
        if "model" in changed and len(self.pins) < 2:
            self._compare()

    @property
    def _compared(self) -> dict[str, BaseTree]:
        chosen = _chosen_tree(self.link)
        if len(self.pins) == 1 and chosen is not None and chosen not in self.pins.values():
            return self.pins | {"Chosen tree": chosen}
        return dict(self.pins)

    @property
    def _rows(self) -> Rows:
        return self._sources[self.source["rows"]][0]

    def _differences(self) -> tuple[pd.DataFrame, np.ndarray]:
        trees, (rows, truth) = self._compared, self._sources[self.source["rows"]]
        decided = np.array([tree.decide(rows) for tree in trees.values()], float)
        decided = decided.reshape(len(trees), len(rows))
        gaps = np.ptp(decided, axis=0) if trees else np.empty(0)
        differ = np.flatnonzero(gaps > self.margin)
        codes = dict(zip(["Label", *trees], [truth, *decided], strict=True))
        if rows.schema.classes is None:  # the furthest apart come first
            differ = differ[np.argsort(-gaps[differ], kind="stable")]
            labels = {name: values[differ] for name, values in codes.items()}
        else:
            classes = pd.Series(rows.schema.classes, dtype=object)
            labels = {
                name: classes.reindex(code[differ]).to_numpy() for name, code in codes.items()
            }
        used = list(dict.fromkeys(name for tree in trees.values() for name in tree.variables))
        values = rows.frame[used].iloc[differ].reset_index(drop=True)
        frame = pd.concat([pd.DataFrame(labels), values], axis=1)
        return frame.set_axis(rows.index[differ]), differ

    def _compare(self, _: Any = None) -> None:
        set_visible(self, bool(self.pins))
        frame, positions = self._differences()
        which, total = self.source["rows"], len(self._rows)
        by = value_text(self.margin)
        within, beyond = (f" to within {by}", f" by more than {by}") if self.margin else ("", "")
        if len(self._compared) < 2:
            self.verdict.say(hint="Choose another tree to compare with this one.")
        elif not len(frame):
            self.verdict.say(f"They agree{within} on all {plural(total, f'{which} row')}.")
        else:
            self.verdict.say(
                f"They disagree{beyond} on {len(frame):,} of {plural(total, f'{which} row')} "
                f"({percent(len(frame) / total)}).",
                "Click a row to follow it through each tree.",
            )
        formats = {name: _spec(cells) for name, cells in frame.items() if cells.dtype.kind == "f"}
        if isinstance(some := next(iter(self.pins.values()), None), RegressionTree):
            formats |= dict.fromkeys(["Actual", *self._compared], some.number_format)
        frame.insert(0, "Row", frame.index.to_flat_index(), allow_duplicates=True)
        frame.columns = pd.Index(["Row", "Actual", *frame.columns[2:]], tupleize_cols=False)
        self.table.show(frame.set_axis(positions), formats=formats)
        set_visible(self.table, len(frame) > 0)
        self._draw()

    def _draw(self, id: int | None = None) -> None:
        trees = self._compared
        self.trees.show(
            list(trees.values()),
            titles=list(trees),
            captions=list(map(self.describe, trees.values())),
            buttons=["Unpin" if name in self.pins else "Pin" for name in trees],
            row=None if id is None else self._rows.take([id]),
        )

    def toggle(self, tree: BaseTree) -> None:
        others = [pinned for pinned in self.pins.values() if pinned != tree]
        self.pin(others if len(others) < len(self.pins) else [*others, tree])


def _spec(cells: pd.Series) -> str:
    """Digits enough to read a cell against a threshold: six, and any that all the cells share."""
    largest, spread = cells.abs().max(), cells.max() - cells.min()
    if not largest > 0:
        return ""
    shared = np.log10(largest / spread) if spread > 0 else 4
    return f".{int(max(6 + max(shared, 0), np.log10(largest) + 2))}g"


class ChosenPanel(LinkedPanel):
    """The tree in focus. ``run`` is the app's, and ``compare`` pins trees and shows them."""

    shows_chosen_model = True

    def __init__(
        self, link: Selection, pins: PinsPanel, run: Callable[..., Any], compare: Callable[..., Any]
    ) -> None:
        self._pins, self._run, self._compare = pins, run, compare
        self.view = TreeView(empty=NOTHING_SELECTED)
        hint = "Pin it with the matching tree that differs from it on the most training rows"
        self.controls = Controls().button("pin", "Pin", self._pin)
        self.controls.button("rival", "Compare with its strongest rival", self._rival, hint=hint)
        hint = "Width is rows. Beneath a leaf: how many of its rows it gets right."
        best = cast(BaseTree, link.model)
        if best.loss == "brier":
            hint = "Width is rows. Color is the class predicted."
        elif best.loss == "squared":
            hint = "Width is rows. Orange is above the mean."
        # The best tree sets the width for good, so that no view moves from under the pointer.
        width = int(np.clip(0.9 * lay_out(best).width, 460, 580))
        super().__init__(link, "Chosen tree", self.view, self.controls, hint=hint, width=width)
        pins.on_change = self._enable

    def refresh(self, changed: set[str]) -> None:
        if "model" in changed:
            self.follow(None)
        self._enable()

    def follow(self, row: Rows | None) -> None:
        """Draw the tree, and bring out the path of a row."""
        trees = [tree] if (tree := _chosen_tree(self.link)) else []
        captions = [f"{self._pins.describe(t)}; objective {t.objective:.4f}" for t in trees]
        self.view.show(trees, captions=captions, row=row, widest=math.inf if row is None else 520)

    def _enable(self) -> None:
        pinned = self.link.model in self._pins.pins.values()
        with self.controls.hold_sync():
            self.controls.configure("pin", label="Unpin" if pinned else "Pin")
            self.controls.configure("pin", disabled=self.link.model is None)
            self.controls.configure("rival", disabled=self.link.current.count < 2)

    def _pin(self) -> None:
        before = len(self._pins.pins)
        self._pins.toggle(cast(BaseTree, self.link.model))
        if len(self._pins.pins) > before > 0:
            self._compare()  # turns to the verdict

    def _rival(self) -> None:
        tree, current = cast(BaseTree, self.link.model), self.link.current
        rows = current.origin.table.rows()
        self._run(
            lambda: current.largest_disagreement(rows, tree.decide(rows), self._pins.margin)[1],
            lambda rival: self._compare(tree, rival),
            label="Looking for the rival",
            key="rival",
        )
