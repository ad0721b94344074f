"""The memory and CPU limits of this process's Linux control groups, v1 and v2, which psutil, numba and torch ignore."""

import math
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath


def read_memory_limit() -> float:
    """Return the lowest memory limit in bytes of the cgroup and its ancestors, or infinity if there is none."""
    limits = []
    for directory in _find_directories("memory"):
        limits += [_read_text(directory / name).strip() for name in ("memory.max", "memory.limit_in_bytes")]
        # In v1, this also covers the ancestors that a container does not mount.
        limits += re.findall(r"^hierarchical_memory_limit (\d+)", _read_text(directory / "memory.stat"), re.MULTILINE)
    return min((int(limit) for limit in limits if limit.isdecimal()), default=math.inf)


def read_cpu_limit() -> float:
    """Return the lowest CPU quota in cores of the cgroup and its ancestors, or infinity if there is none."""
    limits = []
    for directory in _find_directories("cpu"):
        text = " ".join(_read_text(directory / name) for name in ("cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"))
        match text.split():
            case [quota, period] if quota.isdecimal():  # no limit is "max" in v2, and -1 in v1
                limits.append(int(quota) / int(period))
    return min(limits, default=math.inf)


def _find_directories(controller: str) -> Iterator[Path]:
    """Yield the directories of this process's cgroup and of its mounted ancestors that `controller` may limit."""
    cgroup_paths = {}  # by file system type
    for controllers, path in re.findall(r"^\d+:([^:]*):(.*)", _read_text(Path("/proc/self/cgroup")), re.MULTILINE):
        if not controllers:
            cgroup_paths["cgroup2"] = PurePosixPath(path)
        elif controller in controllers.split(","):
            cgroup_paths["cgroup"] = PurePosixPath(path)
    mounts = re.findall(
        r"^\S+ \S+ \S+ (\S+) (\S+) .* - (cgroup2?) \S+ (\S+)", _read_text(Path("/proc/self/mountinfo")), re.MULTILINE
    )
    for root, mount_point, file_system, options in mounts:
        if file_system not in cgroup_paths or (file_system == "cgroup" and controller not in options.split(",")):
            continue
        path, root = cgroup_paths[file_system], _decode_mount_path(root)
        if path.is_relative_to(root) and ".." not in (relative_path := path.relative_to(root)).parts:
            yield from (Path(_decode_mount_path(mount_point), part) for part in (relative_path, *relative_path.parents))


def _decode_mount_path(field: str) -> str:
    """Decode the octal escapes that mountinfo uses for whitespace and backslashes."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def _read_text(path: Path) -> str:
    """Return the content of a file, or "" if it is absent or unreadable."""
    try:
        return path.read_text(encoding="utf-8", errors="surrogateescape")
    except OSError:
        return ""
