"""Every sample in `inputs` gives the facts, entity count, types or error that its `expected.json` states."""

import json
import re
from pathlib import Path

import pytest

from reasoner.config.values import split_list
from reasoner.errors import ReasonerError
from reasoner.graph.intervals import UNBOUNDED
from reasoner.graph.loading import load_dataset

INPUT_DIRECTORY = Path(__file__).parent / "inputs"
CASES = {
    str((path.parent / name).relative_to(INPUT_DIRECTORY)): case
    for path in sorted(INPUT_DIRECTORY.rglob("expected.json"))
    for name, case in json.loads(path.read_text(encoding="utf-8")).items()
}


def list_facts(dataset):
    """Return the facts, with blank nodes numbered in order of occurrence."""
    blank_nodes, triples = {}, dataset.get_triples()

    def format_name(name):
        if name.startswith("_:"):
            return blank_nodes.setdefault(name, f"_:b{len(blank_nodes) + 1}")
        return name

    entities, relations = list(map(format_name, dataset.entities)), list(map(format_name, dataset.relations))
    facts = [[entities[head], relations[relation], entities[tail]] for head, relation, tail, *_ in triples.to_array()]
    for fact, interval in zip(facts, [] if triples.interval is None else triples.interval.tolist(), strict=False):
        fact += [None if year in UNBOUNDED else year for year in interval]
    return facts


@pytest.mark.parametrize("name", CASES)
def test_sample_gives_its_expected_result(name, monkeypatch):
    case, path = CASES[name], INPUT_DIRECTORY / name
    monkeypatch.chdir(path.parent)
    options = dict(option.removeprefix("data.").split("=") for option in case.get("options", []))
    options |= {"valid": 0, "test": 0} | ({"columns": split_list(options["columns"])} if "columns" in options else {})
    if expected_words := case.get("error_names"):
        with pytest.raises(ReasonerError, match=re.escape(path.name)) as error:
            load_dataset(path, **options)
        assert all(word in str(error.value).replace(path.name, "") for word in expected_words)
        return
    dataset = load_dataset(path, **options)
    if "entities" in case:
        assert len(dataset.entities) == case["entities"]
    else:
        assert sorted(list_facts(dataset), key=str) == sorted(case["facts"], key=str)
    if "types" in case:
        assert dataset.types.names == case["types"]
