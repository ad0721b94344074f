"""Inference loads only the scorer, so it does not pay for importing the training framework."""

import json
import subprocess
import sys
from pathlib import Path

REPOSITORY_ROOT = Path(__file__).parents[2]
TRAINING_PACKAGES = {"pytorch_lightning", "lightning_fabric", "torchmetrics"}
SCRIPT = """
import json
import sys

from reasoner import Reasoner

row_counts = []
for run_directory in sys.argv[1:]:
    model = Reasoner.load(run_directory)
    tables = [
        model.predict("person7", "lives_in", top=3, explain=True),
        model.explain("person7", "lives_in", "city3"),
        model.complete(top=3),
    ]
    row_counts.append([len(table) for table in tables])
print(json.dumps({"row_counts": row_counts, "packages": sorted({name.partition(".")[0] for name in sys.modules})}))
"""


def test_predict_explain_and_complete_do_not_import_lightning_or_torchmetrics():
    run_directories = [REPOSITORY_ROOT / "tests/runs/format1" / name for name in ("hybrid", "hybrid-dated")]
    command = [sys.executable, "-c", SCRIPT, *run_directories]
    process = subprocess.run(command, cwd=REPOSITORY_ROOT, capture_output=True, text=True, check=False)
    assert process.returncode == 0, process.stderr
    result = json.loads(process.stdout)
    assert result["row_counts"] == [[3, 1, 3]] * len(run_directories)
    assert "torch" in result["packages"]
    assert not TRAINING_PACKAGES.intersection(result["packages"])
