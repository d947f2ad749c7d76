"""How kernels are compiled."""

from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import numba
from numba.core import event

from bigcooc.console import say

# Sums may be reordered, so that they vectorise. NaN and infinity keep their meaning.
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    "fastmath": {"reassoc", "contract", "nsz", "arcp"},
}
_HELPER: dict[str, Any] = _OPTIONS | {"_nrt": False, "no_cpython_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, free of the GIL, and keep the result on disk where there is room."""
    compiled = numba.njit(function, nogil=True, **_OPTIONS)
    with suppress(RuntimeError):  # neither the package nor the home directory is writable
        compiled.enable_caching()
    return compiled


def inlined(function: Callable[..., Any]) -> Any:
    """A kernel's helper. It is compiled into its callers, and must not allocate."""
    return numba.njit(function, forceinline=True, **_HELPER)


def phase(function: Callable[..., Any]) -> Any:
    """As `inlined`, but a function of its own, so that its loops have all the registers."""
    return numba.njit(function, **_HELPER)


@cache
def _announce() -> None:
    say("Compiling this step's kernels for this machine, which happens only once.")


class _CompileNotice(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("bigcooc"):
            _announce()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _CompileNotice())
