"""RDF is read as facts, schema and attributes, in each syntax and from several files."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from reasoner import ReasonerError
from reasoner.graph.constraint_checker import ConstraintChecker
from reasoner.graph.loading import load_dataset
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.io.fact_tables import read_tables
from reasoner.io.read_options import ReadOptions

PREFIXES = """@prefix : <x:> . @prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdf: <http://www.w3.org/1999/02/22-rdf-syntax-ns#> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix xsd: <http://www.w3.org/2001/XMLSchema#> . @prefix skos: <http://www.w3.org/2004/02/skos/core#> .
@prefix foaf: <http://xmlns.com/foaf/0.1/> . @prefix dc: <http://purl.org/dc/terms/> .
"""
ONTOLOGY = """
:ontology a owl:Ontology ; owl:imports :other ; dc:creator :ada ; dc:publisher [ foaf:homepage :page ] .
:at a owl:FunctionalProperty ; rdfs:label "based at" ; rdfs:range :Office ; owl:inverseOf :hosts ;
    rdfs:domain [ a owl:Class ; owl:unionOf (:Person :Firm) ] ; rdfs:subPropertyOf :near .
:knows a owl:SymmetricProperty ; rdfs:range owl:Thing .
:Student a owl:Class ; rdfs:seeAlso :page ;
    rdfs:subClassOf :Person, [ a owl:Restriction ; owl:onProperty :attends ; owl:someValuesFrom :School ] .
