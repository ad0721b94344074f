"""A run saves absolute input paths, shows them only as given, and is as private as its inputs."""

import os
import stat
import tempfile
from pathlib import Path

import pytest
import yaml

from reasoner import ReasonerError, train
from reasoner.cli import main
from reasoner.pipeline.train import run_training

OVERRIDES = ["model=complex", "model.dim=8", "model.epochs=1", "protocols=entity"]
INPUTS = ["data=exports/facts.tsv", "data.types=exports/types.tsv"]
TRIPLES = [(f"p{index}", f"plus{offset}", f"p{(index + offset) % 30}") for index in range(30) for offset in (1, 2, 3)]


@pytest.fixture
def project_directory(monkeypatch):
    """The working directory, which all users can traverse (unlike `tmp_path`)."""
    umask = os.umask(0o022)
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        Path(root).chmod(0o755)
        directory = Path(root).resolve() / "confidential"
        (directory / "exports").mkdir(parents=True)
        (directory / "exports/facts.tsv").write_text("".join("\t".join(triple) + "\n" for triple in TRIPLES))
        (directory / "exports/types.tsv").write_text("p1\tperson\np2\tperson\nunknown\tperson\n")
        monkeypatch.chdir(directory)
        yield directory
    os.umask(umask)


def read_data_section(run_directory):
    return yaml.safe_load((run_directory / "config.yaml").read_bytes())["data"]


def create_run_without_saved_data(monkeypatch):
    def raise_interrupt(*arguments):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("reasoner.pipeline.train.load_configured_dataset", raise_interrupt)
        run_training([*OVERRIDES, *INPUTS, "out=run"])


def test_input_paths_are_saved_absolute(project_directory):
    data = read_data_section(run_training([*OVERRIDES, *INPUTS]))
    assert (data["source"], data["types"]) == (
        f"{project_directory}/exports/facts.tsv",
        f"{project_directory}/exports/types.tsv",
    )


@pytest.mark.parametrize(("data", "expected"), [("kinship", "kinship"), (TRIPLES, "memory")])
def test_a_source_that_is_not_a_path_is_saved_unchanged(project_directory, data, expected):
    model = train(data, "complex", model__dim=8, model__epochs=0, test=False, protocols=["entity"])
    assert read_data_section(model.folder)["source"] == expected


@pytest.mark.parametrize("repeated", [[], INPUTS, ["data=confidential/exports/facts.tsv"]])
def test_a_run_resumes_from_another_working_directory(project_directory, monkeypatch, repeated):
    create_run_without_saved_data(monkeypatch)
    monkeypatch.chdir(project_directory.parent)
    with pytest.raises(ReasonerError, match="keeps its settings"):
        run_training(["resume=confidential/run", "data=other.tsv"])
    assert (run_training(["resume=confidential/run", *repeated]) / "metrics.json").exists()


@pytest.mark.parametrize("resumed", [False, True])
def test_the_report_shows_no_input_directory(project_directory, monkeypatch, resumed):
    if resumed:
        create_run_without_saved_data(monkeypatch)
    run_training(["resume=run"] if resumed else [*OVERRIDES, *INPUTS, "out=run"])
    assert main(["report", "run", "--out", "report.html", "--max-queries", "5"]) == 0
    report = Path("report.html").read_text()
    assert "types.tsv: " in report
    assert [name for name in ("confidential", "exports/", "given_paths") if name in report] == []


@pytest.mark.parametrize(
    ("path", "mode", "expected"),
    [
        ("exports/facts.tsv", 0o600, 0o700),
        ("exports/types.tsv", 0o600, 0o700),
        ("exports/facts.tsv", 0o640, 0o750),
        ("exports", 0o700, 0o700),
        ("exports/facts.tsv", 0o644, 0o755),
    ],
)
def test_the_run_directory_has_no_wider_access_than_its_inputs(project_directory, path, mode, expected):
    Path(path).chmod(mode)
    assert stat.S_IMODE(run_training([*OVERRIDES, *INPUTS, "test=false"]).stat().st_mode) == expected


def test_a_private_split_file_restricts_an_existing_output_directory(project_directory):
    Path("exports/facts.tsv").rename("exports/train.tsv").chmod(0o600)
    Path("run").mkdir()
    assert stat.S_IMODE(run_training([*OVERRIDES, "data=exports", "out=run"]).stat().st_mode) == 0o700
