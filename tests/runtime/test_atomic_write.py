import os
import stat

import pytest

from reasoner.runtime.files import write_bytes


@pytest.fixture(autouse=True)
def default_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


def get_mode(path):
    return stat.S_IMODE(path.stat().st_mode)


@pytest.mark.parametrize("mode", [0o600, 0o640, 0o664])
def test_rewrite_keeps_the_mode_and_the_temporary_file_never_exceeds_it(tmp_path, monkeypatch, mode):
    (path := tmp_path / "file").write_bytes(b"old")
    path.chmod(mode)
    os.utime(path, (0, 0))
    open_file, initial_modes = os.open, []

    def record_mode(*arguments):
        descriptor = open_file(*arguments)
        initial_modes.append(stat.S_IMODE(os.fstat(descriptor).st_mode))
        return descriptor

    monkeypatch.setattr(os, "open", record_mode)
    write_bytes(b"new", path)
    assert (path.read_bytes(), get_mode(path), initial_modes) == (b"new", mode, [0o600])
    assert path.stat().st_mtime > 0
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(("mode", "expected"), [(None, 0o644), (0o600, 0o600), (0o666, 0o644)])
def test_a_new_file_gets_the_mode_masked_by_the_umask(tmp_path, mode, expected):
    write_bytes(b"new", tmp_path / "file", mode=mode)
    assert get_mode(tmp_path / "file") == expected


@pytest.mark.parametrize("target_exists", [True, False])
def test_a_symlink_is_written_through(tmp_path, target_exists):
    (link := tmp_path / "link").symlink_to("target")
    if target_exists:
        (tmp_path / "target").write_bytes(b"old")
    write_bytes(b"new", link)
    assert link.is_symlink()
    assert (tmp_path / "target").read_bytes() == b"new"


@pytest.mark.skipif(os.geteuid() != 0, reason="changing the owner of a file needs root")
def test_rewrite_keeps_the_owner_and_group(tmp_path):
    (path := tmp_path / "file").write_bytes(b"old")
    os.chown(path, 1234, 5678)
    write_bytes(b"new", path)
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)