[] a owl:AllDisjointClasses ; owl:members (:Person :Robot :Office) .
[] a owl:Axiom ; owl:annotatedSource :Student ; owl:annotatedProperty rdfs:subClassOf ; :source :page .
"""
RDF_XML = """<?xml version="1.0" encoding="{}"?>
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns="x:">
<rdf:Description rdf:about="x:zoé"><at rdf:resource="x:lyon"/></rdf:Description></rdf:RDF>"""
JSON_LD = json.dumps(
    {"@context": {"ex": "x:", "at": {"@id": "x:at", "@type": "@id"}}, "@id": "ex:zoé", "at": "ex:lyon"}
)


@pytest.fixture
def write_rdf(tmp_path):
    def write_file(content, name="graph.ttl"):
        (path := tmp_path / name).write_bytes((PREFIXES + content).encode() if isinstance(content, str) else content)
        return path

    return write_file


def read_table(source, known_entities=(), **options):
    return read_tables(source, ReadOptions(**options), known_entities=known_entities)["train"]


def list_facts(frame):
    return {" ".join(row).replace("x:", "") for row in frame.to_numpy().tolist()}


def test_axioms_are_constraints_and_never_facts(write_rdf):
    data = ":ada a :Student, owl:NamedIndividual, [ a owl:Restriction ] ; :at :lyon ; owl:sameAs :al ."
    table = read_table(write_rdf(f"{ONTOLOGY}{data} :Student :rival :Robot ."))
    assert list_facts(table.frame) == {
        "ada at lyon",
        "ada http://www.w3.org/2002/07/owl#sameAs al",
        "Student rival Robot",
    }
    assert list_facts(table.types) == {"ada Student"}
    constraints = table.constraints
    assert (constraints.functional, constraints.symmetric) == (["x:at"], ["x:knows"])
    assert (constraints.ranges, constraints.inverses) == ({"x:at": ["x:Office"]}, [["x:at", "x:hosts"]])
    assert constraints.superclasses["x:Student"] == ["x:Person"]
    assert constraints.superproperties == {"x:at": ["x:near"]}
    assert constraints.disjoint_types == [["x:Person", "x:Robot", "x:Office"]]


def test_a_union_domain_admits_each_member(write_rdf):
    data = ":ada a :Student ; :at :lyon . :acme a :Firm ; :at :lyon . :r2 a :Robot ; :at :lyon ."
    dataset = load_dataset(write_rdf(ONTOLOGY + data), valid=0, test=0)
    descriptions = ConstraintChecker(dataset, dataset.full_graph).describe_violations(dataset.get_triples())
    assert sorted(descriptions) == ["", "", "The domain of based at is Person or Firm, but :r2 has the type :Robot."]


def test_a_class_hierarchy_is_learned_only_on_request(write_rdf):
    path = write_rdf(ONTOLOGY)
    with pytest.raises(ReasonerError, match=r"2 subclass axioms.*no facts.*data\.hierarchy=true"):
        load_dataset(path)
    expected = {"Student http://www.w3.org/2000/01/rdf-schema#subClassOf Person", "Student attends School"}
    assert list_facts(read_table(path, hierarchy=True).frame) == expected
    added = read_table(path, known_entities=["x:ada"])
    assert added.frame.empty and added.constraints.functional == ["x:at"]


def test_literals_become_labels_descriptions_and_attributes(write_rdf):
    table = read_table(
        write_rdf(""":ada :at :lyon ; :motto "Count on" ; foaf:name "Ada" ; rdfs:label "Adèle"@fr ;
            rdfs:comment "Eine Autorin"@de, "A writer"@en-GB ; :age 36 ; :born "1815-07-02+01:00"^^xsd:date ; :ok true .
        :lyon skos:prefLabel "Lyon" ; dc:title "City of Lyon" ; :founded "-0043"^^xsd:gYear ; :age "old"^^xsd:int .
        :ben :name "Ben" ; :height "INF"^^xsd:double, 1.8e0 .""")
    )
    assert table.labels == {"x:ada": "Ada", "x:lyon": "Lyon", "x:ben": "Ben"}
    assert table.attributes.descriptions == {"x:ada": "A writer; Count on; Adèle", "x:lyon": "City of Lyon"}
    assert {name: (each.values, each.is_date) for name, each in table.attributes.numbers.items()} == {
        "x:age": ({"x:ada": 36}, False),
        "x:height": ({"x:ben": 1.8}, False),
        "x:born": ({"x:ada": pytest.approx(1815.5, abs=0.01)}, True),
        "x:founded": ({"x:lyon": -43}, True),
    }
    assert any("set aside 3 literals" in note for note in table.notes)


def test_a_negative_property_assertion_is_a_false_fact(write_rdf):
    table = read_table(
        write_rdf(""":ada :at :lyon . [] a owl:NegativePropertyAssertion ;
            owl:sourceIndividual :ada ; owl:assertionProperty :at ; owl:targetIndividual :oslo .""")
    )
    assert (list_facts(table.frame), list_facts(table.false_frame)) == ({"ada at lyon"}, {"ada at oslo"})


def test_the_reifier_of_an_asserted_statement_does_not_repeat_it(write_rdf):
    table = read_table(
        write_rdf(""":ada :at :lyon {| :source :census ; :weight 0.5 |} . :ben :at :oslo .
            :claim a rdf:Statement ; rdf:subject :ben ; rdf:predicate :at ; rdf:object :oslo .""")
    )
    assert list_facts(table.frame) == {"ada at lyon", "ben at oslo"}
    assert not table.attributes.numbers and table.types.empty


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("turtle.owl", ":zoé :at :lyon ."),
        ("triples.owl", "<x:zoé> <x:at> <x:lyon> .".encode()),
        ("latin.rdf", RDF_XML.format("ISO-8859-1").encode("latin-1")),
        ("wide.owl", RDF_XML.format("UTF-16").encode("utf-16")),
        ("graph.xml", RDF_XML.format("utf-8").encode("utf-8-sig")),
        ("graph.jsonld", JSON_LD.replace('"x:"', '{"@id": "x:", "@prefix": true}').encode()),
        ("graph.json", JSON_LD.replace("ex:", "x:").encode()),
    ],
    ids=lambda value: value if isinstance(value, str) and " " not in value else "",
)
def test_the_syntax_and_the_encoding_are_detected(write_rdf, name, content):
    assert list_facts(read_table(write_rdf(content, name)).frame) == {"zoé at lyon"}


def test_a_relative_prefix_gives_names_without_the_path(write_rdf):
    table = read_table(write_rdf(b"@prefix : <#> . :ada :at <lyon> ."))
    assert (list_facts(table.frame), table.prefixes[""]) == ({"#ada #at lyon"}, "#")


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.owl", '<?xml version="1.0"?>\n<Ontology xmlns="http://www.w3.org/2002/07/owl#"/>', "OWL/XML.*Save it as"),
        ("a.owl", "Prefix(:=<x:>)\nOntology()", "functional syntax"),
        ("a.owl", "Prefix: : <x:>\nOntology: <x:o>", "Manchester"),
        ("a.rdf", RDF_XML.format("no-such-encoding"), "cannot be decoded"),
        ("a.jsonld", '{"@context": ["context.jsonld"], "@id": "x:a"}', '"context.jsonld" is remote'),
        ("a.jsonld", '{"x:r": {"@context": {"@import": "other.jsonld"}}}', '"other.jsonld" is remote'),
        ("a.jsonld", '{"x:r":' * 5000 + "1" + "}" * 5000, "nested deeper than the limit of 1,000"),
        ("a.jsonld", json.dumps({"@context": {f"t{n}": f"t{n + 1}:a" for n in range(99)}}), "chain longer"),
        ("a.jsonld", '{"@id": ', "not valid JSON-LD"),
        ("a.ttl", "", "no facts"),
    ],
    ids=range(10),
)
def test_an_unreadable_document_is_rejected_with_its_cause(write_rdf, name, content, message):
    with pytest.raises(ReasonerError, match=message):
        read_table(write_rdf(content.encode(), name))


def test_a_cyclic_list_in_an_axiom_terminates(write_rdf):
    table = read_table(write_rdf(":a :r :b . :C owl:unionOf _:cell . _:cell rdf:first :D ; rdf:rest _:cell ."))
    assert table.constraints.superclasses == {"x:D": ["x:C"]}


def test_several_files_have_common_iris_and_distinct_blank_nodes(write_rdf, tmp_path):
    paths = [write_rdf("_:b0 :at :lyon .", name) for name in ("a.ttl", "b.ttl")] + [write_rdf(ONTOLOGY, "c.owl")]
    (tmp_path / "README.md").write_text("About the files")
    for source in tmp_path, paths, list(map(str, paths * 2)):
        dataset = load_dataset(source, valid=0, test=0)
        assert (len(dataset.train), len(dataset.entities), dataset.constraints.functional) == (2, 3, ["x:at"])
    with pytest.raises(ReasonerError, match=r"README\.md is not an RDF file"):
        load_dataset([*paths, tmp_path / "README.md"])


def test_queries_take_prefixed_names(write_rdf):
    path = write_rdf("@prefix ex: <http://example.org/> . ex:ada :at ex:lyon .")
    vocabulary = GraphVocabulary(load_dataset(path, valid=0, test=0))
    expected = ["http://example.org/ada", "x:at", "http://example.org/lyon"]
    assert vocabulary.decode_triples(vocabulary.encode_triple("ex:ada", ":at", "<http://example.org/lyon>")) == [
        expected
    ]
    added = vocabulary.resolve_labels(pd.DataFrame({"head": ["ex:ada"], "relation": [":at"], "tail": ["ex:oslo"]}))
    assert added.iloc[0].tolist() == [*expected[:2], "http://example.org/oslo"]
    with pytest.raises(ReasonerError, match=r'Did you mean "http://example\.org/lyon"'):
        vocabulary.entities.get_id("ex:lyyon")


def test_a_saved_name_is_found_by_its_normalized_spelling():
    saved, normalized = ["Zoe\u0301", "a\u00a0b"], ["Zo\u00e9", "a b"]
    vocabulary = GraphVocabulary(replace(load_dataset([("a", "r", "b")], valid=0, test=0), entities=saved))
    assert list(map(vocabulary.entities.get_id, saved + normalized)) == [0, 1, 0, 1]
    added = pd.DataFrame({"head": normalized[:1], "relation": ["r"], "tail": normalized[1:]})
    assert vocabulary.resolve_labels(added).iloc[0].tolist() == [saved[0], "r", saved[1]]
