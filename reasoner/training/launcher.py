"""Starts the worker processes of a multi-device run, and initializes its process group."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from datetime import timedelta
from pathlib import Path

import psutil
import torch
import torch.distributed as dist
from pytorch_lightning.utilities import rank_zero_only

from reasoner.runtime import distributed
from reasoner.runtime.environment import override_environment
from reasoner.runtime.logs import is_under_torchrun
from reasoner.runtime.threads import get_thread_count

_STORE_VARIABLE = "REASONER_STORE"  # the path of the rendezvous file on one machine; torchrun has its own store
_LAUNCHER_PID_VARIABLE = "REASONER_LAUNCHER_PID"
_COLLECTIVE_TIMEOUT = timedelta(hours=2)  # for a process that is alive and busy
_CONNECT_TIMEOUT = timedelta(minutes=1)  # once every process has started
_EXIT_TIMEOUT_SECONDS = 5.0  # for a failed worker to print its error
_POLL_SECONDS = 0.05
_PROBE_TAG = 1 << 20  # of a message that no process receives
_PEER_EXITED = "Another process of this run has exited"


@contextmanager
def launch_workers(device_count: int, worker_module: str) -> Iterator[None]:
    """Join torchrun's process group, or else run `worker_module` on each device but the first, and join those."""
    with ExitStack() as stack:
        # Lightning takes SLURM_PROCID as the rank, and its loggers write only on rank 0.
        stack.callback(setattr, rank_zero_only, "rank", rank_zero_only.rank)  # type: ignore[attr-defined]
        rank_zero_only.rank = 0  # type: ignore[attr-defined]
        workers: list[subprocess.Popen[bytes]] = []
        if device_count > 1 and not is_under_torchrun():
            thread_count = max(get_thread_count() // device_count, 1)
            store_path = Path(stack.enter_context(tempfile.TemporaryDirectory()), "store")
            stack.enter_context(override_environment(_build_environment(0, device_count, thread_count, store_path)))
            stack.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(thread_count)
            for rank in range(1, device_count):
                environment = {**os.environ, **_build_environment(rank, device_count, thread_count, store_path)}
                workers.append(stack.enter_context(_start_worker(worker_module, environment)))
        if is_under_torchrun():
            stack.enter_context(join_process_group(workers))
        yield


@contextmanager
def join_process_group(workers: Sequence[subprocess.Popen[bytes]] = ()) -> Iterator[None]:
    """Join the process group that the environment variables describe. `workers` are this process's children in it.

    Raises `ConnectionError` if another process exits early.
    """
    backend = "cpu:gloo,cuda:nccl" if torch.cuda.is_available() and dist.is_nccl_available() else "gloo"
    rank, world_size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    store, timeout = None, _COLLECTIVE_TIMEOUT
    if _STORE_VARIABLE in os.environ:  # not a file:// URL, since torch does not decode percent escapes
        store, timeout = dist.FileStore(os.environ[_STORE_VARIABLE], world_size), _CONNECT_TIMEOUT
        _wait_until_started(store, rank, world_size, workers)
    try:
        dist.init_process_group(backend, timeout=timeout, world_size=world_size, rank=rank, store=store)
    except RuntimeError as error:
        raise ConnectionError(f"Cannot connect to the other processes: {' '.join(str(error).split())}") from error
    try:
        dist.set_timeout(_COLLECTIVE_TIMEOUT)
        with distributed.use_process_group():
            yield
    except RuntimeError as error:
        if isinstance(error, dist.DistError) or not _is_connected_to_peers(rank, world_size):
            raise ConnectionError(_PEER_EXITED) from error
        raise
    finally:
        dist.destroy_process_group()


@contextmanager
def _start_worker(module: str, environment: Mapping[str, str]) -> Iterator[subprocess.Popen[bytes]]:
    """Yield a process that runs `module`, and kill it on exit."""
    # In its own session, so that only rank 0 receives SIGINT, and then terminates the workers.
    with subprocess.Popen([sys.executable, "-m", module], env=environment, start_new_session=True) as worker:
        try:
            yield worker
        except ConnectionError:
            with suppress(subprocess.TimeoutExpired):
                worker.wait(_EXIT_TIMEOUT_SECONDS)
            raise
        finally:
            worker.kill()


def _wait_until_started(
    store: dist.Store, rank: int, world_size: int, workers: Sequence[subprocess.Popen[bytes]]
) -> None:
    """Wait for every process to reach the store. Torch's rendezvous waits for an exited one until its timeout."""
    store.set(f"started/{rank}", "")
    while not store.check([f"started/{peer}" for peer in range(world_size)]):
        for worker in workers:
            if worker.poll() is not None:
                raise ConnectionError(f"{_PEER_EXITED} during startup, with exit status {worker.returncode}")
        if not psutil.pid_exists(int(os.environ[_LAUNCHER_PID_VARIABLE])):
            raise ConnectionError(_PEER_EXITED)
        time.sleep(_POLL_SECONDS)


def _is_connected_to_peers(rank: int, world_size: int) -> bool:
    """Probe each connection, since gloo reports a closed one as a plain `RuntimeError`, like any error of torch."""
    try:
        for peer in range(world_size):
            if peer != rank:
                dist.isend(torch.zeros(1), peer, tag=_PROBE_TAG)  # does not block, and raises if the peer has exited
    except RuntimeError:
        return False
    return True


def _build_environment(rank: int, world_size: int, thread_count: int, store_path: Path) -> Mapping[str, str]:
    """Return the variables that torchrun sets on a single machine. All sockets bind to the loopback interface."""
    return {
        **dict.fromkeys(["RANK", "LOCAL_RANK"], str(rank)),
        **dict.fromkeys(["WORLD_SIZE", "LOCAL_WORLD_SIZE"], str(world_size)),
        **dict.fromkeys(["GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"], "lo0" if sys.platform == "darwin" else "lo"),
        "MASTER_ADDR": "127.0.0.1",
        "MASTER_PORT": "0",
        "OMP_NUM_THREADS": str(thread_count),
        "PYTHONPATH": os.pathsep.join(sys.path),
        _STORE_VARIABLE: str(store_path),
        _LAUNCHER_PID_VARIABLE: str(os.getpid()),
    }
