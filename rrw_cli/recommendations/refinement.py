"""The second stage of a personal list: a linear system on a history and its candidates.

Solving `(H + ridge I) z = x` discounts the evidence that several items of a history repeat. A fixed
number of conjugate gradient steps replaces LAPACK, whose last bits depend on the processor.
"""

from typing import NamedTuple

import numpy as np

from rrw_cli.arrays.primitives import allocate_zeros
from rrw_cli.arrays.ragged import RaggedArray
from rrw_cli.arrays.sparse_product import SparseMatrix, prefetch_row
from rrw_cli.arrays.types import Array, Float64Array, Int32Array, Int64Array
from rrw_cli.jit.decorators import inline_function, kernel

_STEP_COUNT = 5
_WORK_PER_MATRIX_ELEMENT = 0.6


class _Systems(NamedTuple):
    """The systems to solve. All arrays but `offsets` have one element per unknown.

    Attributes:
        offsets: The range of the unknowns of each system.
        items: The item of each unknown.
        scales: `H(i, j)` is the mean affinity of both directions times both scales.
        residuals: `x`, which is overwritten.
        solutions: Zeroed. Receives `z`.
        ridge: The diagonal of the matrix.
    """

    offsets: Int64Array
    items: Int32Array
    scales: Float64Array
    residuals: Float64Array
    solutions: Float64Array
    ridge: float


class _Workspace(NamedTuple):
    """Buffers for a system of `size` unknowns.

    Attributes:
        columns: For each item 1 plus its index in the system, or 0. Zero between systems. It is
            of 16-bit integers, so that it stays in the CPU cache.
        matrix: `size` rows of `size + 1` elements. The first absorbs items outside the system.
        direction: The search direction.
        product: The matrix times `direction`.
    """

    columns: Array
    matrix: Float64Array
    direction: Float64Array
    product: Float64Array


def solve_systems(systems: RaggedArray, affinities: RaggedArray, ridge: float) -> Float64Array:
    """Return `z` for each entry of `systems`.

    Args:
        systems: Rows of distinct `item`s, with their `scale` and their element of `x` as `target`.
        affinities: For each item, a row of `item` and `score`.
        ridge: The diagonal of the matrix.
    """
    sizes = systems.compute_sizes()
    max_size = int(sizes.max(initial=0))
    solutions = np.zeros(systems.entry_count)
    _solve_systems.run_adaptively(
        int((sizes * sizes).sum()) * _WORK_PER_MATRIX_ELEMENT,
        _Systems(
            systems.offsets,
            systems["item"],
            systems["scale"],
            systems["target"].copy(),
            solutions,
            ridge,
        ),
        SparseMatrix.from_rows(affinities),
        _Workspace(
            columns=allocate_zeros(len(affinities), "u2", systems.entry_count),
            matrix=np.empty(max_size * (max_size + 1)),
            direction=np.empty(max_size),
            product=np.empty(max_size),
        ),
    )
    return solutions


@kernel
def _solve_systems(systems: _Systems, affinities: SparseMatrix, workspace: _Workspace) -> None:
    for system in range(len(systems.offsets) - 1):
        start = systems.offsets[system]
        stop = systems.offsets[system + 1]
        _gather_affinities(systems.items[start:stop], affinities, workspace)
        _symmetrize_matrix(systems.scales[start:stop], systems.ridge, workspace.matrix)
        _run_conjugate_gradient(
            systems.residuals[start:stop], systems.solutions[start:stop], workspace
        )


@inline_function
def _gather_affinities(items: Int32Array, affinities: SparseMatrix, workspace: _Workspace) -> None:
    """Fill the matrix with the affinities among `items`."""
    columns = workspace.columns
    width = len(items) + 1
    for index in range(len(items)):
        columns[items[index]] = index + 1
    for index in range(len(items)):
        prefetch_row(affinities, items[min(index + 1, len(items) - 1)])
        row = workspace.matrix[index * width : (index + 1) * width]
        for column in range(len(row)):
            row[column] = 0.0
        start = affinities.offsets[items[index]]
        stop = affinities.offsets[items[index] + 1]
        neighbours = affinities.items[start:stop]
        scores = affinities.scores[start:stop]
        for entry in range(len(neighbours)):
            row[columns[neighbours[entry]]] = scores[entry]
    for item in items:
        columns[item] = 0


@inline_function
def _symmetrize_matrix(scales: Float64Array, ridge: float, matrix: Float64Array) -> None:
    """Turn the affinities in `matrix` into `H + ridge I`."""
    width = len(scales) + 1
    for row in range(len(scales)):
        half_scale = scales[row] / 2
        for column in range(row):
            lower = row * width + column + 1
            upper = column * width + row + 1
            value = (matrix[lower] + matrix[upper]) * half_scale * scales[column]
            matrix[lower] = value
            matrix[upper] = value
        matrix[row * width + row + 1] = ridge


@inline_function
def _run_conjugate_gradient(
    residuals: Float64Array, solution: Float64Array, workspace: _Workspace
) -> None:
    """Approximate the zeroed `solution`, given the right-hand side in `residuals`."""
    size = len(residuals)
    direction = workspace.direction[:size]
    product = workspace.product[:size]
    for index in range(size):
        direction[index] = residuals[index]
    norm = _compute_dot_product(residuals, residuals)
    for _ in range(_STEP_COUNT):
        _multiply_matrix(workspace.matrix, direction, product)
        curvature = _compute_dot_product(direction, product)
        if curvature <= 0 or norm <= 0:  # The solution is exact, or the matrix is indefinite.
            break
        step = norm / curvature
        for index in range(size):
            solution[index] += step * direction[index]
            residuals[index] -= step * product[index]
        previous_norm = norm
        norm = _compute_dot_product(residuals, residuals)
        for index in range(size):
            direction[index] = residuals[index] + norm / previous_norm * direction[index]


@inline_function
def _multiply_matrix(matrix: Float64Array, vector: Float64Array, product: Float64Array) -> None:
    """Add up scaled rows of the symmetric `matrix`, which vectorizes without reordering sums."""
    width = len(vector) + 1
    for index in range(len(product)):
        product[index] = 0.0
    for index in range(len(vector)):
        factor = vector[index]
        if factor != 0:
            row = matrix[index * width + 1 : (index + 1) * width]
            for column in range(len(row)):
                product[column] += factor * row[column]


@inline_function
def _compute_dot_product(first: Float64Array, second: Float64Array) -> float:
    total = 0.0
    for index in range(len(first)):
        total += first[index] * second[index]
    return total
