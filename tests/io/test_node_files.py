"""Node files give labels, types, descriptions, numbers and dates, in the layouts that other tools export."""

import json

import pytest

from reasoner.errors import ReasonerError
from reasoner.graph.attributes import NumericAttribute
from reasoner.io.nodes import read_added_nodes, read_nodes

RECORDS = [
    {"id": 1, "name": "Ada", "type": ["Person", "Boss"], "definition": "A poet", "born": "1815-01-01", "height": 1.65},
    {"id": 2, "name": "本", "type": "Person", "definition": None, "born": "1900", "height": None},
]
PROPERTIES = [{name: value for name, value in record.items() if name not in ("id", "type")} for record in RECORDS]
LAYOUTS = {
    "plain.csv": "height,born,comment,kind,name,id\n1.65,1815-01-01,A poet,Person;Boss,Ada,1\n,1900,,Person,本,2",
    "european.csv": "id;name;type;text;born;height\n1;Ada;Person|Boss;A poet;1.1.1815;1,65\n2;本;Person;;1900;n/a",
    "kgx.tsv": "id\tcategory\tname\tdescription\tborn\theight\n"
    "1\tPerson|Boss\tAda\tA poet\t1815\t1.65\n2\tPerson\t本\t\t1900",
    "neptune.csv": "~id,~label,name:String,text:String,born:Date(single),height:Double,room:String\n"
    "1,Person;Boss,Ada,A poet,1815-01-01T00:00:00Z,1.65,12\n2,Person,本,,1900-01-01,,13",
    "neo4j.csv": "personId:ID(Person),name,type,text,born:int,height:float,rank:IGNORE,:LABEL\n"
    "1,Ada,x,A poet,1815,1.65,4,Person;Boss\n2,本,y,,1900,,5,Person",
    "apoc.csv": "_id,_labels,name,text,born,height\n1,:Person:Boss,Ada,A poet,1815,1.65\n2,:Person,本,,1900,",
    "gephi.csv": "Id,Label,timeset,category,text,born,height,pageranks,modularity_class,X,Y\n"
    '1,Ada,,"[Person, Boss]",A poet,1815,1.65,0.4,0,3.5,1\n2,本,,Person,,1900,,0.6,1,2.5,7',
    "array.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"nodes": RECORDS, "links": []}),
    "keyed.json": json.dumps(
        {record["id"]: record | {"id": None, "name": {"en": record["name"]}} for record in RECORDS}
    ),
    "lines.jsonl": "\n\n".join(map(json.dumps, RECORDS)),
    "apoc.json": "\n".join(
        json.dumps({"type": item_type, "id": record["id"], "labels": record["type"], "properties": properties})
        for item_type in ("relationship", "node")
        for record, properties in zip(RECORDS, PROPERTIES if item_type == "node" else [{"name": "x"}] * 2, strict=True)
    ),
}


