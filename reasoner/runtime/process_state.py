"""Restores the process-wide state that training changes, so that a library call has no side effect on its caller."""

import os
import random
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np
import torch

# Set by Lightning's seed_everything and Trainer.
_ENVIRONMENT_VARIABLES = "PL_GLOBAL_SEED", "PL_SEED_WORKERS", "CUBLAS_WORKSPACE_CONFIG"
_SIGNALS = [getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGUSR1") if hasattr(signal, name)]


@contextmanager
def preserve_random_state() -> Iterator[None]:
    """Restore the global generators of `random`, NumPy and torch on exit."""
    seed = torch.initial_seed()
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        stack.callback(torch.set_rng_state, torch.get_rng_state())
        if torch.cuda.is_initialized():  # reading the state would initialize CUDA; until then it has only a seed
            stack.callback(torch.cuda.set_rng_state_all, torch.cuda.get_rng_state_all())
        try:
            yield
        finally:
            if torch.initial_seed() != seed:
                torch.manual_seed(seed)


@contextmanager
def flush_denormals() -> Iterator[None]:
    """Treat denormal floats as zero: arithmetic on them is many times slower, and weight decay produces them."""
    was_flushing = _is_flushing_denormals()
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(was_flushing)


@contextmanager
def preserve_process_state() -> Iterator[None]:
    """Restore torch's global flags and thread count, Lightning's environment variables and signal handlers on exit."""
    with ExitStack() as stack:
        stack.callback(torch.set_num_threads, torch.get_num_threads())
        stack.callback(torch.set_grad_enabled, torch.is_grad_enabled())
        stack.callback(torch.set_flush_denormal, _is_flushing_denormals())
        stack.callback(setattr, torch.backends.cudnn, "benchmark", torch.backends.cudnn.benchmark)
        stack.callback(_restore_determinism, _get_determinism())
        for name in _ENVIRONMENT_VARIABLES:
            stack.callback(_restore_environment_variable, name, os.environ.get(name))
        if threading.current_thread() is threading.main_thread():
            for number in _SIGNALS:
                if (handler := signal.getsignal(number)) is not None:  # None: installed outside Python
                    stack.callback(signal.signal, number, handler)
        yield


def _is_flushing_denormals() -> bool:
    return sys.float_info.min / 2 == 0  # torch has no getter


def _get_determinism() -> tuple[bool, bool]:
    return torch.are_deterministic_algorithms_enabled(), torch.is_deterministic_algorithms_warn_only_enabled()


def _restore_determinism(previous: tuple[bool, bool]) -> None:
    if _get_determinism() != previous:  # the setter imports torch's compiler, which takes seconds
        torch.use_deterministic_algorithms(previous[0], warn_only=previous[1])


def _restore_environment_variable(name: str, value: str | None) -> None:
    if value is None:
        os.environ.pop(name, None)
    else:
        os.environ[name] = value
