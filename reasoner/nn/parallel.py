"""Data parallelism over threads, for batches that are too small for torch's intra-op parallelism.

Each thread takes whole batches. This is also robust on a busy machine, where torch's threads spin on barriers.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import torch
from torch import Tensor, nn

from reasoner.runtime.threads import get_thread_count, map_in_threads


def map_batches[Item, Result](function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `function` of each item, computed without gradients and with one torch thread each."""
    thread_count = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return map_in_threads(torch.no_grad()(function), items)
    finally:
        torch.set_num_threads(thread_count)


def prefetch_batches[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function` of each item, without gradients, while background threads compute the next ones."""
    with ThreadPoolExecutor(get_thread_count(), initializer=partial(torch.set_num_threads, 1)) as pool:
        yield from pool.map(torch.no_grad()(function), items, buffersize=2 * get_thread_count())


def compute_mean_loss[Shard](
    compute_loss: Callable[[Shard], Tensor], shards: Sequence[Shard], parameters: list[nn.Parameter], penalty: float = 0
) -> Tensor:
    """Return the mean loss of the shards, plus `penalty` times the squared L2 norm of the parameters.

    On a CPU the shards' gradients are computed in parallel here, and `backward` only accumulates them.
    """
    if not parameters[0].is_cpu:
        loss = torch.stack([compute_loss(shard) for shard in shards]).mean()
        return loss + penalty * _sum_products(parameters, parameters) if penalty else loss

    is_autocast, dtype = torch.is_autocast_enabled("cpu"), torch.get_autocast_dtype("cpu")  # both are thread-local

    @torch.enable_grad()
    def compute_gradients(shard: Shard) -> tuple[Tensor, ...]:
        with torch.autocast("cpu", dtype, is_autocast, cache_enabled=False):
            loss = compute_loss(shard) / len(shards)
        return loss.detach(), *torch.autograd.grad(loss, parameters, materialize_grads=True)

    results = zip(*map_batches(compute_gradients, shards), strict=True)
    loss, *gradients = (sum(terms[1:], terms[0]) for terms in results)
    if penalty:
        with torch.no_grad():
            loss = loss + penalty * _sum_products(parameters, parameters)
            pairs = zip(parameters, gradients, strict=True)
            gradients = [gradient.add(parameter, alpha=2 * penalty) for parameter, gradient in pairs]
    surrogate = _sum_products(parameters, gradients)  # its gradient is `gradients`
    return loss + (surrogate - surrogate.detach())


def _sum_products(left: Sequence[Tensor], right: Sequence[Tensor]) -> Tensor:
    return torch.stack([a.flatten() @ b.flatten() for a, b in zip(left, right, strict=True)]).sum()