@pytest.fixture
def write_file(tmp_path):
    def write_text(text, name="nodes.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write_text


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_layout_gives_the_same_nodes(write_file, name):
    path = write_file(LAYOUTS[name], name)
    for nodes in read_nodes(path, ["2", "1"]), read_added_nodes(path, ["other"], [], {}):
        assert (nodes.labels, nodes.attributes.descriptions) == ({"1": "Ada", "2": "本"}, {"1": "A poet"})
        assert sorted(nodes.types.to_numpy().tolist()) == [["1", "Boss"], ["1", "Person"], ["2", "Person"]]
        numbers = {name: (each.values, each.is_date) for name, each in nodes.attributes.numbers.items()}
        assert numbers == {"born": ({"1": 1815, "2": 1900}, True), "height": ({"1": 1.65}, False)}


def test_a_gremlin_label_is_a_type(write_file):
    nodes = read_nodes(write_file("~id,~label,code\na,airport,AAA\nb,airport,BBB"), ["a", "b"])
    assert (nodes.labels, set(nodes.types["type"])) == ({"a": "AAA", "b": "BBB"}, {"airport"})


def test_ids_that_repeat_between_id_spaces_stay_apart(write_file):
    entities = ["Person:1", "Movie:1"]
    people = write_file("id:ID(Person),name\n1,Ada\n2,Ben", "people.csv")
    movies = write_file("id:ID(Movie),title\n1,Up", "movies.csv")
    both = write_file("node_type,id,name\nPerson,1,Ada\nPerson,2,Ben\nMovie,1,Up")
    for nodes in (
        read_nodes([people, movies], entities),
        read_nodes(both, entities),
        read_added_nodes(both, entities, [], {}),
    ):
        assert nodes.labels == {"Person:1": "Ada", "Person:2": "Ben", "Movie:1": "Up"}


def test_codes_and_categories_are_neither_numbers_nor_labels(write_file):
    rows = [",person,zip,phone,country,height", "0,a,90210,5551234,FR,170", "1,b,10001,5559876,FR,180"]
    nodes = read_nodes(write_file("\n".join(rows)), ["a", "b"])
    assert (nodes.labels, list(nodes.attributes.numbers)) == ({}, ["height"])
    assert "did not use 3 columns (zip, phone, country)" in " ".join(nodes.notes)


def test_row_numbers_are_not_the_ids(write_file):
    assert read_nodes(write_file(",id,name\n0,1,Ada\n1,0,Ben"), ["0", "1"]).labels == {"1": "Ada", "0": "Ben"}


def test_an_overfull_row_and_an_ambiguous_number_are_reported(write_file):
    nodes = read_nodes(write_file('id,text,size\na,one,"1,234"\nb,two, 3,4\nc,three,5'), ["a", "b", "c"])
    assert nodes.attributes.numbers["size"].values == {"a": 1234, "c": 5}
    assert "1 overfull row (line 3)" in " ".join(nodes.notes)
    assert 'column "size": Read "1,234" as 1234' in " ".join(nodes.notes)


@pytest.mark.parametrize("text", ["Ada Lovelace\nAlan Turing", "name\nAda Lovelace\nAlan Turing"])
def test_added_nodes_may_be_a_list_of_names(write_file, text):
    assert read_added_nodes(write_file(text), ["a"], [], {}).ids == ["Ada Lovelace", "Alan Turing"]


@pytest.mark.parametrize("header", ["head,relation,tail", "subject,predicate,object"])
def test_a_file_of_facts_is_refused_as_added_nodes(write_file, header):
    with pytest.raises(ReasonerError, match="has facts, not nodes"):
        read_added_nodes(write_file(f"{header}\nZed,works in,Lyon"), ["Lyon"], [], {})


def test_added_nodes_follow_the_id_column_and_the_attributes_of_training(write_file):
    trained = read_nodes(write_file("id,name,Start\n1,Ada,1990-01-01"), ["Ada"])
    nodes = read_added_nodes(
        write_file("id,name,start\n2,Ben,2001"), ["Ada"], trained.id_columns, trained.attributes.numbers
    )
    assert nodes.ids == ["Ben"]
    assert vars(nodes.attributes.numbers["Start"]) == vars(NumericAttribute({"Ben": 2001}, is_date=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[{"id": "a"},\n{"id": }]', "line 2: invalid JSON"),
        ('[{"id": "a"}, 3]', "record 2: not a JSON object"),
        ('[{"id": "a", "name": "\\ud800"}]', "not valid Unicode"),
        ('[{"id": "a", "x": ' + '{"x": ' * 5000 + "1" + "}" * 5001 + "]", "nested too deeply"),
        (json.dumps([{f"field{index}": "a"} for index in range(5000)]), "records times distinct fields"),
        ("[]", "no column holds"),
        ("", "no column holds"),
    ],
    ids=range(7),
)
def test_invalid_json_is_refused_with_its_location(write_file, text, message):
    with pytest.raises(ReasonerError, match=f"nodes.json.*{message}"):
        read_nodes(write_file(text, "nodes.json"), ["a"])
