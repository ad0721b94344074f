"""The variants in which tools export an edge table, and the options that errors advise."""

import re
import shlex

import pytest

from reasoner.config.values import split_list
from reasoner.errors import ReasonerError
from reasoner.graph.intervals import OPEN_END, UNBOUNDED
from reasoner.graph.loading import load_dataset
from reasoner.inference.inputs import InputReader
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.io.fact_tables import read_tables
from reasoner.io.facts import read_facts
from reasoner.io.read_options import ReadOptions
from reasoner.io.sources import read_cell_table

FACTS = [[f"p{index % 7}", ("likes", "owns")[index % 2], f"f{index % 9}"] for index in range(24)]
TYPED_HEADER = "head_type,head,relation,tail_type,tail\n"


@pytest.fixture
def write_file(tmp_path):
    def write_text(text, name="facts.csv"):
        (tmp_path / name).write_text(text, encoding="utf-8")
        return tmp_path / name

    return write_text


def format_rows(header, template, facts=FACTS):
    rows = (template.format(h=head, r=relation, t=tail, i=index) for index, (head, relation, tail) in enumerate(facts))
    return "\n".join([header, *rows]).lstrip("\n")


def list_rows(frame):
    return frame.to_numpy().tolist()


@pytest.mark.parametrize(
    ("header", "template"),
    [
        ("Source,Target,Type,Kind,Id,Label,Weight", "{h},{t},Undirected,{r},{i},,1"),
        ("Source,Target,Type,Label\np0,f0,Directed.,likes", "{h},{t},Directed,{r}"),
        ("Source,Target,Type,Weight", "{h},{t},{r},1"),
        ("subject,edge_label,object,relation,category", "{h},{r},{t},RO:1,biolink:Association"),
        ("source,subject_id,predicate_id,predicate_label,object_id,target", "wiki,{h},{r},x{r},{t},web"),
        ("subject,relation,target,from,to", "{h},{r},{t},,"),
        ("relationship_id,source_id,target_id,type", "{i},{h},{t},{r}"),
        ("type,a:START_ID(N){id-type:string},b:END_ID(N),kind:TYPE", "x,{h},{t},{r}"),
        (":ID,:START_ID,:END_ID,:TYPE,source,target", "{i},{h},{t},{r},x,y"),
        ("label:String,~id,~from,~to,~label", "x,{i},{h},{t},{r}"),
        ("p.name,type(r),r.since,m.title", '"""{h}""","""{r}""",null,"""{t}"""'),
        ("id(a),a.name,labels(a),type(rel),id(b),b.name,labels(b)", "{h},x,[P],{r},{t},y,[F]"),
        ("n,r,m", "{h},[:{r} {{since: {i}}}],{t}"),
        ("?person\t?link\t?film", '<{h}>\t<{r}>\t"{t}"@en'),
        ("person,personLabel,how,howLabel,film,filmLabel", "{h},x,{r},y,{t},z"),
        ("relation,display_relation,x_index,x_id,x_name,y_index,y_id,y_name", "{r},x,{h},1,a,{t},1,b"),
        ("node1\tlabel\tnode2\tnode1;label\tlabel;label\tnode2;label\tsource", "{h}\t{r}\t{t}\ta\tb\tc\tCN"),
        ("PARTICIPANT_A\tINTERACTION_TYPE\tPARTICIPANT_B\tPATHWAY_NAMES", "{h}\t{r}\t{t}\tx"),
        ("#curie_map:\n" + "#  a: b, c, d\n" * 300 + "subject_id\tpredicate_id\tobject_id", "{h}\t{r}\t{t}"),
        (",0,1,2", "{i},{h},{r},{t}"),
        ('"V1" "V2" "V3"', '"{i}" "{h}" "{r}" "{t}"'),
        ("column_1,column_2,column_3", "{h},{r},{t}"),
        ("Person,Association,Film", "{h},{r},{t}"),
    ],
    ids=lambda text: text[-40:],
)
def test_export_gives_its_facts(write_file, header, template):
    assert list_rows(read_facts(write_file(format_rows(header, template))).frame) == FACTS


@pytest.mark.parametrize("first_fact", [["Zed", "type", "robot"], ["source", "likes", "target"], ["0", "1", "2"]])
def test_first_fact_that_resembles_a_header_is_kept(write_file, first_fact):
    facts = [first_fact, *([["3", "1", "4"]] if first_fact[0].isdecimal() else FACTS)]
    assert list_rows(read_facts(write_file(format_rows("", "{h},{r},{t}", facts))).frame) == facts


def test_notes_name_the_columns_used(write_file):
    table = read_facts(write_file(format_rows("Source,Target,Type,Label", "{h},{t},Directed,{r}")))
    assert table.notes[1].endswith("head = Source, relation = Label, tail = Target.")
    assert read_facts(FACTS).notes[1] == "list: head = column 1, relation = column 2, tail = column 3."


