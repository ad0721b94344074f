"""TransE's and TransH's distances for a batch of triples, and their gradients, compiled for the CPU.

As torch operations they take about thirty passes over the batch. Here they take one in each direction, and the
backward pass skips the triples whose margin loss is zero.
"""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from reasoner.runtime.kernels import inline_kernel, kernel

_FAST_MATH = {"reassoc", "contract", "nsz"}  # sums may be reordered, but NaN propagates
_fast_kernel = partial(kernel, fastmath=_FAST_MATH)
_fast_inline_kernel = partial(inline_kernel, fastmath=_FAST_MATH)
_EPSILON = np.float32(1e-12)


class TranslationDistance(torch.autograd.Function):
    """‖h⊥ + r - t⊥‖ (n,) of `triples` (n, 3) whose ends index `vectors`. `normals` has unit rows, or no rows."""

    @staticmethod
    def forward(
        ctx: Any, vectors: Tensor, relations: Tensor, normals: Tensor, triples: np.ndarray, norm: int
    ) -> Tensor:
        ctx.inputs = *(table.detach().numpy() for table in (vectors, relations, normals)), triples, norm
        return torch.from_numpy(_compute_distances(*ctx.inputs))

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        return *map(torch.from_numpy, _compute_gradients(*ctx.inputs, gradients[0].contiguous().numpy())), None, None


class RowNormalization(torch.autograd.Function):
    """`F.normalize` of (n, dim)."""

    @staticmethod
    def forward(ctx: Any, rows: Tensor) -> Tensor:
        ctx.unit_rows, ctx.scale = _normalize_rows(rows.detach().numpy())
        return torch.from_numpy(ctx.unit_rows)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> Tensor:
        gradient = gradients[0].contiguous().numpy()
        return torch.from_numpy(_compute_normalization_gradient(ctx.unit_rows, ctx.scale, gradient))


@_fast_inline_kernel
def _sum_products(left: np.ndarray, right: np.ndarray) -> np.float32:
    total = np.float32(0)
    for index in range(len(left)):
        total += left[index] * right[index]
    return total


@_fast_inline_kernel
def _add_scaled(total: np.ndarray, vector: np.ndarray, scale: np.float32) -> None:
    for index in range(len(total)):
        total[index] += scale * vector[index]


@_fast_inline_kernel
def _compute_residual(
    vectors: np.ndarray, relations: np.ndarray, normals: np.ndarray, triple: np.ndarray, out: np.ndarray
) -> Any:
    """Write h⊥ + r - t⊥ to `out`, and return the component of h - t along the normal."""
    head, relation, tail = vectors[triple[0]], relations[triple[1]], vectors[triple[2]]
    for index in range(len(out)):
        out[index] = head[index] + relation[index] - tail[index]
    if not len(normals):
        return np.float32(0)
    normal = normals[triple[1]]
    component = _sum_products(head, normal) - _sum_products(tail, normal)
    for index in range(len(out)):
        out[index] -= component * normal[index]
    return component


@_fast_kernel
def _compute_distances(
    vectors: np.ndarray, relations: np.ndarray, normals: np.ndarray, triples: np.ndarray, norm: int
) -> np.ndarray:
    residual, distances = np.empty(vectors.shape[1], np.float32), np.empty(len(triples), np.float32)
    for row in range(len(triples)):
        _compute_residual(vectors, relations, normals, triples[row], residual)
        total = np.float32(0)
        for index in range(len(residual) * (norm == 1)):
            total += abs(residual[index])
        distances[row] = total if norm == 1 else np.sqrt(_sum_products(residual, residual))
    return distances


@_fast_kernel
def _compute_gradients(
    vectors: np.ndarray, relations: np.ndarray, normals: np.ndarray, triples: np.ndarray, norm: int, weight: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the gradients of `weight` · `_compute_distances` with respect to the three tables."""
    vector_gradient, relation_gradient = np.zeros_like(vectors), np.zeros_like(relations)
    normal_gradient, gradient = np.zeros_like(normals), np.empty(vectors.shape[1], np.float32)
    for row in np.flatnonzero(weight):
        head, relation, tail = triples[row]
        component, scale = _compute_residual(vectors, relations, normals, triples[row], gradient), weight[row]
        if norm == 1:
            for index in range(len(gradient)):
                gradient[index] = scale * (np.float32(gradient[index] > 0) - np.float32(gradient[index] < 0))
        else:
            gradient *= scale / max(np.sqrt(_sum_products(gradient, gradient)), _EPSILON)
        _add_scaled(relation_gradient[relation], gradient, np.float32(1))
        if len(normals):
            gradient_component = _sum_products(gradient, normals[relation])
            _add_scaled(normal_gradient[relation], gradient, -component)
            _add_scaled(normal_gradient[relation], vectors[head], -gradient_component)
            _add_scaled(normal_gradient[relation], vectors[tail], gradient_component)
            _add_scaled(gradient, normals[relation], -gradient_component)
        _add_scaled(vector_gradient[head], gradient, np.float32(1))
        _add_scaled(vector_gradient[tail], gradient, np.float32(-1))
    return vector_gradient, relation_gradient, normal_gradient


@_fast_kernel
def _normalize_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the unit rows (n, dim), and the factor (n,) that each was scaled by."""
    unit_rows, scale = np.empty_like(rows), np.empty(len(rows), np.float32)
    for row in range(len(rows)):
        scale[row] = factor = np.float32(1) / max(np.sqrt(_sum_products(rows[row], rows[row])), _EPSILON)
        for index in range(rows.shape[1]):
            unit_rows[row, index] = factor * rows[row, index]
    return unit_rows, scale


@_fast_kernel
def _compute_normalization_gradient(unit_rows: np.ndarray, scale: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    result = np.empty_like(unit_rows)
    for row in range(len(unit_rows)):
        factor, component = scale[row], _sum_products(gradient[row], unit_rows[row])
        for index in range(unit_rows.shape[1]):
            result[row, index] = factor * (gradient[row, index] - component * unit_rows[row, index])
    return result
