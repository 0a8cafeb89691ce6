import errno
import tempfile

import numba
import pytest
from numba.core.caching import IndexDataCacheFile

from rashowidgets.runtime import jit

STEP = 1


def add_step(value):
    return value + STEP


@pytest.fixture
def compile_version(monkeypatch, tmp_path):
    """Make the kernel as a new process would, after an edit that leaves its bytecode alone."""
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def compile_version(step):
        monkeypatch.setitem(globals(), "STEP", step)
        monkeypatch.setattr(jit, "source_stamp", lambda module: f"version {step}")
        return jit.kernel(add_step)

    return compile_version


def fail_with(code):
    def fail(*arguments, **options):
        raise OSError(code, "cannot write")

    return fail


def test_code_is_reused_until_its_source_changes(compile_version):
    assert compile_version(1)(10) == 11
    again = compile_version(1)
    assert again(10) == 11
    assert again.stats.cache_hits
    assert compile_version(2)(10) == 12


def test_a_failed_write_leaves_no_stale_code_in_use(compile_version, monkeypatch):
    assert compile_version(1)(10) == 11
    with monkeypatch.context() as full_disk:
        full_disk.setattr(IndexDataCacheFile, "_save_data", fail_with(errno.ENOSPC))
        assert compile_version(2)(10) == 12
    assert compile_version(2)(10) == 12
    mended = compile_version(2)
    assert mended(10) == 12
    assert mended.stats.cache_hits


def test_code_for_other_types_is_not_taken(compile_version, tmp_path):
    """Two processes that write at once may give one file name to two signatures."""
    both = compile_version(1)
    assert (both(10), both(0.5)) == (11, 1.5)
    for_integers, for_floats = sorted(tmp_path.rglob("*.nbc"))
    for_floats.write_bytes(for_integers.read_bytes())
    assert compile_version(1)(0.5) == 1.5


@pytest.mark.parametrize("files", ["*.nbi", "*.nbc"])
def test_an_unreadable_file_is_compiled_anew(compile_version, tmp_path, files):
    assert compile_version(1)(10) == 11
    (path,) = tmp_path.rglob(files)
    path.write_bytes(path.read_bytes().replace(b"numba.core.types", b"numba.gone.types"))
    for is_mended in (False, True):
        again = compile_version(1)
        assert again(10) == 11
        assert bool(again.stats.cache_hits) == is_mended


def test_kernels_compile_without_a_writable_folder(compile_version, monkeypatch, tmp_path):
    monkeypatch.setattr(tempfile, "TemporaryFile", fail_with(errno.EROFS))
    assert compile_version(1)(10) == 11
    assert not list(tmp_path.rglob("*.nb?"))
