"""Turtle, N-Triples and Cypher outputs are loaded by real engines, and add exactly their facts."""

import graphqlite
import pandas as pd
import pytest
from pyoxigraph import RdfFormat, Store

from reasoner import ReasonerError
from reasoner.graph.loading import load_dataset
from reasoner.inference.fact_export import FactWriter
from reasoner.io.fact_tables import read_tables
from reasoner.io.graph_writers import GraphOptions
from reasoner.io.read_options import ReadOptions

SOURCE = "@prefix ex: <{}> . ex:ada ex:at ex:lyon ; ex:knows ex:ben ."
NAMES = [
    "Ada O'Neil",
    'a> <x:r> <x:b> . "#',
    "x'}) DETACH DELETE h; //",
    "tick`]->(t) DELETE t //",
    "back\\slash\\",
    "two\nlines",
    "张三 50%25 $name",
    "urn:reasoner:name:a%20b",
    "007",
]


@pytest.fixture(autouse=True)
def isolate_state_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


def write_facts(path, facts, source=(("a", "r", "b"),), inputs=(), types=None, **options):
    table = pd.DataFrame(facts, columns=["head", "relation", "tail"]).assign(probability=0.875)
    dataset = load_dataset(source, types=types, valid=0, test=0)
    return FactWriter(path, dataset, "my run", list(inputs), GraphOptions(**options)).write_table(table)


def list_facts(source):
    return set(map(tuple, read_tables(source, ReadOptions())["train"].frame.to_numpy().tolist()))


def run_script(connection, path):
    for statement in path.read_text().split("\n")[:-1]:
        connection.cypher(statement)


@pytest.mark.parametrize("annotate", [False, True])
@pytest.mark.parametrize(("suffix", "namespace"), [(".ttl", "http://e.org/"), (".nt", "http://e.org/"), (".ttl", "#")])
def test_suggestions_loaded_beside_the_source_are_exactly_the_added_facts(tmp_path, suffix, namespace, annotate):
    (source := tmp_path / "source.ttl").write_text(SOURCE.format(namespace))
    added = [tuple(namespace + name for name in fact) for fact in (("ben", "at", "lyon"), ("ben", "knows", "a.b."))]
    write_facts(out := tmp_path / f"out{suffix}", added, source, annotate=annotate)
    assert list_facts([source, out]) == list_facts(source) | set(added)

    store = Store()
    for path in source, out:
        store.load(path=path, base_iri="http://e.org/document")
    store.dump(dump := tmp_path / "dump.nq", RdfFormat.N_QUADS)
    facts = {tuple(name.removeprefix("http://e.org/document") for name in fact) for fact in list_facts(dump)}
    assert facts == list_facts(source) | set(added)
    rows = store.query(
        "SELECT ?value ?run { ?s ?p ?o {| <urn:reasoner:term:probability> ?value ; "
        "<http://www.w3.org/ns/prov#wasGeneratedBy> ?run |} }"
    )
    expected = [(0.875, "urn:reasoner:run:my%20run")] * 2 if annotate else []
    assert [(float(value.value), run.value) for value, run in rows] == expected


@pytest.mark.parametrize("suffix", [".ttl", ".nt"])
def test_any_name_survives_rdf(tmp_path, suffix):
    facts = [(name, name, name) for name in (*NAMES, "_:b0-1f", "http://relative.invalid/a", "http://e.org/a b")]
    notes = write_facts(path := tmp_path / f"out{suffix}", facts, annotate=True)
    (store := Store()).load(path=path)
    assert len(store) == 4 * len(facts)
    assert list_facts(path) == set(facts)
    assert "will not link 1 name" in notes[0]


def test_base_iri_is_the_namespace_of_plain_names(tmp_path):
    write_facts(path := tmp_path / "out.nt", [("Ada L", "at", "x:lyon")], base_iri="http://e.org/")
    assert path.read_text() == "<http://e.org/Ada%20L> <http://e.org/at> <x:lyon> .\n"


def test_cypher_links_existing_nodes_once_and_keeps_names_as_text(tmp_path):
    connection, names = graphqlite.connect(":memory:"), [*NAMES, "back\\u0027slash"]
    for name in [*names, 7]:
        connection.cypher("CREATE (:Node {key: $name})", {"name": name})
    facts = [(name, "at home" if "\n" in name or "\\u" in name else name, "7") for name in names]
    write_facts(path := tmp_path / "out.cypher", [*facts, ("absent", "r", "7")], annotate=True, node_property="key")
    for _ in range(2):
        run_script(connection, path)
        rows = connection.cypher("MATCH (h)-[r]->(t) RETURN h.key AS h, type(r) AS r, t.key AS t, r.probability AS p")
        assert sorted((row["h"], row["r"], row["t"], row["p"]) for row in rows) == sorted(
            (*f[:2], 7, 0.875) for f in facts
        )
        assert connection.cypher("MATCH (n) RETURN count(n) AS count")[0]["count"] == len(names) + 1


def test_cypher_matches_a_typed_id_under_its_label(tmp_path):
    connection, fact = graphqlite.connect(":memory:"), ("Person:1", "SAW", "Movie:1")
    connection.cypher("CREATE (:Person {id: '1'}), (:Movie {id: '1'})")
    write_facts(path := tmp_path / "out.cypher", [fact], [fact], types=[("Person:1", "Person"), ("Movie:1", "Movie")])
    run_script(connection, path)
    rows = connection.cypher("MATCH (h)-[r]->(t) RETURN labels(h) AS h, labels(t) AS t")
    assert [(row["h"], row["t"]) for row in rows] == [(["Person"], ["Movie"])]


@pytest.mark.parametrize(
    ("name", "relation", "options", "message"),
    [
        ("out.cypher", "a\\u0060b", {}, "cannot be a Cypher identifier"),
        ("out.csv", "r", {"annotate": True}, "annotate applies only to"),
        ("out.ttl", "r", {"node_property": "name"}, "node_property applies only to"),
        ("out.ttl", "r", {"base_iri": "no scheme"}, "not an absolute IRI"),
        ("out.rdf", "r", {}, "Use one of the suffixes"),
    ],
)
def test_an_unwritable_request_is_rejected(tmp_path, name, relation, options, message):
    with pytest.raises(ReasonerError, match=message):
        write_facts(tmp_path / name, [("a", relation, "b")], **options)
    assert not (tmp_path / name).exists()


def test_only_an_earlier_output_is_replaced(tmp_path):
    (source := tmp_path / "source.ttl").write_text(content := SOURCE.format("x:"))
    for path, inputs, message in (
        (source, [source], "is an input"),
        (source, [], "not an earlier output"),
        (tmp_path / "new.ttl", [tmp_path], "in an input directory"),
    ):
        with pytest.raises(ReasonerError, match=message):
            write_facts(path, [("a", "r", "b")], inputs=inputs)
    assert source.read_text() == content
    write_facts(out := tmp_path / "out.ttl", [("a", "r", "b")])
    write_facts(out, [])
    assert not out.read_text().strip()
