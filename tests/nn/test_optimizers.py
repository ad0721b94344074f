import pytest
import torch
import torch.nn.functional as F

from reasoner.nn.optimizers import RowAdagrad, RowSGD


@pytest.mark.parametrize("is_sparse", [True, False])
@pytest.mark.parametrize(
    ("optimizer_class", "reference_class"), [(RowAdagrad, torch.optim.Adagrad), (RowSGD, torch.optim.SGD)]
)
def test_row_optimizer_matches_torch(optimizer_class, reference_class, is_sparse):
    actual, expected = (torch.nn.Parameter(torch.arange(1.0, 11.0).view(5, 2)) for _ in range(2))
    optimizers = optimizer_class([actual], lr=0.1), reference_class([expected], lr=0.1)
    for rows in map(torch.tensor, ([0, 2], [2, 3], [0, 1, 2])):
        F.embedding(rows, actual, sparse=is_sparse).square().sum().backward()
        expected[rows].square().sum().backward()
        for optimizer in optimizers:
            optimizer.step()
            optimizer.zero_grad()
    torch.testing.assert_close(actual, expected)
