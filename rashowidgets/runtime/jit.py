"""The one way to compile a hot loop."""

import gc
import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event, types
from numba.extending import intrinsic

from rashowidgets.runtime.kernel_cache import kernel_cache
from rashowidgets.runtime.linking import ForLinking

_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^from (rashowidgets[\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


def kernel(
    function: Callable[..., Any] | None = None, /, linked: bool = False, **options: Any
) -> Any:
    """Compile a function that releases the GIL and is cached on disk.

    Kernels run side by side on threads. None uses ``parallel=True``, which aborts the
    process when two threads enter numba's default threading layer. One that is ``linked`` exists
    only inside the kernels that call it.
    """
    if function is None:
        return lambda function: kernel(function, linked, **options)
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    if linked:
        return numba.njit(function, no_cpython_wrapper=True, pipeline_class=ForLinking, **options)
    compiled = numba.njit(function, **options)
    if not numba.config.DISABLE_JIT:
        # numba's own stamp misses edits to a function that is inlined from another file.
        compiled._cache = kernel_cache(function, source_stamp(function.__module__))
    return compiled


# Kernels that allocate nothing skip reference counting, on which threads would contend. Python
# calls the first kind alone. Inlined, a kernel is spared passing tuples of arrays word by word,
# which can cost more than its work. The last kind has an address, by which other kernels call it.
entry_kernel = kernel(_nrt=False)
step_kernel = kernel(_nrt=False, linked=True)
inner_kernel = kernel(_nrt=False, linked=True, forceinline=True)
addressed_kernel = kernel(_nrt=False, no_cpython_wrapper=True)


@cache
def source_stamp(module: str) -> str:
    """Hash a module's source with that of the package's modules that it imports."""
    sources: dict[str, str] = {}
    waiting = [module]
    while waiting:
        name = waiting.pop()
        path = _ROOT / f"{name.replace('.', '/')}.py"
        if name not in sources and path.is_file():
            sources[name] = path.read_text(encoding="utf-8")
            for parent, members in _IMPORT.findall(sources[name]):
                waiting += [parent, *(f"{parent}.{m}" for m in re.findall(r"\w+", members))]
    return hashlib.sha256(repr((module, sorted(sources.items()))).encode()).hexdigest()


@intrinsic
def stop_requested(typing_context: Any, flag: Any) -> Any:
    """Read ``Job.flag`` in a kernel; a plain read would be hoisted out of the loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, arguments[0])
        value = builder.load_atomic(array.data, "monotonic", 1)
        return builder.icmp_unsigned("!=", value, value.type(0))

    return types.boolean(flag), generate


class _CompileNote(event.Listener):
    """Explains the pause of a first use, and spares it the search for garbage.

    The compiler makes millions of objects, and each full collection visits all of pandas too.
    """

    _paused_by: Any = None

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("rashowidgets."):
            from rashowidgets.runtime.job import current_job

            current_job().note_compiling()
            if gc.isenabled():
                self._paused_by = started.data
                gc.disable()

    def on_end(self, ended: Any) -> None:
        if ended.data is self._paused_by:
            self._paused_by = None
            gc.enable()


event.register("numba:compile", _CompileNote())
