"""The policy that chooses between compiled and interpreted kernels."""

import importlib
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from helpers import WEEK_PATHS

from rrw_cli import parallel
from rrw_cli.jit import cache, policy
from rrw_cli.jit.decorators import inline_function, kernel
from rrw_cli.jit.policy import WORK_BUDGET, anticipate_work, force_mode, should_compile


class Operands(NamedTuple):
    values: np.ndarray
    divisor: float


class Division(NamedTuple):
    operands: Operands
    quotients: np.ndarray


@inline_function
def compute_quotient(operands: Operands, index: int):
    return operands.values[index] / operands.divisor


@kernel
def divide_values(division: Division):
    for index in range(len(division.quotients)):
        division.quotients[index] = compute_quotient(division.operands, index)


@pytest.fixture
def new_process(monkeypatch):
    """The policy of a process that has done no work and has not loaded LLVM."""
    monkeypatch.setattr(policy, "_state", policy._PolicyState())
    monkeypatch.setattr(policy, "_is_llvm_loaded", lambda: False)


def test_work_within_budget_is_interpreted(new_process):
    assert not should_compile(WORK_BUDGET)


def test_work_over_budget_is_compiled(new_process):
    assert should_compile(WORK_BUDGET + 1)


def test_work_accumulates_across_calls(new_process):
    assert [should_compile(WORK_BUDGET * 0.4) for _ in range(3)] == [False, False, True]


def test_all_work_is_compiled_once_llvm_is_loaded(monkeypatch):
    importlib.import_module("llvmlite")
    monkeypatch.setattr(policy, "_state", policy._PolicyState())
    assert should_compile(0)


def test_anticipated_work_over_budget_compiles_first_call(new_process):
    anticipate_work(WORK_BUDGET + 1)
    assert should_compile(0)


def test_anticipated_work_within_budget_is_not_counted(new_process):
    anticipate_work(WORK_BUDGET)
    assert not should_compile(WORK_BUDGET)


@pytest.mark.parametrize(
    ("mode", "work", "expected"), [("compiled", 0, True), ("interpreted", 2 * WORK_BUDGET, False)]
)
def test_forced_mode_overrides_budget_in_all_threads(new_process, mode, work, expected):
    with force_mode(mode), parallel.use_threads(2):
        assert list(parallel.map_ordered(should_compile, [work, work])) == [expected, expected]


def test_forced_mode_ends_with_its_block(new_process):
    with force_mode("compiled"):
        assert should_compile(0)
    assert not should_compile(0)


def test_interpreted_kernel_receives_memoryviews_in_nested_records():
    @kernel
    def get_argument_types(array, division):
        return type(array), type(division.quotients), type(division.operands.values)

    array = np.zeros(1)
    with force_mode("interpreted"):
        types = get_argument_types.run_adaptively(0, array, Division(Operands(array, 1.0), array))
    assert types == (memoryview, memoryview, memoryview)


@pytest.mark.parametrize("mode", ["compiled", "interpreted"])
def test_kernel_rounds_like_numpy(mode):
    values = np.random.default_rng(0).random(100)
    quotients = np.empty(100, np.float32)
    with force_mode(mode):
        divide_values.run_adaptively(0, Division(Operands(values, 3.0), quotients))
    assert quotients.tobytes() == (values / 3.0).astype(np.float32).tobytes()


def increment_value(value):
    return value + 1


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:50], lambda data: data[:99] + b"?" * 40 + data[139:]],
    ids=["empty", "truncated", "corrupt"],
)
def test_damaged_kernel_cache_is_recompiled_and_rewritten(tmp_path, monkeypatch, damage):
    monkeypatch.setattr(cache, "find_cache_directory", lambda: tmp_path)
    kernel(increment_value)(1)
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    assert kernel(increment_value)(1) == 2
    assert cache.read_machine_code(path) is not None


def test_changed_constant_is_compiled_again(monkeypatch):
    def get_limit():
        return WORK_BUDGET

    assert kernel(get_limit)() == WORK_BUDGET
    monkeypatch.setitem(globals(), "WORK_BUDGET", 7)
    assert kernel(get_limit)() == 7


def test_compiled_kernel_returns_a_tuple_of_mixed_scalars():
    @kernel
    def describe_value(value, is_negated):
        return np.uint8(3), -value if is_negated else value, not is_negated, np.uint64(2**63)

    assert describe_value(np.float32(1.5), True) == (3, -1.5, False, 2**63)


@pytest.mark.parametrize(
    "select", [lambda matrix: matrix, np.transpose, lambda matrix: matrix[::-1, 1:]]
)
def test_compiled_kernel_follows_strides(select):
    @kernel
    def get_element(matrix):
        return matrix[1, 2]

    matrix = select(np.arange(16).reshape(4, 4))
    assert get_element(matrix) == matrix[1, 2]


def test_cached_kernel_can_call_numbas_runtime_in_a_new_process():
    Path("stepper.py").write_text(
        "import numpy as np\n"
        "from rrw_cli.jit.decorators import kernel\n"
        "print(kernel(lambda value: np.nextafter(value, 1.0))(0.0))\n"
    )
    outputs = [subprocess.check_output([sys.executable, "stepper.py"]) for _ in range(2)]
    assert outputs == [b"5e-324\n"] * 2


def test_update_with_cached_kernels_does_not_import_numba(library_database):
    program = (
        "import sys; from rrw_cli import Database; "
        "Database('rrw.db').update(sys.argv[1], dry_run=True); print('numba' in sys.modules)"
    )
    command = [sys.executable, "-c", program, WEEK_PATHS[5]]
    subprocess.check_output(command)
    assert subprocess.check_output(command) == b"False\n"
