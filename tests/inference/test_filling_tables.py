"""`complete(fill=...)` and `audit` on related tables."""

import shutil
import sqlite3
from contextlib import closing

import openpyxl
import pandas as pd
import pytest
from inference_helpers import SMALL_HYBRID

from reasoner import Reasoner, train
from reasoner.errors import ReasonerError
from reasoner.samples.writer import write_new_files

CITIES = ["Lyon", "Ghent", "Porto", "Graz", "Turku"]
# Each customer has one order, so only `customers` decides the blank city and the blank agent of an order.
FRAMES = {
    "agents": pd.DataFrame({"id": [1, 2, 3], "name": ["Ada", "Ben", "Cleo"]}),
    "customers": pd.DataFrame(
        [(index, CITIES[index % 5], index % 3 + 1) for index in range(1, 121)], columns=["id", "city", "agent_id"]
    ),
    "orders": pd.DataFrame(
        [
            (index, index, CITIES[index % 5] if index > 3 else None, None if index == 4 else index % 3 + 1)
            for index in range(1, 121)
        ],
        columns=["id", "customer_id", "ship_city", "agent_id"],
    ).assign(agent_id=lambda frame: frame["agent_id"].astype("Int64"), gift=["yes"] * 20 + [None] * 100),
}


def read_directory(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir()}


def assert_filled_orders(orders):
    assert (orders["ship_city"][:3].tolist(), orders["agent_id"][3]) == (["Ghent", "Porto", "Graz"], 2)


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The directory of tables, with a run trained on it in `run` beside it."""
    directory = tmp_path_factory.mktemp("database") / "tables"
    write_new_files({f"{name}.csv": frame.to_csv(index=False).encode() for name, frame in FRAMES.items()}, directory)
    train(
        directory,
        out=directory.with_name("run"),
        protocols=[],
        **SMALL_HYBRID | {"model__rounds": 0, "model__epochs": 4},
    )
    return directory


@pytest.fixture
def model(source):
    return Reasoner.load(source.with_name("run"))


def test_blanks_are_filled_from_another_table_and_no_input_changes(source, model, tmp_path):
    before = read_directory(source)
    table = model.complete(fill=tmp_path / "filled", min_probability=0.3)
    filled = read_directory(tmp_path / "filled")
    assert (read_directory(source), set(filled), filled["customers.csv"]) == (
        before,
        set(before),
        before["customers.csv"],
    )
    assert_filled_orders(pd.read_csv(tmp_path / "filled" / "orders.csv"))
    locations = sorted(table[["table", "row", "column"]].to_numpy().tolist())
    assert locations == [*(["orders", row, "ship_city"] for row in (2, 3, 4)), ["orders", 5, "agent_id"]]
    assert 'Left 100 blanks that may mean "none" (orders.gift 100)' in " ".join(table.attrs["notes"])
    expected = model.graph.triples.to_array().tolist()
    assert model.replace_facts(tmp_path / "filled").graph.triples.to_array().tolist() == expected


def test_a_named_column_is_filled_even_if_its_blanks_seem_to_mean_none(model, tmp_path):
    table = model.complete("orders.gift", fill=tmp_path / "filled", min_probability=0)
    assert len(table) == 100


def test_fill_requires_a_new_directory(source, model, tmp_path):
    with pytest.raises(ReasonerError, match="new or empty directory"):
        model.complete(fill=source)
    with pytest.raises(ReasonerError, match="filled into a directory"):
        model.complete(fill=tmp_path / "filled.csv")


def test_a_run_fills_and_audits_without_its_source(source, model, tmp_path):
    shutil.move(source, tmp_path / "moved")
    try:
        notes = model.complete(fill=tmp_path / "filled", min_probability=0.3).attrs["notes"]
        row = model.audit("customers.city", top=1).iloc[0]
    finally:
        shutil.move(tmp_path / "moved", source)
    assert_filled_orders(pd.read_csv(tmp_path / "filled" / "orders.csv"))
    assert any("only the rows and columns" in note for note in notes)
    assert (row["table"], f"customers:{row['row'] - 1}", row["column"]) == ("customers", row["head"], "city")


def test_a_workbook_is_filled_as_a_workbook_with_numeric_keys(model, tmp_path):
    with pd.ExcelWriter(tmp_path / "week.xlsx", engine="openpyxl") as writer:
        for name, frame in FRAMES.items():
            frame.to_excel(writer, sheet_name=name.title(), index=False)
    model.replace_facts(tmp_path / "week.xlsx").complete(fill=tmp_path / "filled.xlsx", min_probability=0.3)
    workbook = openpyxl.load_workbook(tmp_path / "filled.xlsx")
    assert workbook.sheetnames == ["Agents", "Customers", "Orders"]
    assert (workbook["Orders"]["C2"].value, workbook["Orders"]["D5"].value) == ("Ghent", 2)


def test_a_database_is_filled_as_csv_files_and_never_with_a_dangling_key(model, tmp_path):
    with closing(sqlite3.connect(tmp_path / "week.db")) as connection:
        for name, frame in (FRAMES | {"agents": FRAMES["agents"].drop(1)}).items():
            frame.to_sql(name, connection, index=False)
    model.replace_facts(tmp_path / "week.db").complete(fill=tmp_path / "filled", min_probability=0.3)
    orders = pd.read_csv(tmp_path / "filled" / "orders.csv")
    assert orders["ship_city"][0] == "Ghent"
    assert orders["agent_id"][3] != 2
