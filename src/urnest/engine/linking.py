"""Optimise a kernel only where it is used.

Numba optimises each function together with all that it calls, and makes machine code of the lot. For a
sampler several calls deep, that repeats most of the work at each level, and Python never calls those levels.
"""

from typing import Any

from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Unfinished(JITCodeLibrary):
    """A function's code, fit to be linked into a caller but not to be run."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True

    @property
    def codegen(self) -> Any:
        return self  # so that Numba turns here for `set_env`

    def set_env(self, name: str, environment: object) -> None:
        """There is no machine code to give an environment to."""

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class LinkOnly(Compiler):
    """The pipeline for a function that only other compiled functions call."""

    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Unfinished(self.state.targetctx.codegen(), function.__qualname__)
        return super().compile_extra(function)
