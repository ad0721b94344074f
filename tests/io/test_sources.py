"""Parquet timestamps, pandas indexes, sheet selection and missing files."""

import datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

from reasoner.errors import ReasonerError
from reasoner.graph.loading import load_dataset
from reasoner.io.sources import read_cell_table

FACTS = pd.DataFrame({"head": ["Ada", "Ben"], "relation": "lives in", "tail": ["Lyon", "Oslo"]})


def read_entities(source, **options):
    return load_dataset(source, valid=0, test=0, **options).entities


def test_int96_timestamps_do_not_overflow(tmp_path):
    dates = pa.array([datetime.datetime(9999, 12, 31), datetime.datetime(1500, 1, 2)], pa.timestamp("us"))
    table = pa.table({"head": ["Ada", "Ben"], "relation": ["expires", "expires"], "tail": dates})
    parquet.write_table(table, path := tmp_path / "facts.parquet", use_deprecated_int96_timestamps=True)
    assert read_entities(path) == ["Ada", "Ben", "9999-12-31", "1500-01-02"]


@pytest.mark.parametrize(
    "frame",
    [
        FACTS.set_index("head"),
        FACTS.set_index(["head", "relation", "tail"]),
        FACTS.set_index("head", drop=False),
        FACTS.rename_axis("id"),
        FACTS.set_axis([7, 3]),
    ],
)
def test_named_index_is_read_as_a_column(tmp_path, frame):
    frame.to_parquet(path := tmp_path / "facts.parquet")
    assert read_entities(frame) == read_entities(path) == ["Ada", "Ben", "Lyon", "Oslo"]


@pytest.mark.parametrize("state", ["hidden", "veryHidden"])
def test_visible_sheet_is_preferred_to_a_longer_hidden_one(tmp_path, state):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Ada", "lives in", "Lyon"])
    hidden_sheet = workbook.create_sheet("Old")
    hidden_sheet.sheet_state = state
    for name in "Ben", "Cy":
        hidden_sheet.append([name, "lives in", "Oslo"])
    workbook.save(path := tmp_path / "facts.xlsx")
    assert read_entities(path) == ["Ada", "Lyon"]
    assert read_entities(path, sheet="Old") == ["Ben", "Cy", "Oslo"]


@pytest.mark.parametrize(
    ("name", "remedy"), [("fatcs.csv", r'Did you mean "facts\.csv"\?'), ("zz", r"Check the path\.")]
)
def test_missing_file_suggests_only_a_similar_name(tmp_path, name, remedy):
    for existing_name in "facts.csv", "notes.md":
        (tmp_path / existing_name).touch()
    with pytest.raises(ReasonerError, match=rf"{name}: no such file\. {remedy}$"):
        read_cell_table(tmp_path / name)


def test_unknown_sheet_suggests_the_closest_name(tmp_path):
    FACTS.to_excel(path := tmp_path / "facts.xlsx", sheet_name="Staff")
    with pytest.raises(ReasonerError, match=r'no sheet "Staf"\. Did you mean "Staff"'):
        read_cell_table(path, "Staf")
