"""A pretrained sentence model, run on this machine, with its vectors kept on disk."""

import hashlib
import os
import sqlite3
from collections.abc import Sequence
from contextlib import closing, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from joblib import cpu_count

from rashowidgets.runtime.job import current_job

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"
MAX_TOKENS = 256
_MODEL_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_LETTERS_READ = 16 * MAX_TOKENS
_TEXTS_PER_SAVE = 64


class EmbeddingError(RuntimeError):
    """The sentence model cannot be used. The message says what to do."""


def require_extra() -> None:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub"))):
        raise EmbeddingError(
            "Learning from meaning needs more libraries. Install them with:"
            " pip install onnxruntime tokenizers huggingface-hub"
        )


class SentenceEncoder:
    """``model`` is a name on the Hugging Face hub, or a folder with the same files."""

    def __init__(self, model: str | os.PathLike = DEFAULT_MODEL) -> None:
        require_extra()
        import onnxruntime
        from tokenizers import Tokenizer

        vocabulary, weights = _fetch(model, ["tokenizer.json"]), _fetch(model, _MODEL_FILES)
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = max(cpu_count() - 1, 1)  # One core is for the labeling.
        try:
            self._session = onnxruntime.InferenceSession(weights, options, ["CPUExecutionProvider"])
            tokenizer: Any = Tokenizer.from_file(str(vocabulary))
        except Exception as error:  # Neither library has a base class for its errors.
            raise EmbeddingError(
                f"The sentence model in {vocabulary.parent} cannot be read ({error}). Download it"
                " again."
            ) from error
        if hasattr(tokenizer, "compile"):
            tokenizer.padding = tokenizer.truncation = None
            self._tokenizer = tokenizer.compile()
        else:  # Before tokenizers 1.0.
            tokenizer.no_padding()
            tokenizer.no_truncation()
            self._tokenizer = tokenizer
        self._inputs = [given.name for given in self._session.get_inputs()]
        with weights.open("rb") as file:
            self._digest = hashlib.file_digest(file, "sha256").hexdigest()[:24]

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        """Texts x dimensions. Reports to the running job, which can stop it at any text."""
        job, cache = current_job(), _VectorCache(self._digest)
        texts = [text[:_LETTERS_READ].encode(errors="replace").decode() for text in texts]
        vectors = np.empty((len(texts), len(self._encode(""))), np.float32)
        job.stage("Reading the texts for their meaning", len(texts))
        for start in range(0, len(texts), _TEXTS_PER_SAVE):
            block = texts[start : start + _TEXTS_PER_SAVE]
            known, new = cache.get(block), {}
            for text in dict.fromkeys(block):
                job.check()
                if text not in known:
                    known[text] = new[text] = self._encode(text)
            cache.put(new)
            vectors[start : start + len(block)] = [known[text] for text in block]
            job.advance(len(block))
        return vectors

    def _encode(self, text: str) -> np.ndarray:
        """One text at a time: in a quantized model, a batch would change each of its vectors."""
        ids = self._tokenizer.encode(text).ids
        tokens = np.array([[*ids[:-1][: MAX_TOKENS - 1], ids[-1]]], np.int64)
        given = {"input_ids": tokens, "attention_mask": np.ones_like(tokens)}
        feed = {name: given.get(name, np.zeros_like(tokens)) for name in self._inputs}
        states = self._session.run(None, feed)[0][0]
        return np.atleast_2d(states).mean(axis=0).astype(np.float16)


def _fetch(model: str | os.PathLike, names: Sequence[str]) -> Path:
    """The first of these files that the model has. The network is asked only if none is here."""
    from huggingface_hub import hf_hub_download

    if (folder := Path(model).expanduser()).is_dir():
        if found := [folder / name for name in names if (folder / name).is_file()]:
            return found[0]
        raise EmbeddingError(f"The folder {folder} holds no {' or '.join(names)}.")
    failure: Exception | None = None
    for is_local in (True, False):
        for name in names:
            try:
                return Path(hf_hub_download(str(model), name, local_files_only=is_local))
            except Exception as error:  # The HTTP client, and so its errors, vary by release.
                failure = error
    raise EmbeddingError(
        f"The sentence model {str(model)!r} could not be downloaded from huggingface.co. Check its"
        " name and your network. Without a network, copy its tokenizer.json and"
        f' {_MODEL_FILES[0]} to a folder, and give embed="that folder".'
    ) from failure


class _VectorCache:
    """Vectors by a digest of their text. If the disk refuses, they are just computed again."""

    def __init__(self, model_digest: str) -> None:
        from huggingface_hub import cached_assets_path

        self._path: Path | None = None
        with suppress(OSError, ValueError):
            path = cached_assets_path("rashowidgets", "vectors") / f"{model_digest}.sqlite"
            path.touch(0o600)  # A vector gives much of its text away.
            self._path = path

    def get(self, texts: Sequence[str]) -> dict[str, np.ndarray]:
        by_key = {_key(text): text for text in texts}
        query = f"SELECT key, vector FROM vectors WHERE key IN ({', '.join('?' * len(by_key))})"
        with suppress(sqlite3.Error), closing(self._connect()) as db:
            found = db.execute(query, list(by_key))
            return {by_key[key]: np.frombuffer(vector, np.float16) for key, vector in found}
        return {}

    def put(self, vectors: dict[str, np.ndarray]) -> None:
        records = [(_key(text), vector.tobytes()) for text, vector in vectors.items()]
        with suppress(sqlite3.Error), closing(self._connect()) as db, db:
            db.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", records)

    def _connect(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._path or ":memory:")
        db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
        return db


def _key(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]
