"""The number of CPU cores that this process may use."""

import math
import os
from functools import cache

lazy import torch

from reasoner.runtime.cgroups import read_cpu_limit


@cache
def count_usable_cores() -> int:
    """Return the number of cores in the CPU affinity mask, or the cgroup quota rounded up if that is lower."""
    return math.ceil(min(os.process_cpu_count() or 1, read_cpu_limit()))


def limit_torch_threads() -> None:
    """Lower torch's thread count to the usable cores, unless `OMP_NUM_THREADS` sets it."""
    if not os.environ.get("OMP_NUM_THREADS", "").isdigit() and torch.get_num_threads() > count_usable_cores():
        torch.set_num_threads(count_usable_cores())
