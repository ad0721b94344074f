"""Atomic writes: after a crash or on a full disk, a file has either its old content or its new content."""

import os
import secrets
import shutil
import stat
from contextlib import suppress
from pathlib import Path

DEFAULT_MODE, PRIVATE_MODE = 0o666, 0o600


def write_bytes(content: bytes, path: Path, *, mode: int | None = None) -> None:
    """Write `content` atomically to `path`, or to its target if it is a symlink.

    An existing file keeps its permissions. A new file gets `mode` (default 0o666), masked by the umask.
    """
    target = path.resolve()
    temporary = target.with_name(f".{target.name[:50]}.{secrets.randbits(32)}")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        exists = target.exists()
        initial_mode = PRIVATE_MODE if exists else DEFAULT_MODE if mode is None else mode
        with open(temporary, "xb", opener=lambda name, flags: os.open(name, flags, initial_mode)) as file:
            if exists:
                _copy_permissions(target, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def get_copy_mode(source_path: Path | None) -> int | None:
    """Return the mode for a file with the content of `source_path`: private unless the source is world-readable."""
    is_private = source_path is not None and source_path.exists() and not source_path.stat().st_mode & stat.S_IROTH
    return PRIVATE_MODE if is_private else None


def _copy_permissions(source: Path, destination: Path) -> None:
    """Copy the group, mode, ACL and owner, stopping at the first that is not permitted.

    The group comes first, so that `destination` stays private rather than granting access to a different group.
    """
    status = source.stat()
    with suppress(OSError):
        if destination.stat().st_gid != status.st_gid:
            os.chown(destination, -1, status.st_gid)
        shutil.copystat(source, destination)
        os.utime(destination)
        if destination.stat().st_uid != status.st_uid:
            os.chown(destination, status.st_uid, -1)
