"""An output replaces only an unmodified earlier output that is not an input."""

import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
import yaml

from reasoner import Reasoner, ReasonerError
from reasoner.io.output_guard import check_output, write_output
from reasoner.io.writers import WRITABLE_SUFFIXES, write_table
from reasoner.report.document import write_report

SAVED_RUNS = Path(__file__).parents[1] / "runs" / "format1"
CSV_CONTENT = "head,relation,tail,probability\nperson0,lives_in,city0,1\n"
OPTIONS = {"top": 3, "max_queries": 5}


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def model():
    return load_run_copy()


def load_run_copy(name="hybrid", **data):
    """Load a copy of a saved run at p/run. Its input paths are relative to p, unless `data` replaces them."""
    shutil.rmtree("p/run", ignore_errors=True)
    config_path = shutil.copytree(SAVED_RUNS / name, Path("p/run")) / "config.yaml"
    config = yaml.safe_load(config_path.read_text())
    config["data"] |= data
    config_path.write_text(yaml.safe_dump(config))
    return Reasoner.load("p/run")


def assert_write_rejected(path, write, message="not an earlier output"):
    content = Path(path).read_bytes()
    with pytest.raises(ReasonerError, match=message):
        write()
    assert Path(path).read_bytes() == content


@pytest.mark.parametrize("suffix", WRITABLE_SUFFIXES)
def test_only_an_unmodified_output_that_is_not_an_input_passes_the_check(tmp_path, suffix):
    table = pd.DataFrame({"head": ["a"], "relation": "r", "tail": "b", "probability": 0.5})
    write_output(table, path := tmp_path / f"out{suffix}", [])
    check_output(path, [])
    (link := tmp_path / "link").symlink_to(path)
    with pytest.raises(ReasonerError, match="is an input"):
        check_output(path, [link])
    write_table(table.drop(columns="probability"), path)
    with pytest.raises(ReasonerError, match="not an earlier output"):
        check_output(path, [])


@pytest.mark.parametrize("option", ["out", "merged"])
@pytest.mark.parametrize(("path", "message"), [("p/facts.csv", "is an input"), ("other.csv", "not an earlier output")])
def test_a_user_file_with_a_probability_column_is_kept(model, option, path, message):
    Path(path).write_text(CSV_CONTENT)
    assert_write_rejected(path, lambda: model.complete(**{option: path}, **OPTIONS), message)


def test_export_keeps_a_label_file_and_writes_nothing():
    model = load_run_copy("hybrid-target")  # a run with embeddings
    model.dataset.labels.relations["lives_in"] = "lives in"
    Path("p/relations.tsv").write_text("relation\tlabel\nlives_in\tlives in\n")
    assert_write_rejected("p/relations.tsv", lambda: Reasoner(model.run).export("p"))
    assert not Path("p/entities.tsv").exists()


def test_a_workbook_with_an_added_column_and_sheet_is_kept(model):
    model.complete(out="out.xlsx", **OPTIONS)
    workbook = openpyxl.load_workbook("out.xlsx")
    workbook.active.cell(1, workbook.active.max_column + 1, "owner")
    workbook.create_sheet("Notes")["A1"] = "call HR"
    workbook.save("out.xlsx")
    assert_write_rejected("out.xlsx", lambda: model.complete(out="out.xlsx", **OPTIONS))


@pytest.mark.parametrize(
    ("path", "write"),
    [
        ("out.csv", lambda model: model.complete(out="out.csv", **OPTIONS)),
        ("out.json", lambda model: model.complete(out="out.json", **OPTIONS)),
        ("merged.tsv", lambda model: model.complete(merged="merged.tsv", **OPTIONS)),
        ("vectors/entities.tsv", lambda model: load_run_copy("hybrid-target").export("vectors")),
        ("report.html", lambda model: write_report([model], "report.html", **OPTIONS)),
    ],
)
def test_an_output_is_replaced_until_one_value_is_edited(model, path, write):
    write(model)
    write(model)
    Path(path).write_bytes(Path(path).read_bytes().replace(b"person", b"Person", 1))
    assert_write_rejected(path, lambda: write(model))


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet"])
def test_a_retrained_run_replaces_the_output_from_another_working_directory(model, monkeypatch, suffix):
    model.complete(out=f"p/out{suffix}", **OPTIONS)
    path = Path(f"p/out{suffix}").absolute()
    content, retrained_model = path.read_bytes(), load_run_copy("hybrid-target")
    run_files = sorted(path.with_name("run").rglob("*"))
    monkeypatch.chdir("p")
    retrained_model.complete(out=path.name, **OPTIONS)
    assert path.read_bytes() != content
    assert sorted(path.with_name("run").rglob("*")) == run_files  # so the run directory may be read-only


@pytest.mark.parametrize("is_absolute", [True, False])
@pytest.mark.parametrize(("path", "source"), [("p/all.csv", "all.csv"), ("p/d/train.csv", "d"), ("p/train.csv", ".")])
def test_an_output_that_the_run_was_trained_on_is_kept(model, path, source, is_absolute):
    model.complete(merged=path, **OPTIONS)
    retrained_model = load_run_copy(source=str(Path("p", source).absolute()) if is_absolute else source)
    assert_write_rejected(path, lambda: retrained_model.complete(merged=path, **OPTIONS), "is an input")
    for _ in range(2):
        retrained_model.complete(out=Path(path).with_name("suggestions.csv"), **OPTIONS)


def test_an_output_given_as_added_facts_is_kept_after_a_change_of_directory(model, monkeypatch):
    model.complete(merged="p/all.csv", **OPTIONS)
    model.add_facts("p/all.csv")
    monkeypatch.chdir("p")
    assert_write_rejected("all.csv", lambda: model.complete(merged="all.csv", **OPTIONS), "is an input")


def test_a_copy_of_an_output_is_kept(model):
    model.complete(out="out.csv", **OPTIONS)
    shutil.copy("out.csv", "archive.csv")
    assert_write_rejected("archive.csv", lambda: model.complete(out="archive.csv", **OPTIONS))


def test_an_unwritable_state_directory_allows_the_first_write_only(model, monkeypatch, tmp_path):
    (tmp_path / "state").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    model.complete(out="out.csv", **OPTIONS)
    assert_write_rejected("out.csv", lambda: model.complete(out="out.csv", **OPTIONS))


@pytest.mark.parametrize("option", ["out", "merged", "fill"])
def test_a_file_created_during_the_search_is_kept(option):
    model, path = load_run_copy("hybrid-sheet" if option == "fill" else "hybrid"), Path("out.csv")
    with pytest.raises(ReasonerError, match="exists"):
        model.complete(**{option: path}, progress=lambda *_: path.write_text(CSV_CONTENT), **OPTIONS)
    assert path.read_text() == CSV_CONTENT
