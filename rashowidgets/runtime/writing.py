"""Writing a file so that a failure costs nothing."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft that takes the place of ``path`` once it is written.

    A full disk must neither destroy an earlier file nor leave half a one that looks whole.
    """
    if not path.parent.is_dir():
        raise FileNotFoundError(f"There is no folder {str(path.parent)!r} to write {path.name} in.")
    with TemporaryDirectory(dir=path.parent, prefix=".export-") as folder:
        draft = Path(folder) / path.name
        yield draft
        draft.replace(path)


def save_text(path: str | os.PathLike[str], text: str) -> Path:
    with replacing(Path(path)) as draft:
        draft.write_text(text, encoding="utf-8")
    return Path(path)