def test_labels_and_types_beside_ids_are_read(write_file):
    header = "head_id,head_name,head_category,relation_id,relation_name,tail_id,tail_name,tail_category\n"
    dataset = load_dataset(write_file(header + "0,Ada,A|B,0,likes,1,,C\n2,Ben,A,0,likes,1,,C\n"), valid=0, test=0)
    assert (dataset.labels.entities, dataset.labels.relations) == ({"0": "Ada", "2": "Ben"}, {"0": "likes"})
    assert dataset.types.names == ["A", "B", "C"]


def test_apoc_node_rows_give_labels_and_types(write_file):
    table = read_facts(write_file("_id,_labels,name,_start,_end,_type\n0,:A:B,Ada,,,\n1,:C,Up,,,\n,,,0,1,likes\n"))
    assert (table.labels, list_rows(table.types)) == ({"0": "Ada", "1": "Up"}, [["0", "A"], ["0", "B"], ["1", "C"]])
    assert not any("set aside" in note for note in table.notes)


@pytest.mark.parametrize(
    ("header", "true_value", "false_value"),
    [
        ("subject,predicate,object,negated", "", "TRUE"),
        (":START_ID,:TYPE,:END_ID,negated:boolean", "false", "true"),
        ("subject_id,predicate_id,object_id,predicate_modifier", "", "Not"),
        ("head,relation,tail,label", "1.0", "-1.0"),
        ("", "1", "0"),
        ("", "True", "False"),
    ],
)
def test_false_rows_are_kept_apart(write_file, header, true_value, false_value):
    text = format_rows(header, "{h},{r},{t}," + true_value) + f"\np0,owns,f0,{false_value}\np0,likes,f0,{false_value}"
    table = read_facts(write_file(text))
    assert (list_rows(table.frame), list_rows(table.false_frame)) == (FACTS, [["p0", "owns", "f0"]])


@pytest.mark.parametrize(("header", "last_cell"), [("", "{i}"), ("", "0"), ("head,relation,tail,sign", "-1")])
def test_other_numbers_do_not_negate_a_row(write_file, header, last_cell):
    assert list_rows(read_facts(write_file(format_rows(header, "{h},{r},{t}," + last_cell))).frame) == FACTS


def test_column_of_values_does_not_stand_in_for_a_missing_head(write_file):
    with pytest.raises(ReasonerError, match="relation column appears to contain entities"):
        read_facts(write_file(format_rows("predicate,object,negated", "{r},{t},False")))


def test_unknown_truth_value_is_rejected_with_its_line(write_file):
    with pytest.raises(ReasonerError, match=r'line 3: expected true or false in the column "negated", got "maybe"'):
        read_facts(write_file("subject,predicate,object,negated\na,r,b,\na,r,c,maybe\n"))


def test_equal_words_of_two_types_are_one_entity(write_file):
    assert list_rows(read_facts(write_file(TYPED_HEADER + "City,Paris,in,Region,Paris")).frame) == [
        ["Paris", "in", "Paris"]
    ]


def test_ids_that_overlap_only_across_splits_stay_apart(write_file, tmp_path):
    write_file(TYPED_HEADER + "Person,1,likes,Film,2", "train.csv")
    write_file(TYPED_HEADER + "Person,2,likes,Film,3", "test.csv")
    assert load_dataset(tmp_path, valid=0).entities == ["Person:1", "Film:2", "Person:2", "Film:3"]


def test_later_files_get_the_id_prefixes_of_the_run(write_file):
    vocabulary = GraphVocabulary(load_dataset(write_file(TYPED_HEADER + "Person,1,likes,Film,1"), valid=0, test=0))
    reader, path = InputReader({"source": "kinship"}), write_file(TYPED_HEADER + "Person,1,likes,Film,2")
    assert list_rows(reader.read_facts(vocabulary, path).frame) == [["Person:1", "likes", "Film:2"]]
    assert reader.read_rows(vocabulary, path)["head"].tolist() == ["Person:1"]


def test_directory_of_edge_and_node_files_is_one_graph(write_file, tmp_path):
    write_file(":START_ID(Person),:END_ID(Film),:TYPE\n1,2,likes", "likes.csv")
    write_file(":START_ID(Film),:END_ID(City),:TYPE\n2,1,set in", "settings.csv")
    write_file("id:ID(Person),name,:LABEL\n1,Ada,Person", "people.csv")
    table = read_tables(tmp_path, ReadOptions())["train"]
    assert list_rows(table.frame) == [["Person:1", "likes", "Film:2"], ["Film:2", "set in", "City:1"]]
    assert table.labels == {"Person:1": "Ada"}


