"""Related tables in a directory, a workbook or a SQLite file: their keys, column roles and schema file."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest

from reasoner.errors import ReasonerError
from reasoner.graph.loading import load_dataset
from reasoner.io.read_options import ReadOptions
from reasoner.io.records import read_record_facts, read_records
from reasoner.io.tables import sqlite
from reasoner.io.tables.cells import list_numeric_cells, locate_cells
from reasoner.io.tables.schema import format_schema, read_schema
from reasoner.io.tables.storage import load_saved_schema, load_stored_records
from reasoner.text.words import extract_name_texts

TABLES = {
    "products": {"id": [1, 2, 3], "name": ["Tea", "Jam", "Oil"], "supplier_id": [1, 2, None], "price": [1.5, 2.5, 9.1]},
    "suppliers": {"id": [1, 2], "name": ["Acme", "Borel"], "city": ["Lyon", "Ghent"]},
    "tags": {"id": [1, 2], "name": ["Sweet", "Hot"]},
    "product_tags": {"product_id": [1, 2, 2], "tag_id": [2, 1, 2]},
}
FACTS = {
    ("products:1", "products.supplier_id", "suppliers:1"),
    ("products:2", "products.supplier_id", "suppliers:2"),
    ("suppliers:1", "suppliers.city", "Lyon"),
    ("suppliers:2", "suppliers.city", "Ghent"),
    ("products:1", "product_tags", "tags:2"),
    ("products:2", "product_tags", "tags:1"),
    ("products:2", "product_tags", "tags:2"),
}


def write_directory(path, tables):
    path.mkdir(exist_ok=True)
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(path / f"{name}.csv", index=False)
    return path


def write_workbook(path, tables):
    with pd.ExcelWriter(path := path.with_suffix(".xlsx"), engine="openpyxl") as writer:
        for name, columns in tables.items():
            pd.DataFrame(columns).to_excel(writer, sheet_name=name, index=False)
    return path


def write_database(path, tables=None, script=""):
    with closing(sqlite3.connect(path := path.with_suffix(".data"))) as connection:
        connection.executescript(script)
        for name, columns in (tables or {}).items():
            pd.DataFrame(columns).to_sql(name, connection, index=False)
    return path


def list_facts(dataset):
    entities, relations = dataset.entities, dataset.relations
    return {(entities[h], relations[r], entities[t]) for h, r, t in dataset.get_triples().to_array()}


def list_foreign_keys(source):
    tables = read_records(source, ReadOptions(schema="auto")).schema.tables
    return {(name, *key.columns): key.table for name, table in tables.items() for key in table.foreign_keys}


@pytest.fixture
def directory(tmp_path):
    return write_directory(tmp_path / "tables", TABLES)


@pytest.mark.parametrize("write_tables", [write_directory, write_workbook, write_database])
def test_each_format_gives_the_same_facts_labels_and_attributes(tmp_path, write_tables):
    dataset = load_dataset(write_tables(tmp_path / "tables", TABLES))
    assert list_facts(dataset) == FACTS
    assert [dataset.labels.entities[f"{table}:1"] for table in ("products", "suppliers")] == ["Tea", "Acme"]
    assert dataset.attributes.numbers["products.price"].values["products:2"] == 2.5


def test_foreign_keys_are_found_under_other_names_and_a_measure_is_none(tmp_path):
    tables = {
        "Staff": {"StaffID": range(1, 7), "ReportsTo": [None, 1, 1, 2, 2, 3]},
        "Shippers": {"ShipperID": [1, 2, 3], "Phone": list("abc")},
        "departments": {"code": [1, 2, 3, 4], "manager_id": [5, 6, 1, 1]},
        "countries": {"iso": ["FR", "BE"], "name": ["France", "Belgium"]},
        "Orders": {
            "OrderNo": range(1, 7),
            "ShipVia": [1, 2, 3, 1, 2, 3],
            "dept_no": [1, 2, 3, 4, 4, 4],
            "origin": ["FR", "BE"] * 3,
            "ship_country": ["France", "Belgium"] * 3,
            "quantity": [1, 2, 3, 3, 2, 1],
        },
    }
    source = write_directory(tmp_path, tables)
    assert list_foreign_keys(source) == {
        ("Staff", "ReportsTo"): "Staff",
        ("departments", "manager_id"): "Staff",
        ("Orders", "ShipVia"): "Shippers",
        ("Orders", "dept_no"): "departments",
        ("Orders", "origin"): "countries",
        ("Orders", "ship_country"): "countries",
    }
    expected = {
        ("Orders:1", "Orders.ship_country", "countries:FR"),
        ("Orders:1", "Orders.quantity", "Orders.quantity:1"),
    }
    assert expected <= list_facts(load_dataset(source))


def test_a_composite_key_is_inferred_and_referenced_and_its_name_reveals_no_fact(tmp_path):
    tables = {
        "students": {"student": ["Ada", "Ben"], "town": ["Lyon", "Ghent"]},
        "courses": {"course": ["Maths", "Art"], "room": ["A", "B"]},
        "grades": {"student": ["Ada", "Ada", "Ben"], "course": ["Maths", "Art", "Art"], "grade": list("AAC")},
        "appeals": {"id": [1, 2], "student": ["Ben", "Ada"], "course": ["Art", "Maths"]},
    }
    facts = list_facts(load_dataset(write_directory(tmp_path, tables)))
    (row,) = (tail for head, relation, tail in facts if (head, relation) == ("appeals:1", "appeals.student+course"))
    assert {(row, "grades.grade", "C"), (row, "grades.student", "students:Ben")} <= facts
    assert extract_name_texts([row], 1) == [""]


def test_a_row_without_a_key_keeps_its_name_when_rows_are_inserted(tmp_path):
    visits = pd.DataFrame({"supplier_id": [1, 1, 2], "outcome": ["good", "good", "bad"]})
    dataset = load_dataset(write_directory(tmp_path, TABLES | {"visits": visits}))
    write_directory(tmp_path, {"visits": pd.concat([pd.DataFrame({"supplier_id": [2], "outcome": "good"}), visits])})
    later = read_record_facts(tmp_path, ReadOptions(schema=load_saved_schema(dataset))).frame
    assert len(list_facts(dataset)) == len(FACTS) + 6 == len(later) - 2
    assert list_facts(dataset) < set(later.itertuples(index=False, name=None))


def test_sqlite_declarations_are_used_and_the_file_is_unchanged(tmp_path):
    script = f"""
        PRAGMA journal_mode = WAL;
        CREATE TABLE "a ""b" (n INTEGER PRIMARY KEY, seat TEXT UNIQUE, photo BLOB, twice AS (2 * n));
        CREATE TABLE c (x, y, z REFERENCES "A ""B", w REFERENCES gone, PRIMARY KEY (y, x));
        CREATE VIEW endless AS WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i FROM r) SELECT * FROM r;
        CREATE TABLE empty (id INTEGER PRIMARY KEY);
        INSERT INTO "a ""b" VALUES (1, 'left', x'{"ab" * 50}'), (2, 'right', NULL);
        INSERT INTO c VALUES (7, 8, 2, NULL), (7, 9, NULL, NULL);
    """
    content = (path := write_database(tmp_path / "db", script=script)).read_bytes()
    dataset = load_dataset(path)
    schema = load_saved_schema(dataset).tables
    assert (list(schema), schema["c"].key) == (['a "b', "c", "empty"], ["y", "x"])
    assert schema['a "b'].columns == {"seat": "relation", "photo": "ignore"}
    assert ("c:8/7", "c.z", 'a_"b:2') in list_facts(dataset)
    assert dataset.constraints.inverse_functional == ['a "b.seat']
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], content)


def test_a_damaged_or_oversized_database_is_refused(tmp_path, monkeypatch):
    (tmp_path / "broken.db").write_text("not a database, " * 20)
    with pytest.raises(ReasonerError, match="not a readable SQLite database"):
        load_dataset(tmp_path / "broken.db")
    monkeypatch.setattr(sqlite, "MAX_DATABASE_CELLS", 10)
    with pytest.raises(ReasonerError, match=r'table "products": .* 10 cells'):
        load_dataset(write_database(tmp_path / "db", TABLES))


def test_a_printed_schema_reads_back_and_an_edit_takes_effect(directory, tmp_path):
    schema, path = load_saved_schema(load_dataset(directory)), tmp_path / "schema.yaml"
    path.write_text(format_schema(schema))
    assert read_schema(path) == schema == load_saved_schema(load_dataset(directory, schema=path))
    path.write_text(
        format_schema(schema).replace("price: number", "price: relation").replace("city: relation", "city: ignore")
    )
    assert set(load_dataset(directory, schema=path).relations) == {
        "products.supplier_id",
        "products.price",
        "product_tags",
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tables: {product: {key: id}}", 'no table "product" .* Did you mean "products"'),
        ("tables: {products: {key: idd}}", 'no column "idd" for data.schema. Did you mean "id"'),
        ("tables: {products: {columns: {price: money}}}", "tables.products.columns.price: Input should be 'relation'"),
        ("tables: {products: {foreign_keys: [{columns: id, table: tags}]}}", '"tags", which is not listed'),
        ("tables: {tags: {}, products: {foreign_keys: [{columns: id, table: tags}]}}", "references 0 columns"),
        ("tables: {products: {link: true}}", "needs 2 foreign keys"),
        ("tables: {products: &a {key: id}, tags: *a}", "aliases are not supported"),
        ("a,b,c", "not a schema file"),
        ("tables: [", "not valid YAML"),
    ],
)
def test_an_invalid_schema_names_its_cause(directory, tmp_path, text, message):
    (tmp_path / "schema.yaml").write_text(text)
    with pytest.raises(ReasonerError, match=message):
        load_dataset(directory, schema=tmp_path / "schema.yaml")


def test_splits_and_a_workbook_of_facts_keep_their_meaning(directory, tmp_path):
    facts = {"head": ["a", "b", "c", "d"], "relation": "r", "tail": ["b", "c", "d", "a"]}
    assert load_dataset(write_workbook(tmp_path / "book", TABLES | {"facts": facts})).relations == ["r"]
    assert load_dataset(write_directory(directory, {"train": facts})).relations == ["r"]
    assert "product_tags" in load_dataset(directory, schema="auto").relations


def test_unrelated_files_are_refused_with_both_remedies(tmp_path):
    with pytest.raises(ReasonerError, match=r"no train file, and no foreign key .* data\.schema=FILE"):
        load_dataset(write_directory(tmp_path, {name: TABLES[name] for name in ("suppliers", "tags")}))


def test_the_stored_copy_locates_cells_and_has_no_excluded_column(tmp_path):
    tables = TABLES | {"products": TABLES["products"] | {"supplier_id": [1, 2, 99], "cost": [0.125, 0.25, 0.75]}}
    options = ReadOptions(exclude=["products.cost"])
    dataset = load_dataset(write_directory(tmp_path, tables), exclude=options.exclude)
    assert b"0.125" not in dataset.sheet.content
    assert (list(dataset.attributes.numbers), dataset.types.unused_type_set_ids) == (["products.price"], {})
    records = load_stored_records(dataset.sheet, options)
    facts = [("products:3", "products.supplier_id", "suppliers:99"), ("products:2", "product_tags", "tags:1"), "abc"]
    located = locate_cells(records, pd.DataFrame(map(list, facts), columns=["head", "relation", "tail"]))
    assert located[:2].to_numpy().tolist() == [
        ["products", 4, "supplier_id", "99", True],
        ["product_tags", 3, "tag_id", "1", False],
    ]
    assert pd.isna(located["row"][2])
    assert list_numeric_cells(records)[["row", "value"]].to_numpy().tolist() == [[2, 1.5], [3, 2.5], [4, 9.1]]
