"""A run stores only the columns that it read, and `fill` reads the rest from the unchanged source."""

import os
import shutil
import stat
import zipfile
from contextlib import chdir
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from inference_helpers import SAVED_RUNS, SMALL_HYBRID
from openpyxl.comments import Comment

from reasoner import Reasoner, train

HEADER = ["Name", "Team", "Office", "Salary", "Diagnosis"]
ROWS = [
    [f"e{index}", f"t{index % 3}", f"o{index % 3}" if index else None, f"SECRET-pay{index}", f"SECRET-ill{index % 2}"]
    for index in range(30)
]
SETTINGS = {"data__key": "Name", "data__columns": "Team,Office,Diagnosis", "data__exclude": ["Diagnosis"]}


def train_run(data, output_directory):
    return train(data, out=output_directory, protocols=[], **SETTINGS, **SMALL_HYBRID | {"model__epochs": 1})


def find_files_with_unread_values(directory):
    """Return the names of the files under `directory` that contain an unread value."""

    def read_content(path):
        if not zipfile.is_zipfile(path):
            return path.read_bytes()
        with zipfile.ZipFile(path) as archive:
            return b"".join(map(archive.read, archive.namelist()))

    return [path.name for path in directory.rglob("*") if path.is_file() and b"SECRET" in read_content(path)]


def fill_sheet(model, path):
    """Return the filled table, and whether a note says that it lacks the unread columns."""
    notes = model.complete(fill=path, min_probability=0).attrs["notes"]
    table = pd.read_excel(path, header=None, engine="openpyxl").dropna(thresh=2)
    return table[1:].set_axis(table.iloc[0], axis=1), any("only the rows and columns" in note for note in notes)


@pytest.fixture(scope="module", autouse=True)
def permissive_umask():
    previous_umask = os.umask(0o022)
    yield
    os.umask(previous_umask)


@pytest.fixture(scope="module")
def workbook_path(tmp_path_factory):
    """A 0600 workbook, with a run trained on its relative path in `run` beside it."""
    workbook = openpyxl.Workbook()
    for row in ["SECRET title"], HEADER, *ROWS:
        workbook.active.append(row)
    workbook.active["A3"].comment = Comment("SECRET comment", "author")
    workbook.create_sheet("Other")["A1"] = "SECRET sheet"
    workbook.save(path := tmp_path_factory.mktemp("sheet") / "staff.xlsx")
    path.chmod(0o600)
    with chdir(path.parent):
        train_run(path.name, "run")
    return path


@pytest.fixture
def source(workbook_path):
    """`workbook_path`, which is restored after the test."""
    content = workbook_path.read_bytes()
    yield workbook_path
    workbook_path.write_bytes(content)
    workbook_path.chmod(0o600)


def test_a_run_stores_no_unread_content(source):
    assert find_files_with_unread_values(source.with_name("run")) == []


def test_a_run_trained_on_a_private_file_is_private(source):
    assert stat.S_IMODE(source.with_name("run").stat().st_mode) == 0o700


def test_fill_copies_the_whole_unchanged_source_and_keeps_it_private(source, tmp_path):
    run_directory = shutil.copytree(source.with_name("run"), tmp_path / "moved")
    table, has_note = fill_sheet(Reasoner.load(run_directory), tmp_path / "filled.xlsx")
    assert (list(table)[:5], has_note, table["Office"].notna().all()) == (HEADER, False, True)
    assert openpyxl.load_workbook(tmp_path / "filled.xlsx").sheetnames == ["Sheet", "Other"]
    assert stat.S_IMODE((tmp_path / "filled.xlsx").stat().st_mode) == 0o600


@pytest.mark.parametrize("invalidate", [Path.unlink, lambda path: openpyxl.Workbook().save(path)])
def test_fill_falls_back_to_the_read_columns_without_the_source(source, tmp_path, invalidate):
    invalidate(source)
    table, has_note = fill_sheet(Reasoner.load(source.with_name("run")), tmp_path / "filled.xlsx")
    assert list(table) == ["Name", "Team", "Office", "Office inferred", "Office probability", "Office reason"]
    assert (len(table), has_note, table["Office"].notna().all()) == (len(ROWS), True, True)


def test_unread_dataframe_columns_stay_in_memory(tmp_path):
    model = train_run(pd.DataFrame(ROWS, columns=HEADER), tmp_path / "run")
    assert find_files_with_unread_values(tmp_path / "run") == []
    table, has_note = fill_sheet(Reasoner.load(tmp_path / "run"), tmp_path / "reloaded.xlsx")
    assert ("Salary" in table, has_note) == (False, True)
    table, has_note = fill_sheet(model, tmp_path / "filled.xlsx")
    assert (list(table)[:5], has_note) == (HEADER, False)


def test_a_format_1_run_fills_its_whole_copy(tmp_path):
    model = Reasoner.load(SAVED_RUNS / "hybrid-sheet")
    table, has_note = fill_sheet(model, tmp_path / "filled.xlsx")
    assert (set(table["remark"]), has_note, table["lives_in"].notna().all()) == ({"unread"}, False, True)
