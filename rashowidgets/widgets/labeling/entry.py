"""``rw.label``."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path
from typing import Any

from rashowidgets.active import ActiveLearner
from rashowidgets.active.intake import read_frame
from rashowidgets.runtime.notices import muted
from rashowidgets.widgets.labeling.app import LabelingApp
from rashowidgets.widgets.labeling.oracle import read_oracle
from rashowidgets.widgets.labeling.previews import Render, check_render


def label(
    data: Any,
    classes: Iterable[Any] | None = None,
    render: Render | None = None,
    *,
    oracle: Any = None,
    **settings: Any,
) -> LabelingApp:
    """Label a table, one row at a time, beginning with the rows that good models disagree on.

    Each answer is on disk before the next row shows, and running the cell again resumes.

    Parameters
    ----------
    data : table, path of a file or of a folder of images, or ActiveLearner
    classes : list, optional
        More can be added on the way.
    render : callable, optional
        Takes a row as a Series and returns what to show: text, a dict of fields, a matplotlib
        figure, an image (an array, a PIL image, bytes or a ``Path``) or ``IPython.display.HTML``.
        By default the card shows every field, and the picture that a column names.
    oracle : array-like, optional
        Known labels, for teaching. They answer when you press Step or Play, beside a baseline that
        asks for random rows. ``path`` then defaults to ``":memory:"``.
    **settings
        Those of :class:`~rashowidgets.ActiveLearner`, such as ``question``, ``id``, ``who``,
        ``path``, ``y``, ``embed`` and ``find``.

    Returns
    -------
    LabelingApp
        Its ``learner`` holds the labels and the committee.

    Examples
    --------
    >>> import rashowidgets as rw
    >>> X, y = rw.datasets.load_boston()
    >>> app = rw.label(X, oracle=y).step(20)
    >>> int(app.learner.labels.count())
    20
    >>> app.close()
    """
    check_render(render)
    truth = None
    if isinstance(data, ActiveLearner):
        if unused := [*settings, *(["classes"] if classes is not None else [])]:
            raise TypeError(f"Give {unused[0]}= to ActiveLearner: this learner is already made.")
        if oracle is not None:
            _, truth = read_oracle(data.classes or None, oracle, data.frame.index)
        return LabelingApp(data, render, truth)

    if isinstance(data, str | PathLike) and not Path(data).expanduser().is_dir():
        from rashowidgets.files.read import read_table

        data = read_table(data)
    if oracle is not None:
        data = read_frame(data)
        classes, truth = read_oracle(classes, oracle, data.index)
        settings["path"] = settings.get("path") or ":memory:"
    with muted():  # The app shows them.
        learner = ActiveLearner(data, classes, **settings)
    return LabelingApp(learner, render, truth)
