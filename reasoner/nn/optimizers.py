"""Optimizers whose step touches only the embedding rows that a batch used."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from reasoner.runtime.kernels import kernel


class RowSGD(torch.optim.Optimizer):
    """Plain SGD, with less overhead than torch's on a small sparse step."""

    def __init__(self, parameters: Iterable[Tensor] | Iterable[dict[str, Any]], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    def step(self, closure: Any = None) -> Any:
        loss = closure() if closure else None
        with torch.no_grad():
            for group in self.param_groups:
                for table in group["params"]:
                    if table.grad is not None:
                        self._update_table(table, table.grad, group["lr"])
        return loss

    def _update_table(self, table: Tensor, gradient: Tensor, lr: float) -> None:
        if gradient.is_sparse and table.is_cpu and table.dtype == torch.float32:
            rows, values = _unpack_gradient(gradient)
            _subtract_rows(table.numpy(), rows.numpy(), values.numpy(), np.float32(lr))
        else:
            table.add_(gradient, alpha=-lr)


class RowAdagrad(RowSGD):
    """A sparse gradient must contain each row at most once, which saves the coalescing of torch's Adagrad."""

    def _update_table(self, table: Tensor, gradient: Tensor, lr: float) -> None:
        state = self.state[table]
        if not state:
            state["squares"] = torch.full_like(table, 1e-20)
        if not gradient.is_sparse:
            table.addcdiv_(gradient, state["squares"].addcmul_(gradient, gradient).sqrt(), value=-lr)
            return
        rows, values = _unpack_gradient(gradient)
        squares = state["squares"].index_select(0, rows).addcmul_(values, values)
        state["squares"].index_copy_(0, rows, squares)
        table.index_copy_(0, rows, table.index_select(0, rows).addcdiv_(values, squares.sqrt_(), value=-lr))


OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adagrad": RowAdagrad,
    "adam": partial(torch.optim.Adam, fused=True),
    "sgd": RowSGD,
}


def _unpack_gradient(gradient: Tensor) -> tuple[Tensor, Tensor]:
    """Return the rows and values of a sparse gradient. torch documents these accessors for uncoalesced tensors."""
    return gradient._indices()[0], gradient._values()


@kernel
def _subtract_rows(table: np.ndarray, rows: np.ndarray, gradients: np.ndarray, lr: np.float32) -> None:
    for index, row in enumerate(rows):
        vector, gradient = table[row], gradients[index]
        for column in range(len(vector)):
            vector[column] -= lr * gradient[column]
