"""What the card shows of a row: its fields, or whatever the user's ``render`` makes of it."""

import mimetypes
import sys
import threading
from base64 import b64encode
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, time
from functools import lru_cache
from io import BytesIO
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from rashowidgets.active import ActiveLearner
from rashowidgets.active.store.keys import as_objects
from rashowidgets.active.vectors.pictures import FOLDER
from rashowidgets.runtime.arrays import some_rows
from rashowidgets.runtime.notices import plural
from rashowidgets.widgets.views.view import explain

Render = Callable[[pd.Series], Any]

MAX_FIELDS = 300
MAX_LETTERS = 50_000
MAX_IMAGE_BYTES = 20_000_000
_TYPED_DIGITS = 11
_CARD_PIXELS, _TILE_PIXELS, _TILE_FIELDS = 800, 240, 40
_LONG_LETTERS, _MEASURED_ROWS = 300, 200
_MOST_PIXELS_SHOWN = 128  # A smaller image is enlarged without blurring.


@dataclass(frozen=True)
class Preview:
    """``content`` is text, or an image as a data address. A missing field's value is None."""

    kind: Literal["fields", "text", "image", "pixels", "html", "message"]
    content: str = ""
    fields: Sequence[tuple[str, str | None]] = ()
    problem: str = ""


class Previews:
    """The previews of a table's rows. The latest are kept, so that one can be made ahead."""

    #: What most rows are, which decides how much room they get.
    shape: Literal["fields", "short text", "long text", "pictures"] = "fields"
    #: How long a row's texts are, but for the longest tenth.
    n_letters = 0.0

    def __init__(
        self, frame: pd.DataFrame, render: Render | None, as_typed: pd.DataFrame | None = None
    ) -> None:
        """``render`` gets the rows of ``frame``. Without it, those of ``as_typed`` are shown."""
        self._frame, self._render = frame, render
        self._as_typed = frame if as_typed is None else as_typed
        self._one_at_a_time = threading.Lock()
        self.of = lru_cache(maxsize=16)(self._make)

    def small(self, position: int) -> Preview:
        """For a tile of the grid."""
        return self.of(position)

    def _make(self, position: int) -> Preview:
        if self._render is None:
            return _fields(_row(self._as_typed, position))
        try:
            with self._one_at_a_time:
                return as_preview(self._render(_row(self._frame, position).copy()))
        except Exception as error:  # The row can still be labeled from its fields.
            fields = _fields(_row(self._as_typed, position))
            return replace(fields, problem=f"render failed on this row. {explain(error)}")


class LearnerPreviews(Previews):
    """Knows which columns are texts and pictures."""

    def __init__(self, learner: ActiveLearner, render: Render | None) -> None:
        frame, cells, features = learner.frame, learner.in_file.original.cells, learner.features
        is_folder = FOLDER in frame.attrs
        super().__init__(frame, render, cells[["image"]] if is_folder else cells)
        self._picture = learner.picture if features.pictures and render is None else None
        self._texts, self._title = list(map(str, features.texts)), str(learner.id_column)
        if self._picture or (render and self.of(0).kind in ("image", "pixels")):
            self.shape = "pictures"
        elif features.texts:
            some = frame[features.texts].iloc[some_rows(len(frame), _MEASURED_ROWS)]
            self.n_letters = some.astype("string").fillna("").map(len).sum(axis=1).quantile(0.9)
            self.shape = "long text" if self.n_letters > _LONG_LETTERS else "short text"

    def small(self, position: int) -> Preview:
        if self._picture:
            return self._pictured(position, _TILE_PIXELS)
        preview = self.of(position)
        fields = sorted(preview.fields, key=lambda field: field[0] not in self._texts)
        return replace(preview, fields=fields[:_TILE_FIELDS])

    def _make(self, position: int) -> Preview:
        return self._pictured(position, _CARD_PIXELS) if self._picture else super()._make(position)

    def _pictured(self, position: int, size: int) -> Preview:
        from PIL import Image

        assert self._picture
        fields = super()._make(position)
        try:
            png = self._picture(position, size)
        except ValueError as error:
            return replace(fields, problem=str(error))
        is_tiny = max(Image.open(BytesIO(png)).size) <= _MOST_PIXELS_SHOWN
        caption = [field for field in fields.fields if field[0] != self._title]
        return replace(_image(png), kind="pixels" if is_tiny else "image", fields=caption)


