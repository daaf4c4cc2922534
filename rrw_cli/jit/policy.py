"""The choice between compiled code and a fallback that needs no LLVM.

A fallback is the interpreted kernel or its NumPy equivalent, and has the same result to the bit.
Callers state their `work`: the estimated running time of the fallback, in microseconds. A process
uses fallbacks until their total work would exceed the cost of starting LLVM, and compiled code
from then on. So a single small query never waits for LLVM, and a loop over many ends up compiled.
"""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

type ExecutionMode = Literal["compiled", "interpreted"]

WORK_BUDGET = 200_000
"""In microseconds. It exceeds the time to load cached kernels, since the cache may be cold."""


@dataclass
class _PolicyState:
    """The state of the whole process, which worker threads share with their caller."""

    total_work: float = 0.0
    forced_mode: ExecutionMode | None = None


_state = _PolicyState()
_state_lock = threading.Lock()


def should_compile(work: float, *, is_tiny: bool = False) -> bool:
    """Return whether to run compiled code, and count `work` against the budget.

    Args:
        work: The estimated running time of the fallback, in microseconds.
        is_tiny: Whether the data is so small that the budget applies even if LLVM is loaded, since
            a cold cache would cost seconds.
    """
    if _state.forced_mode is not None:
        return _state.forced_mode == "compiled"
    if not is_tiny and _is_llvm_loaded():
        return True
    with _state_lock:
        _state.total_work += work
        return _state.total_work > WORK_BUDGET


def anticipate_work(work: float) -> None:
    """Switch to compiled code now if a job of many calls is going to exceed the budget.

    Without this, the job would first use up the budget and then start LLVM anyway.

    Args:
        work: The estimated running time of all the job's fallbacks, in microseconds. It is not
            counted if it fits the budget, because each call counts its own part.
    """
    with _state_lock:
        if _state.total_work + work > WORK_BUDGET:
            _state.total_work += work


@contextmanager
def force_mode(mode: ExecutionMode) -> Iterator[None]:
    """Make `should_compile` choose `mode` inside the block, in all threads. For tests."""
    previous_mode = _state.forced_mode
    _state.forced_mode = mode
    try:
        yield
    finally:
        _state.forced_mode = previous_mode


def _is_llvm_loaded() -> bool:
    return "llvmlite" in sys.modules
