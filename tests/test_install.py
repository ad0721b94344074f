"""The package installs from a wheel and from git, and runs from a read-only location."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PIP, OFFLINE = [sys.executable, "-m", "pip", "-q"], ["--no-deps", "--no-index", "--no-build-isolation"]
# Root ignores file permissions, unless it drops that capability.
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] if os.geteuid() == 0 else []


def install_package(source, site):
    """Install into `site`, and return the package's files."""
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", f"--target={site}", source], check=True)
    return {path.relative_to(site): path.read_bytes() for path in (site / "reasoner").rglob("*") if path.is_file()}


def create_git_repository(repository):
    """Return the git URL of a copy of the working tree."""
    for name in "reasoner", "configs", "data":
        shutil.copytree(ROOT / name, repository / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", "README.md", ".gitignore":
        shutil.copy(ROOT / name, repository)
    git = ["git", "-C", repository, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in ["init", "-q"], ["add", "."], ["commit", "-q", "--no-gpg-sign", "-m", "All"]:
        subprocess.run([*git, *command], check=True)
    return f"git+{repository.as_uri()}"


def test_a_read_only_install_from_a_wheel_or_git_trains_outside_the_checkout(tmp_path):
    site, working_directory = tmp_path / "site", tmp_path / "work"
    subprocess.run([*PIP, "wheel", *OFFLINE, f"--wheel-dir={working_directory}", ROOT], check=True)
    files = install_package(next(working_directory.glob("*.whl")), site)
    assert install_package(create_git_repository(tmp_path / "repository"), tmp_path / "from git") == files
    assert Path("reasoner/report/templates/report.html") in files

    subprocess.run(["chmod", "-R", "a-w", site], check=True)
    subprocess.run([*UNPRIVILEGED, "sh", "-c", '! touch "$0"', site / "reasoner/new"], check=True)
    environment = {key: value for key, value in os.environ.items() if key != "REASONER_DATA"}
    environment |= {"PYTHONPATH": str(site), "XDG_CACHE_HOME": str(tmp_path / "cache")}
    code = "import reasoner.resources; print(reasoner.resources.DATA_DIRECTORY)"
    command = [*UNPRIVILEGED, sys.executable, "-c", code]
    assert subprocess.check_output(command, cwd=working_directory, env=environment, text=True).startswith(str(site))
    overrides = ["model.examples=100", "model.epochs=1", "model.paths.rules=5", "test=false", "protocols=relation"]
    command = [*UNPRIVILEGED, site / "bin/reasoner", "train", "model=attconvbilstm", *overrides]
    process = subprocess.run(command, cwd=working_directory, env=environment, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    assert "valid relation" in process.stdout
    assert list(tmp_path.glob("cache/numba/*/*.nbi")), (
        "the installed copy ran, and cached its kernels in XDG_CACHE_HOME"
    )