def test_false_rows_of_ids_are_decoded(write_file, tmp_path):
    for name, text in {"entity_ids": "0\ta\n1\tb", "relation_ids": "0\tr", "train": "0\t0\t1\t1\n1\t0\t0\t-1"}.items():
        write_file(text, f"{name}.del")
    table = read_tables(tmp_path, ReadOptions())["train"]
    assert (list_rows(table.frame), list_rows(table.false_frame)) == ([["a", "r", "b"]], [["b", "r", "a"]])


def test_sif_without_tabs_is_split_at_spaces(write_file):
    assert list_rows(read_facts(write_file("a,1 pp b,2 c\nd\n", "g.sif")).frame) == [
        ["a,1", "pp", "b,2"],
        ["a,1", "pp", "c"],
    ]


@pytest.mark.parametrize("header", ["", "head,relation,tail"])
def test_dates_on_some_rows_are_read_and_shifted_rows_are_not(write_file, header):
    extra_rows = "\na,met,b,1998,2004\na,met,c,2001\nLee, Cy,likes,1990\na,likes,High Street, 5"
    rows = list_rows(read_facts(write_file(format_rows(header, "{h},{r},{t}") + extra_rows)).frame)
    undated = [[*fact, *UNBOUNDED] for fact in FACTS]
    assert rows == [*undated, ["a", "met", "b", 1998, 2004], ["a", "met", "c", 2001, OPEN_END]]


def test_since_and_until_of_one_fact_form_one_interval(write_file):
    text = 'a\tr\tb\t<occursUntil>\t"2004-##-##"\na\tr\tb\t<occursSince>\t"1998-##-##"\na\tr\tc\n'
    assert list_rows(read_facts(write_file(text)).frame) == [["a", "r", "b", 1998, 2004], ["a", "r", "c", *UNBOUNDED]]


@pytest.mark.parametrize(("entity_prefix", "relation_prefix"), [("e", "r"), ("", "")])
def test_graph_with_more_relations_than_entities_is_read(entity_prefix, relation_prefix):
    facts = [
        [f"{entity_prefix}{n % 7}", f"{relation_prefix}{n % 60}", f"{entity_prefix}{n // 7 % 7}"] for n in range(100)
    ]
    assert list_rows(read_facts(facts).frame) == facts


def test_names_are_normalized_and_their_spelling_can_be_restored():
    row = ["Zoe\u0301", "works\u202ffor", "Ac\u200bme"]
    table = read_cell_table([row])
    assert (table.get_row(0), table.restore_spelling().get_row(0)) == (["Zo\xe9", "works for", "Acme"], row)


@pytest.mark.parametrize(
    ("text", "advice_index", "expected"),
    [
        (format_rows("", "{h},{t},{r}"), 0, FACTS),
        (format_rows("Person,Film,Association", "{h},{t},{r}"), 0, FACTS),
        (format_rows("Who is it,What,How (so)", "{h},{t},{r}"), 2, FACTS),
        (format_rows("Who is it,How (so),What", "{h},{r},{t}"), 0, FACTS),
        (format_rows(",Who,What,Association", "{i},{h},{t},{r}"), 0, FACTS),
        (format_rows("source,target,how", "{h},{t},{r}"), 0, FACTS),
        (format_rows("Source,Target,Type,Label", "{h},{t},Directed,"), 0, [[h, "Directed", t] for h, _, t in FACTS]),
        (format_rows("head,relation,tail", "{h},{r},{t},wiki"), 0, FACTS),
        (format_rows("tail,head,relation", "{t},{h},{r}") + "\n,p0,likes" * 30, 0, FACTS),
        (format_rows("", "{h},{r},{t},1") + "\na,owns,b,0", 0, [*FACTS, ["a", "owns", "b"]]),
    ],
    ids=lambda value: value[:24] if isinstance(value, str) else "",
)
def test_advised_columns_load_the_file(write_file, text, advice_index, expected):
    path = write_file(text)
    try:
        message = " ".join(read_facts(path).notes)
    except ReasonerError as error:
        message = str(error)
    (option,) = shlex.split(re.findall(r"'?data\.columns=\[.*?\]'?", message)[advice_index])
    assert list_rows(read_facts(path, split_list(option.partition("=")[2])).frame) == expected


@pytest.mark.parametrize("shifted_row", ["", "\n9,C2,High Street, 5,Brill"])
def test_advised_key_loads_the_file(write_file, shifted_row):
    path = write_file(
        "Order No,customer,street,city" + shifted_row + "".join(f"\n{n},C1,Long Road,Avonby" for n in range(8))
    )
    with pytest.raises(ReasonerError, match="name its key column") as error:
        read_facts(path)
    key = re.search(r"'data\.key=(.*?)'", str(error.value))[1]
    assert set(read_tables(path, ReadOptions(key=key))["train"].frame["relation"]) == {"customer", "street", "city"}
