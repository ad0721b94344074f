"""What every test shares: one thread, no W&B server, and a small graph that trains in a moment."""

import os
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pytest

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ["WANDB_MODE"] = "offline"

pytest_plugins = ["web_fixtures"]


@pytest.fixture(scope="session", autouse=True)
def state_directory(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Path]:
    """Keep the digests of output files out of the real home directory, in subprocesses too."""
    directory = tmp_path_factory.mktemp("state")
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("XDG_STATE_HOME", str(directory))
        yield directory


@pytest.fixture
def ring_directory(tmp_path: Path) -> Path:
    """A directory of three splits: 30 points on a ring, each linked to those at offsets 1, 2, 3 and 5."""
    facts = [f"p{point}\tplus{offset}\tp{(point + offset) % 30}\n" for point in range(30) for offset in (1, 2, 3, 5)]
    parts = np.split(np.random.default_rng(0).permutation(facts), [90, 105])
    directory = tmp_path / "ring"
    directory.mkdir()
    for name, lines in zip(("train", "valid", "test"), parts, strict=True):
        (directory / f"{name}.txt").write_text("".join(lines))
    return directory


@pytest.fixture
def fast_overrides(ring_directory: Path) -> list[str]:
    """The overrides of a run that takes a fraction of a second."""
    return ["model=complex", "model.dim=8", "model.epochs=4", "model.batch=30", f"data={ring_directory}"]


@pytest.fixture
def write_module(tmp_path, monkeypatch):
    """Yield a function that writes a module into a new working directory. The module is unloaded after the test."""
    names = []

    def write_source(name, source):
        (tmp_path / f"{name}.py").write_text(source)
        names.append(name)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    yield write_source
    for name in names:
        sys.modules.pop(name, None)
