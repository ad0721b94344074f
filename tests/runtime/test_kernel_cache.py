import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
DECORATOR = "from reasoner.runtime.kernels import kernel\n"


def run_outer_kernel(directory):
    """Return the kernel's result in a new process, and how many times it was loaded from the cache."""
    code = "from sample.outer import scale; print(scale(2), len(scale.stats.cache_hits))"
    environment = os.environ | {"PYTHONPATH": str(ROOT), "PYTHONDONTWRITEBYTECODE": "1"}
    environment.pop("NUMBA_CACHE_DIR", None)
    output = subprocess.check_output([sys.executable, "-c", code], cwd=directory, env=environment, text=True)
    return tuple(map(int, output.split()))


def test_editing_a_constant_that_a_kernel_inlines_indirectly_recompiles_it(tmp_path):
    package = tmp_path / "sample"
    package.mkdir()
    (package / "constants.py").write_text("FACTOR = 3\n")
    (package / "inner.py").write_text(
        f"{DECORATOR}from sample.constants import FACTOR\n@kernel\ndef multiply(x): return FACTOR * x\n"
    )
    (package / "outer.py").write_text(
        f"{DECORATOR}from sample.inner import multiply\n@kernel\ndef scale(x): return multiply(x)\n"
    )
    assert [run_outer_kernel(tmp_path), run_outer_kernel(tmp_path)] == [(6, 0), (6, 1)]
    (package / "constants.py").write_text("FACTOR = 5\n")
    assert run_outer_kernel(tmp_path) == (10, 0)
    assert len(list(package.rglob("outer.scale-*.nbi"))) == 1
