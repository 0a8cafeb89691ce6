"""A decision tree, laid out once for the view and for matplotlib."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from math import copysign, isnan
from typing import TYPE_CHECKING, Any
from unicodedata import east_asian_width

from rashowidgets.models.tree import BaseTree, RegressionTree
from rashowidgets.plots import style
from rashowidgets.runtime.notices import percent, plural
from rashowidgets.runtime.words import value_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# In pixels, for text of 11 pixels.
LETTER, PADDING, GAP, LEVEL, THICKEST = 6.4, 12, 8, 62, 16
MOST_LETTERS = 24
MANY_LEAVES = 9  # from which boxes are set closer, and more rules take two lines


@dataclass
class Node:
    """A box, and the branch that leads to it. Only a leaf has a ``color`` and a ``note``."""

    lines: list[str]
    tip: list[str]
    parent: int | None
    answer: str
    thickness: float
    y: float
    x: float = 0.0
    color: int | None = None
    note: str = ""
    faded: bool = False
    answer_at: tuple[float, float] = (0.0, 0.0)

    @property
    def width(self) -> float:
        return PADDING + LETTER * max(map(_letters, self.lines))

    @property
    def reach(self) -> float:
        return max(self.width, 0.85 * LETTER * len(self.note)) / 2


@dataclass
class Drawing:
    """The boxes of one tree in reading order, yes branch first, in a frame measured in pixels."""

    nodes: list[Node]
    width: float
    height: float
    key: str = ""
    """What the figures in the leaves are, where they need it."""


def lay_out(
    tree: BaseTree, row: Any = None, classes: Sequence[Any] | None = None, fold: bool = False
) -> Drawing:
    """Place a tree's boxes as close together as their text allows.

    ``row``, a table of one row, fades all but its path. ``classes`` orders the colors. With
    ``fold``, each subtree off that path is one box.
    """
    root, nodes = tree.to_dict(), list[Node]()
    path = None if row is None else _paths(root)[tree.leaf_of(row)[0]]
    one_line, closest = (8, 46) if tree.size >= MANY_LEAVES else (13, 60)

    def place(part: dict[str, Any], parent: int | None, answer: str, depth: int) -> list[Any]:
        """Add a subtree centered on zero, and return its left and right edge at each level."""
        thickness = max(1.0, THICKEST * part["rows"] / root["rows"])
        lines, tip = _lines(tree, part, one_line), _tip(tree, part)
        node = Node(lines, tip, parent, answer, thickness, 18 + depth * LEVEL)
        at = len(nodes)
        nodes.append(node)
        node.faded = path is not None and not any(part is step for step in path)
        if fold and node.faded and "rule" in part:
            node.lines = [f"{len(_paths(part))} leaves"]
            return [(-node.reach, node.reach)]
        if "rule" not in part:
            _describe_leaf(node, tree, part, root, classes)
            return [(-node.reach, node.reach)]
        yes = place(part["yes"], at, "yes", depth + 1)
        middle = len(nodes)
        no = place(part["no"], at, "no*" if _has_gaps(tree, part) else "no", depth + 1)
        half = max(closest, *(a[1] - b[0] + GAP for a, b in zip(yes, no, strict=False))) / 2
        for index in range(at + 1, len(nodes)):
            nodes[index].x += half if index >= middle else -half
        levels = [
            (a[0] - half if a else b[0] + half, b[1] + half if b else a[1] - half)
            for a, b in zip_longest(yes, no)
        ]
        reach = max(node.reach, half / 2 + 28)  # room for the words yes and no
        return [(-reach, reach), *levels]

    lefts, rights = zip(*place(root, None, "", 0), strict=True)
    for node in nodes:
        node.x += 2 - min(lefts)
        if node.parent is not None:
            node.answer_at = _beside_branch(node, nodes[node.parent])
    height = max(node.y + 7 * len(node.lines) for node in nodes) + 21
    keys = [_key(tree, root), "Missing cells go with no*" * any(n.answer == "no*" for n in nodes)]
    return Drawing(nodes, max(rights) - min(lefts) + 4, height, ". ".join(filter(None, keys)))


def _has_gaps(tree: BaseTree, part: dict[str, Any]) -> bool:
    """Whether some training rows answered no because their cell was missing."""
    split = tree.splits[part["split"]]
    return tree.schema.variables[split.column].n_missing > 0 and not isnan(split.low)


def _tip(tree: Any, part: dict[str, Any]) -> list[str]:
    if isinstance(tree, RegressionTree):
        prediction, counts = tree.write(part["prediction"]), []
    else:
        prediction, pairs = (
            part["prediction"],
            zip(tree.schema.classes, part["counts"], strict=True),
        )
        counts = [f"{name}: {value_text(n) if n % 1 else f'{n:,.0f}'}" for name, n in pairs if n]
    tip = [part.get("rule") or f"Predicts {prediction}", plural(part["rows"], "training row")]
    return tip + counts + ["A missing cell answers no"] * ("rule" in part and _has_gaps(tree, part))


def _describe_leaf(
    node: Node, tree: Any, leaf: dict[str, Any], root: dict[str, Any], classes: Sequence[Any] | None
) -> None:
    node.note = plural(leaf["rows"], "row")
    if isinstance(tree, RegressionTree):
        node.color = int(leaf["prediction"] > root["prediction"])
        node.lines = [tree.write(leaf["prediction"])]
        return
    own = tree.schema.classes.tolist()
    node.color = list(own if classes is None else classes).index(leaf["prediction"])
    if tree.loss == "brier":
        label, chance = tree.risk_at(leaf)
        # With two classes the key names the class once, which keeps the leaves narrow.
        node.lines = [*node.lines[: len(own) > 2], percent(chance, 0)]
        node.tip.insert(1, f"Estimated chance of {label}: {percent(chance)}")
    else:
        right = leaf["counts"][own.index(leaf["prediction"])]
        node.note = f"{right:,.0f} of {sum(leaf['counts']):,.0f}"


def _key(tree: Any, root: dict[str, Any]) -> str:
    if tree.loss == "error":
        return ""
    if isinstance(tree, RegressionTree):
        target = "value" if tree.schema.target is None else tree.schema.target
        return f"Leaves show the mean {style.shorten(str(target), MOST_LETTERS)}"
    whose = tree.risk_at(root)[0] if len(tree.schema.classes) == 2 else "their class"
    return f"Leaves show the chance of {style.shorten(str(whose), MOST_LETTERS)}"


def _paths(part: dict[str, Any]) -> list[list[dict[str, Any]]]:
    """The way down to each leaf, in reading order."""
    if "rule" not in part:
        return [[part]]
    return [[part, *path] for side in ("yes", "no") for path in _paths(part[side])]


def _beside_branch(node: Node, parent: Node) -> tuple[float, float]:
    """The middle of the word yes or no: outside the branch, and clear of the box above."""
    across, down = abs(node.x - parent.x) / 2 + 16 + node.thickness / 3, 25 - node.thickness / 2
    if across - 10 < parent.width / 2:
        across, down = across + node.thickness / 2, 24
    return parent.x + copysign(across, node.x - parent.x), parent.y + down


def _letters(text: str) -> float:
    return sum(1.9 if east_asian_width(c) in "WF" else 1.2 if c.isupper() else 1 for c in text)


def break_rule(rule: str, variable: object) -> list[str]:
    """A rule as two lines, the first of which ends with the variable."""
    before, name, after = rule.partition(f"{variable} ")
    return [f"{before}{name}".strip(), after] if after else [rule]


def _lines(tree: BaseTree, part: dict[str, Any], one_line: int) -> list[str]:
    n_levels = len(tree.splits[part["split"]].levels) if "rule" in part else 0
    lines = [str(part.get("rule", part["prediction"]))]
    if "rule" in part and len(lines[0]) > one_line:
        lines = break_rule(part["rule"], part["variable"])
    if n_levels and len(lines[-1]) > MOST_LETTERS:  # the tip names them
        lines = [str(part["variable"]), f"is one of {n_levels}"]
    return [style.shorten(line, MOST_LETTERS) for line in lines]


def draw_trees(drawings: Sequence[Drawing], titles: Sequence[str], ax: Axes | None = None) -> Axes:
    """Draw trees side by side, with text as large as fits."""
    from matplotlib.colors import to_rgb
    from matplotlib.patches import PathPatch
    from matplotlib.path import Path

    rooms = [
        max(d.width, LETTER * max(len(t), len(d.key))) + 24
        for d, t in zip(drawings, titles, strict=True)
    ]
    width, height = sum(rooms), max(d.height + 16 * bool(d.key) for d in drawings) + 20
    ax = style.axes(ax, (width / 80, height / 80))
    ax.set_axis_off()
    across, down = (72 * side / ax.figure.dpi for side in (ax.bbox.width, ax.bbox.height))
    points = min(across / width, down / height, 0.9)
    spare = (across / points - width) / 2
    ax.set(xlim=(-spare, width + spare), ylim=(down / points - 20, -20))

    def write(x: float, y: float, text: str, size: float = 10.5, **look: Any) -> None:
        look = {"ha": "center", "va": "center", "color": style.SOFT} | look
        ax.text(x, y, style.plain(text), size=size * points, **look)

    for at, (drawing, title) in enumerate(zip(drawings, titles, strict=True)):
        left = sum(rooms[:at]) + (rooms[at] - drawing.width) / 2
        write(left + drawing.width / 2, -12, title, weight="bold", color=style.INK)
        write(left + drawing.width / 2, drawing.height + 8, drawing.key)
        for node in drawing.nodes:
            x, y = left + node.x, node.y
            tint = style.color("muted" if node.color is None else node.color)
            if node.parent is not None:
                x0, y0 = left + drawing.nodes[node.parent].x, drawing.nodes[node.parent].y
                bend = y0 + 0.55 * LEVEL
                curve = Path([(x0, y0), (x0, bend), (x, y - 0.55 * LEVEL), (x, y)], [1, 4, 4, 4])
                pen = {"lw": node.thickness * points, "alpha": 0.22 if node.faded else 0.55}
                ax.add_patch(PathPatch(curve, fill=False, edgecolor=tint, **pen))
                write(left + node.answer_at[0], node.answer_at[1], node.answer, 9)
            share = 0 if node.color is None else 0.08 if node.faded else 0.25
            face = [1 - share * (1 - channel) for channel in to_rgb(tint)]
            box = {"boxstyle": "round,pad=0.35", "fc": face, "lw": 0.7}
            box["ec"] = style.LINE if node.faded else tint
            ink = style.SOFT if node.faded else style.INK
            write(x, y, "\n".join(node.lines), 10, color=ink, bbox=box)
            write(x, y + 12 + 7 * len(node.lines), node.note, 9)
    return ax


def tree(model: BaseTree, row: Any = None, ax: Axes | None = None) -> Axes:
    """Draw a decision tree, with branches as wide as their share of the training rows.

    A leaf has the color of the class that it predicts, and shows its risk and its rows; with
    ``loss="error"``, that class and how many of its rows it gets right. A regression tree's leaf
    shows its mean, in a color for above or below that of all rows. A star marks the branches that
    missing cells take.

    Parameters
    ----------
    model : Tree or RegressionTree
        One tree, such as ``models[0]``.
    row : table, optional
        One row, whose path stands out.
    ax : Axes, optional
        Where to draw. By default, a new figure.

    Returns
    -------
    Axes
        The axes that were drawn on.
    """
    if not isinstance(model, BaseTree):
        raise TypeError(
            "This figure needs one tree of a search, such as trees.models_[0]. A loaded tree does "
            "not know its branches' rows; print it for its rules."
        )
    return draw_trees([lay_out(model, row)], [""], ax)
