"""Image files: finding them, showing them, and simple features of them."""

import hashlib
import os
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageOps

from rashowidgets.active.vectors.sources import VectorSource
from rashowidgets.runtime.job import Job
from rashowidgets.runtime.parallel import parallel_map
from rashowidgets.table import Rows

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".tif", ".tiff")
FOLDER = "rashowidgets_folder"  # In ``frame.attrs``: where the paths of a folder's table begin.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "WEBP", "TIFF")
_UNREADABLE = (OSError, ValueError, SyntaxError, Image.DecompressionBombError)
_SIDE, _CELLS, _DIRECTIONS, _SHADES = 32, 4, 8, 4
_N_FEATURES = _CELLS**2 * _DIRECTIONS + 3 * 8**2 + _SHADES**3
_GLANCE_ROWS = 50


def read_folder(folder: str | os.PathLike) -> pd.DataFrame:
    """A row per image, at any depth. The checksum keeps a label from a new image of the name."""
    root = Path(folder).expanduser().resolve()
    found = (path for path in root.rglob("*") if path.suffix.lower() in SUFFIXES and path.is_file())
    names = sorted(path.relative_to(root).as_posix() for path in found)
    if not (names := [name for name in names if "/." not in f"/{name}"]):
        raise ValueError(f"The folder {root} holds no image ({', '.join(SUFFIXES)}).")
    with Job() as job:
        job.stage("Listing the pictures", len(names))
        checksums = parallel_map(_checksum, [root / name for name in names], local=True)
    frame = pd.DataFrame({"image": names, "checksum": checksums})
    frame.attrs[FOLDER] = str(root)
    return frame


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return f"sha256:{hashlib.file_digest(file, 'sha256').hexdigest()[:16]}"


@dataclass(frozen=True)
class Pictures(VectorSource):
    """Edges, layout and colors of the files that a column names. Paths begin at ``folder``."""

    folder: Path
    columns: Sequence[Hashable]
    name: str = "pictures"

    @classmethod
    def find(cls, frame: pd.DataFrame, beside: Path | None) -> "Pictures | None":
        """The first column that names image files, which lie here or ``beside`` the table."""
        folders = [frame.attrs[FOLDER]] if FOLDER in frame.attrs else [beside, Path.cwd()]
        for name in (name for name, dtype in frame.dtypes.items() if dtype.kind in "OU"):
            cells = frame[name].iloc[: 20 * _GLANCE_ROWS].dropna().iloc[:_GLANCE_ROWS].tolist()
            for folder in filter(None, folders):
                pictures = cls(Path(folder), [name])
                paths = [path for path in map(pictures.path, cells) if path]
                if 2 * len(paths) > len(cells) and any(map(os.path.isfile, paths)):
                    return pictures
        return None

    def path(self, cell: Any) -> Path | None:
        """None unless the cell names an image. Another machine's share is never opened."""
        name = os.fspath(cell) if isinstance(cell, str | os.PathLike) else ""
        is_remote = "://" in name or name.replace("\\", "/").startswith("//")
        if is_remote or not name.lower().endswith(SUFFIXES):
            return None
        return self.folder / os.path.expanduser(name)

    def with_full_paths(self, frame: pd.DataFrame) -> pd.DataFrame:
        frame, name = frame.copy(), self.columns[0]
        frame[name] = [str(path) if (path := self.path(cell)) else cell for cell in frame[name]]
        return frame

    def png(self, cell: Any, size: int) -> bytes:
        """The picture, upright, and at most ``size`` pixels wide and high."""
        try:
            picture = self._open(cell, size)
        except _UNREADABLE as error:
            raise ValueError(f"The picture {cell!r} cannot be read: {error}") from error
        picture.thumbnail((size, size))
        picture.save(content := BytesIO(), "png", compress_level=1)
        return content.getvalue()

    def read(self, rows: Rows) -> np.ndarray:
        rows.require(self.columns)
        with Job(quiet=len(rows) < 100) as job:
            job.stage("Looking at the pictures", len(rows))
            found = parallel_map(self._describe, rows.frame[self.columns[0]].tolist(), local=True)
        return np.array(found, np.float32).reshape(len(rows), _N_FEATURES)

    def _open(self, cell: Any, size: int) -> Image.Image:
        if not ((path := self.path(cell)) and path.is_file()):
            raise FileNotFoundError("there is no such image file.")
        with Image.open(path, formats=_FORMATS) as stored:
            stored.draft("RGB", (size, size))
            picture = ImageOps.exif_transpose(stored)
        if picture.mode.startswith(("I", "F")):  # Converting would cut 16 bits off at 255.
            levels = np.nan_to_num(np.asarray(picture, np.float32))
            picture = Image.fromarray(255 * (levels - levels.min()) / (np.ptp(levels) or 1))
        if picture.has_transparency_data:
            paper = Image.new("RGBA", picture.size, "white")
            picture = Image.alpha_composite(paper, picture.convert("RGBA"))
        return picture.convert("RGB")

    def _describe(self, cell: Any) -> np.ndarray:
        try:
            small = self._open(cell, 2 * _SIDE).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)
        except _UNREADABLE:  # The card says so when the row is asked.
            return np.zeros(_N_FEATURES)
        pixels = np.asarray(small, np.float32) / 256
        layout = pixels.reshape(8, _SIDE // 8, 8, _SIDE // 8, 3).mean(axis=(1, 3)).ravel()
        shades = (pixels * _SHADES).astype(int) @ _SHADES ** np.arange(3)
        colors = np.bincount(shades.ravel(), minlength=_SHADES**3) / shades.size
        return np.r_[_edges(pixels.mean(axis=2)), layout / 8, np.sqrt(colors)]


def _edges(gray: np.ndarray) -> np.ndarray:
    """A histogram of oriented gradients (Dalal and Triggs 2005), of unit length."""
    down, across = np.gradient(gray)
    direction = np.round(np.arctan2(down, across) / np.pi * _DIRECTIONS).astype(int) % _DIRECTIONS
    band = np.arange(_SIDE) * _CELLS // _SIDE
    bins = (band[:, None] * _CELLS + band) * _DIRECTIONS + direction
    strength = np.bincount(bins.ravel(), np.hypot(down, across).ravel(), _CELLS**2 * _DIRECTIONS)
    return np.sqrt(strength / (strength.sum() + 1e-9))
