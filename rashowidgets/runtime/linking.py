"""Compiles a kernel that only other kernels call, as far as they need it.

numba optimizes every function and makes machine code of it, then copies its source into each caller
and does both again. Here that is done once, in the kernel that Python calls. These classes of
numba's are not public, so pyproject.toml admits only versions that were tested.
"""

from types import SimpleNamespace
from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _SourceOnly(JITCodeLibrary):
    """LLVM's code for a function, which is never loaded by itself."""

    @property
    def codegen(self) -> Any:
        """Without machine code there is no address at which to store the environment."""
        if self._finalized:
            return SimpleNamespace(set_env=lambda name, environment: None)
        return self._codegen

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        if "cpython" not in name:  # numba asks for the wrapper's, though there is none
            raise TypeError(f"{self.name} has no address. Make it an addressed_kernel.")
        return 0


class ForLinking(Compiler):
    """The ``pipeline_class`` of such a kernel."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _SourceOnly(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
