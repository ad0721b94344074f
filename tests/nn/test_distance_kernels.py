"""The compiled CPU kernels, against the same formulas in torch."""

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from reasoner.nn.l1_distance import compute_l1_distances
from reasoner.nn.translation_kernels import RowNormalization, TranslationDistance


@pytest.mark.parametrize(("point_count", "target_count", "dim"), [(1, 301, 1), (130, 700, 10), (0, 512, 8)])
def test_l1_distances_match_cdist(point_count, target_count, dim):
    torch.manual_seed(0)
    points, targets = torch.randn(point_count, dim), torch.randn(target_count, dim)
    actual = torch.from_numpy(compute_l1_distances(points.numpy(), targets.numpy()))
    torch.testing.assert_close(actual, torch.cdist(points, targets, 1))


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize("is_projected", [False, True])
def test_translation_distances_and_gradients_match_autograd(norm, is_projected):
    torch.manual_seed(0)
    vectors, relations, normals = torch.randn(6, 5), torch.randn(3, 5), F.normalize(torch.randn(3 * is_projected, 5))
    tables = [table.requires_grad_() for table in (vectors, relations, normals)]
    triples = np.random.default_rng(0).integers([6, 3, 6], size=(40, 3))
    head, relation, tail = triples.T
    offset = vectors[head] - vectors[tail]
    if is_projected:
        offset = offset - (offset * normals[relation]).sum(1, keepdim=True) * normals[relation]
    actual, expected = TranslationDistance.apply(*tables, triples, norm), (offset + relations[relation]).norm(norm, 1)
    torch.testing.assert_close(actual, expected)
    weight = torch.randn(len(triples)).relu()  # the kernel skips rows of weight 0
    gradients = (torch.autograd.grad(each @ weight, tables, materialize_grads=True) for each in (actual, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def test_row_normalization_and_its_gradient_match_autograd():
    torch.manual_seed(0)
    rows, weight = torch.randn(7, 5, requires_grad=True), torch.randn(7, 5)
    actual, expected = RowNormalization.apply(rows), F.normalize(rows)
    torch.testing.assert_close(actual, expected)
    torch.testing.assert_close(*(torch.autograd.grad(each, rows, weight) for each in (actual, expected)))
