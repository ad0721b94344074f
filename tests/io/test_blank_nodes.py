"""RDF blank nodes have stable names that are distinct between files."""

import shutil
from pathlib import Path

import pytest

from reasoner import Reasoner
from reasoner.graph.loading import load_dataset

TURTLE = """@prefix : <x:> .
:ada :address [ :city :lyon ; :street [ :name "Rue _:b0" ] ] ; :owns [], [] ; :likes (:tea :rice) .
_:b0 :knows :ada .
:ben :says <<( _:b0 :knows [] )>> .
<< :ada :knows :ben >> :source :census .
"""


def read_entities(path, text):
    path.write_text(text)
    return set(load_dataset(path, valid=0, test=0).entities)


def test_names_survive_moving_and_extending_the_file(tmp_path):
    entities = read_entities(tmp_path / "first.ttl", TURTLE)
    assert sum(name.startswith("_:") and " " not in name for name in entities) == 8
    extended = f"<x:dan> <x:address> [ <x:city> <x:oslo> ] .\n{TURTLE}:cy :address [ :city :lyon ] ."
    assert entities < read_entities(tmp_path / "second.ttl", extended)


def test_adding_a_file_again_adds_nothing(tmp_path):
    model = Reasoner.load(shutil.copytree(Path(__file__).parents[1] / "runs/format1/complex", tmp_path / "run"))
    (path := tmp_path / "facts.ttl").write_text(TURTLE)
    initial_count = model.graph.triple_count
    fact_count = model.add_facts(path).graph.triple_count
    assert fact_count > initial_count
    assert model.add_facts(path).graph.triple_count == fact_count


@pytest.mark.parametrize(
    "template",
    [
        "_:b0 <x:livesIn> <x:{}> .",
        '_:b0 <x:livesIn> <x:lyon> .\n_:b0 <x:name> "{}" .',
        "_:b0 <x:knows> _:b1 .\n_:b1 <x:livesIn> <x:{}> .",
    ],
)
def test_equal_labels_of_different_files_stay_distinct(tmp_path, template):
    first, second = (read_entities(tmp_path / "facts.nt", template.format(value)) for value in ("rome", "oslo"))
    assert any(name.startswith("_:") for name in first)
    assert first & second <= {"x:lyon"}
