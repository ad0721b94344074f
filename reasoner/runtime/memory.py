"""Refuses settings that cannot fit in memory, before the operating system kills the process."""

import psutil

from reasoner.errors import ReasonerError
from reasoner.runtime.cgroups import read_memory_limit


def require_memory(byte_count: float, purpose: str, settings_to_lower: str) -> None:
    if byte_count > (limit := min(psutil.virtual_memory().total, read_memory_limit())):
        raise ReasonerError(
            f"{purpose} would take at least {byte_count / 1e9:,.1f} GB of memory, and this process is limited to "
            f"{limit / 1e9:,.1f} GB. Lower {settings_to_lower}."
        )