def _row(frame: pd.DataFrame, position: int) -> pd.Series:
    cells = frame.iloc[[position]]
    row = cells.iloc[0]
    if len(set(cells.dtypes)) > 1:
        row = pd.Series(as_objects(cells)[0], row.index, object, row.name)
    return row


def check_render(render: Any) -> None:
    if render is not None and not callable(render):
        raise TypeError(
            f"render must be a function such as lambda row: row['text'], not {render!r}."
        )


def as_preview(made: Any) -> Preview:
    """Read what ``render`` returned."""
    if made is None:
        raise ValueError("It returned None: return the text, the figure or the image.")
    if isinstance(made, str):
        return Preview("text", _cut(made))
    if isinstance(made, Mapping | pd.Series):
        return _fields(made)
    if isinstance(made, np.ndarray):
        return _pixels(made)
    if isinstance(made, Path):
        return _image(made.read_bytes(), mimetypes.guess_type(made)[0] or "image/png")
    if isinstance(made, bytes):
        return _image(made)
    if hasattr(figure := getattr(made, "figure", made), "savefig"):
        return _figure(figure)
    for kind in ("png", "jpeg", "svg", "html"):
        if shown := getattr(made, f"_repr_{kind}_", lambda: None)():
            return _displayed(kind, shown[0] if isinstance(shown, tuple) else shown)
    return Preview("text", _cut(str(made)))


def _displayed(kind: str, content: str | bytes) -> Preview:
    if isinstance(content, bytes):
        return _image(content, f"image/{kind}")
    if kind == "html":
        return Preview("html", content)
    if kind == "svg":
        return _image(content.encode(), "image/svg+xml")
    return Preview("image", f"data:image/{kind};base64,{content}")


def _image(content: bytes, kind: str = "image/png") -> Preview:
    if len(content) > MAX_IMAGE_BYTES:
        raise ValueError(f"The image is over {MAX_IMAGE_BYTES // 10**6} MB: shrink it in render.")
    return Preview("image", f"data:{kind};base64,{b64encode(content).decode()}")


def _figure(figure: Any) -> Preview:
    figure.savefig(png := BytesIO(), format="png")
    if pyplot := sys.modules.get("matplotlib.pyplot"):
        pyplot.close(figure)  # or the next cell would show it
    return _image(png.getvalue())


def _pixels(array: np.ndarray) -> Preview:
    """Two dimensions are gray, from white at the least to black; three are RGB or RGBA."""
    from PIL import Image

    values = np.nan_to_num(array.astype(float))
    if values.ndim == 2:
        values = 255 * (values.max() - values) / (np.ptp(values) or 1)
    elif values.ndim != 3 or values.shape[2] not in (3, 4):
        raise ValueError(
            f"An array of shape {array.shape} is no image: reshape it to (height, width) or "
            "(height, width, 3)."
        )
    elif values.max() <= 1 and array.dtype != np.uint8:
        values *= 255
    picture = Image.fromarray(values.clip(0, 255).round().astype(np.uint8))
    picture.save(png := BytesIO(), "png", compress_level=1)
    return replace(
        _image(png.getvalue()), kind="pixels" if len(array) <= _MOST_PIXELS_SHOWN else "image"
    )


def _fields(row: Mapping[Any, Any] | pd.Series) -> Preview:
    items = list(
        zip(row.keys(), row.array if isinstance(row, pd.Series) else row.values(), strict=True)
    )
    fields = [(str(name), _cell(value)) for name, value in items[:MAX_FIELDS]]
    if left := len(items[MAX_FIELDS:]):
        fields.append(("Not shown", f"{plural(left, 'more column')}. Choose some with render=."))
    return Preview("fields", fields=fields)


def _cell(value: Any) -> str | None:
    if pd.isna(value) is True:
        return None
    if isinstance(value, float | np.floating):
        return _number(float(value))
    if isinstance(value, datetime) and value.tzinfo is None and value.time() == time():
        return value.date().isoformat()
    return _cut(str(value))


def _number(value: float) -> str:
    """As it was typed; or, if it has the many digits of a computed number, rounded to be read."""
    if value.is_integer() or float(f"{value:.{_TYPED_DIGITS}g}") == value:
        return str(value).removesuffix(".0")
    return f"{value:.3f}" if abs(value) >= 1000 else f"{value:.6g}"


def _cut(text: str) -> str:
    left = len(text) - MAX_LETTERS
    return text if left <= 0 else f"{text[:MAX_LETTERS]}… ({plural(left, 'more character')})"
