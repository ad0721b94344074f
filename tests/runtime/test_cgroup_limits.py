"""The memory guard and the thread counts follow the limits in a fake cgroup tree."""

import inspect
import os
import subprocess
import sys
from pathlib import Path

import pytest

import reasoner
from reasoner.errors import ReasonerError
from reasoner.pipeline.train import run_training

V1_UNLIMITED = 9223372036854771712
LAYOUTS = {  # /proc/self/cgroup, then the root, file system and options of the mount
    "v2": ("0::/job/task", "/", "cgroup2", "rw"),
    "v1": ("5:pids:/other\n4:cpu,cpuacct,memory:/job/task\n0::/", "/", "cgroup", "rw,cpu,cpuacct,memory"),
    "v1 container": ("4:cpu,memory:/docker/id/job/task", "/docker/id", "cgroup", "rw,cpu,memory"),
}


def write_cgroup_tree(directory, layout, files):
    membership, root, file_system, options = LAYOUTS[layout]
    mount_point = directory / "cgroup mount"
    (mount_point / "job/task").mkdir(parents=True)
    for name, content in files.items():
        (mount_point / name).parent.mkdir(exist_ok=True)
        (mount_point / name).write_text(f"{content}\n")
    escaped = str(mount_point).replace(" ", r"\040")
    (directory / "cgroup").write_text(f"{membership}\n")
    (directory / "mountinfo").write_text(
        "23 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        f"33 23 0:30 {root} {escaped} rw shared:9 - {file_system} cgroup {options}\n"
    )


def build_fake_proc_reader(directory):
    """Return a `Path.read_text` that reads /proc/self/cgroup and /proc/self/mountinfo from `directory`."""
    read_text = Path.read_text
    fakes = {Path("/proc/self", name): Path(directory, name) for name in ("cgroup", "mountinfo")}
    return lambda path, *args, **kwargs: read_text(fakes.get(path, path), *args, **kwargs)


@pytest.mark.parametrize(
    ("layout", "files"),
    [
        ("v2", {"job/task/memory.max": 10**8, "job/memory.max": 10**9}),
        ("v2", {"job/task/memory.max": "max", "job/memory.max": 10**8}),
        ("v1", {"job/task/memory.limit_in_bytes": V1_UNLIMITED, "job/memory.limit_in_bytes": 10**8}),
        ("v1 container", {"job/task/memory.limit_in_bytes": 10**8}),
        ("v1 container", {"memory.stat": f"cache 0\nhierarchical_memory_limit {10**8}"}),
    ],
)
def test_weights_above_the_cgroup_memory_limit_are_rejected(fast_overrides, tmp_path, monkeypatch, layout, files):
    write_cgroup_tree(tmp_path, layout, files)
    monkeypatch.setattr(Path, "read_text", build_fake_proc_reader(tmp_path))
    with pytest.raises(ReasonerError, match=r"limited to 0\.1 GB\. Lower model\.dim"):
        run_training([*fast_overrides, "model.dim=250000", "model.epochs=0", "test=false", f"out={tmp_path / 'run'}"])


def test_the_limit_of_another_cgroup_is_ignored(fast_overrides, tmp_path, monkeypatch):
    write_cgroup_tree(tmp_path, "v1", {"other/memory.limit_in_bytes": 1, "job/memory.limit_in_bytes": V1_UNLIMITED})
    monkeypatch.setattr(Path, "read_text", build_fake_proc_reader(tmp_path))
    assert (run_training([*fast_overrides, "test=false", f"out={tmp_path / 'run'}"]) / "weights.safetensors").exists()


def evaluate_in_cgroup(directory, statements, **variables):
    """Return what `statements` print in a new process that sees the fake tree in `directory`."""
    prelude = f"from pathlib import Path\n{inspect.getsource(build_fake_proc_reader)}"
    program = f"{prelude}\nPath.read_text = build_fake_proc_reader({str(directory)!r})\n{statements}"
    environment = {name: value for name, value in os.environ.items() if name != "OMP_NUM_THREADS"} | variables
    command, package_root = [sys.executable, "-c", program], Path(reasoner.__file__).parents[1]
    return subprocess.check_output(command, env=environment, cwd=package_root, text=True, timeout=300).strip()


@pytest.mark.parametrize(
    ("layout", "files", "variables", "expected"),
    [
        ("v2", {"job/task/cpu.max": "max 100000", "job/cpu.max": "50000 100000"}, {}, 1),
        ("v2", {"job/task/cpu.max": "150000 100000"}, {}, min(2, os.process_cpu_count())),
        ("v2", {"job/task/cpu.max": "50000 100000"}, {"OMP_NUM_THREADS": "3"}, 3),
        ("v1", {"job/cpu.cfs_quota_us": 50000, "job/cpu.cfs_period_us": 50000}, {}, 1),
        ("v1", {"job/cpu.cfs_quota_us": -1, "job/cpu.cfs_period_us": 100000}, {}, os.process_cpu_count()),
    ],
)
def test_the_kernel_thread_count_follows_the_cpu_quota(tmp_path, layout, files, variables, expected):
    write_cgroup_tree(tmp_path, layout, files)
    statements = "from reasoner.runtime.threads import get_thread_count; print(get_thread_count())"
    assert int(evaluate_in_cgroup(tmp_path, statements, **variables)) == expected


def test_the_torch_thread_count_follows_the_cpu_quota(tmp_path):
    write_cgroup_tree(tmp_path, "v2", {"job/cpu.max": "100000 100000"})
    run_directory = str(Path(__file__).parents[1] / "runs/format1/complex")
    statements = (
        "import torch, reasoner; torch.set_num_threads(4)\n"
        f"reasoner.Reasoner.load({run_directory!r}); print(torch.get_num_threads())"
    )
    assert evaluate_in_cgroup(tmp_path, statements) == "1"
