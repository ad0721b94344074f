"""Every output format preserves names exactly."""

import json
import random

import openpyxl
import pandas as pd
import pytest

from reasoner.errors import ReasonerError
from reasoner.io.columns import ROLES
from reasoner.io.facts import read_facts, read_rows
from reasoner.io.writers import READABLE_SUFFIXES, WRITABLE_SUFFIXES, format_json, write_table

FRAGMENTS = [*"\"',;|\t =+-@\\<&_\x01\x1a\x1béΩ°曹😀", "_x0020_", "_x005F_", "_x0041", "x000D_", "007", "NaN", "1e3"]
EXAMPLES = [["Order_x0020_Date", "_x0041_x0042_", "_x0041\x01"], ["two\nlines", "r", "end\x1a"]]
NAMES = ["=1+1", "+44", "-x", "@me", "007", "null", "NaN", 'a "hi"', '"Al" Y', "a,b", "a;b", "a\tb", "a\nb", "曹操"]
TABLE = pd.DataFrame({"head": NAMES, "relation": "=is", "tail": NAMES[::-1], "probability": 0.5})


def generate_name(generator):
    return "".join(generator.choices(FRAGMENTS, k=generator.randint(1, 5))).strip() or "a"


def read_triples(path):
    if path.suffix == ".json":
        return [[row[role] for role in ROLES] for row in json.loads(path.read_bytes())]
    return read_rows(path)[ROLES].to_numpy().tolist()


@pytest.mark.parametrize("suffix", WRITABLE_SUFFIXES)
@pytest.mark.parametrize("seed", range(5))
def test_names_round_trip(tmp_path, suffix, seed):
    generator = random.Random(seed)
    triples = [[generate_name(generator) for _ in ROLES] for _ in range(100)] + EXAMPLES
    write_table(pd.DataFrame(triples, columns=ROLES), path := tmp_path / f"out{suffix}")
    assert read_triples(path) == triples


@pytest.mark.parametrize("name", ["a\rb", "a\r\nb", "a\uffffb"])
def test_xlsx_keeps_characters_that_xml_forbids_or_normalizes(tmp_path, name):
    write_table(pd.DataFrame([[name, "r", "t"]], columns=ROLES), path := tmp_path / "out.xlsx")
    assert read_triples(path) == [[name, "r", "t"]]


def test_xlsx_rejects_a_name_longer_than_the_cell_limit(tmp_path):
    with pytest.raises(ReasonerError, match="32,767 characters"):
        write_table(pd.DataFrame([["a" * 40_000, "r", "t"]], columns=ROLES), tmp_path / "out.xlsx")


@pytest.mark.parametrize("suffix", READABLE_SUFFIXES)
def test_names_with_special_characters_round_trip_through_read_facts(tmp_path, suffix):
    write_table(TABLE, path := tmp_path / f"out{suffix}")
    assert read_facts(path).frame.to_numpy().tolist() == TABLE[ROLES].to_numpy().tolist()


def test_no_name_becomes_a_formula(tmp_path):
    write_table(TABLE, tmp_path / "out.xlsx")
    write_table(TABLE, tmp_path / "out.csv")
    cells = [cell for column in openpyxl.load_workbook(tmp_path / "out.xlsx").active["A:C"] for cell in column]
    assert {cell.data_type for cell in cells} == {"s"}
    table = pd.read_csv(tmp_path / "out.csv", dtype=str, keep_default_na=False)
    assert not [cell for cell in table.to_numpy().ravel() if cell[0] in "=+-@"]


def test_a_missing_value_is_null_in_json():
    table = pd.DataFrame({"head": ["NaN", None], "score": [float("nan"), 1.5]})
    assert json.loads(format_json(table)) == [{"head": "NaN", "score": None}, {"head": None, "score": 1.5}]
