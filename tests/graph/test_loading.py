"""Loading a data set: id assignment, splitting, types and the summary."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reasoner.errors import ReasonerError
from reasoner.graph.loading import extend_dataset, load_dataset
from reasoner.graph.splitting import split_triples
from reasoner.graph.summary import summarize_dataset
from reasoner.graph.triples import Triples
from reasoner.io.facts import FactTable, read_facts

RING = "".join(f"e{i}\tr{offset}\te{(i + offset) % 20}\n" for i in range(20) for offset in (1, 2, 3))


def write_directory(directory, **files):
    directory.mkdir(exist_ok=True)
    for stem, text in files.items():
        (directory / f"{stem}.txt").write_text(text)
    return directory


def decode_triples(dataset, facts):
    return [
        (dataset.entities[head], dataset.relations[relation], dataset.entities[tail]) for head, relation, tail in facts
    ]


def get_type_names(dataset, entity):
    types = dataset.types
    type_set = types.type_sets[types.type_set_ids[dataset.entities.index(entity)]]
    return {types.names[type_id] for type_id in type_set if type_id >= 0}


def test_kinship_is_bundled():
    dataset = load_dataset("kinship")
    assert [
        len(part) for part in (dataset.entities, dataset.relations, dataset.train, dataset.valid, dataset.test)
    ] == [
        104,
        25,
        8544,
        1068,
        1074,
    ]


def test_the_example_contains_a_path_that_implies_a_missing_fact():
    dataset = load_dataset("example")
    facts = set(decode_triples(dataset, dataset.full_graph.triples.to_array()))
    assert {("Ada Moreau", "works in", "Silk House"), ("Silk House", "based in", "Lyon")} <= facts
    assert not any(fact[:2] == ("Ada Moreau", "lives in") for fact in facts)
    assert dataset.types.type_set_ids.all()


@pytest.mark.parametrize(
    ("source", "suggestion"), [("kinshp", "kinship"), ("NELL-995", "nell995"), ("{}/trian.txt", "train.txt")]
)
def test_an_unknown_source_gets_its_near_match(tmp_path, source, suggestion):
    with pytest.raises(ReasonerError, match=f'Did you mean "{suggestion}"'):
        load_dataset(source.format(write_directory(tmp_path, train=RING)))


def test_replacing_the_test_file_changes_no_training_id_or_type_set(tmp_path):
    types = "e0\ta\ne1\ta\ne1\tb\nnew\ta\nnew\tc\n"
    first = load_dataset(write_directory(tmp_path / "1", train=RING, test="e5\tr1\te0\n", types=types))
    second = load_dataset(write_directory(tmp_path / "2", train=RING, test="new\tr0\te7\n", types=types))
    assert (second.entities, second.relations) == ([*first.entities, "new"], [*first.relations, "r0"])
    assert len(first.valid) == 6
    assert np.array_equal(first.train, second.train) and np.array_equal(first.valid, second.valid)
    assert np.array_equal(first.types.type_sets, second.types.type_sets) and np.array_equal(
        first.types.type_set_ids, second.types.type_set_ids[:-1]
    )
    assert [get_type_names(second, name) for name in ("e1", "new", "e2")] == [{"a", "b"}, {"a"}, set()]


def test_the_summary_counts_leaked_facts_and_unseen_entities(tmp_path):
    dataset = load_dataset(write_directory(tmp_path, train=RING, valid="e0\tr1\te9\n", test="e0\tr1\te1\nx\tr1\ty\n"))
    summary = "\n".join(summarize_dataset(dataset))
    assert len(dataset.test) == 2
    assert "Also in training: 1 test fact," in summary
    assert "Only in the test split: 2 entities, in 1 fact," in summary


TRIPLE_STRATEGY = st.tuples(st.integers(0, 15), st.integers(0, 3), st.integers(0, 15))


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(st.lists(TRIPLE_STRATEGY, min_size=1, max_size=80, unique=True), st.integers(0, 9))
def test_splits_partition_the_triples_and_training_keeps_every_name(rows, seed):
    facts = np.array(rows)
    parts = [part.to_array() for part in split_triples(Triples.from_array(facts), 0.2, 0.3, seed)]
    assert sorted(map(tuple, np.concatenate(parts).tolist())) == sorted(rows)
    assert set(parts[0][:, ::2].flat) == set(facts[:, ::2].flat) and set(parts[0][:, 1]) == set(facts[:, 1])


def test_the_seed_determines_the_split():
    first, repeated, other = (load_dataset("example", seed=seed).test for seed in (1, 1, 2))
    assert np.array_equal(first, repeated) and not np.array_equal(first, other)


def test_a_chain_gives_full_held_out_splits_up_to_the_cap():
    for length, held_out_count in ((1000, 100), (250_000, 20_000)):
        chain = np.stack([np.arange(length), np.zeros(length, int), np.arange(length) + 1], axis=1)
        assert [len(part) for part in split_triples(Triples.from_array(chain), 0.1, 0.1, 0)] == [
            length - 2 * held_out_count,
            held_out_count,
            held_out_count,
        ]


def test_a_star_has_nothing_to_hold_out_and_the_summary_reports_it():
    dataset = load_dataset([(f"leaf{i}", "joins", "hub") for i in range(50)])
    assert (len(dataset.train), dataset.valid.shape, dataset.test.shape) == (50, (0, 3), (0, 3))
    assert any("Too few facts" in line for line in summarize_dataset(dataset))


@pytest.mark.parametrize(("valid", "test"), [(0.5, 0.5), (-0.1, 0.1), (10, 10), ("a", 0.1)])
def test_invalid_fractions_are_rejected(valid, test):
    with pytest.raises(ReasonerError, match=f"data.valid={valid} and data.test={test}: each must be a fraction"):
        load_dataset("example", valid=valid, test=test)


def test_types_of_no_entity_are_rejected():
    with pytest.raises(ReasonerError, match="names no entity"):
        load_dataset([("a", "r", "b")], types=[("person", "a")])


def test_added_facts_extend_the_names_and_change_no_id():
    dataset = load_dataset("example")
    added = [("Newcomer", "lives in", "Lyon"), ("Ada Moreau", "mentors", "Newcomer")]
    table = FactTable(read_facts(added).frame, pd.DataFrame({"entity": ["Newcomer", "Lyon"], "type": "person"}))
    extended, facts = extend_dataset(dataset, table)
    assert decode_triples(extended, facts.to_array()) == added
    assert (extended.entities, extended.relations) == ([*dataset.entities, "Newcomer"], [*dataset.relations, "mentors"])
    assert np.array_equal(extended.train, dataset.train)
    assert (get_type_names(extended, "Newcomer"), get_type_names(extended, "Lyon")) == ({"person"}, {"city"})


def build_dated_facts(pair_ranges, year_count):
    rows = [
        (f"buyer{index}", relation, f"seller{index}", 2000 + year)
        for relation, indices in pair_ranges.items()
        for index in indices
        for year in range(year_count)
    ]
    return pd.DataFrame(rows, columns=["head", "relation", "tail", "year"])


def test_repeated_intervals_do_not_make_relations_redundant():
    dataset = load_dataset(build_dated_facts({"buys from": range(20), "sues": range(17, 37)}, year_count=10))
    assert len(dataset.redundant_relations) == 0
    assert (len(dataset.valid), len(dataset.test)) == (40, 40)


def test_redundant_relations_count_each_dated_triple_once():
    dataset = load_dataset(build_dated_facts({"buys from": range(20), "pays": range(20)}, year_count=3))
    np.testing.assert_array_equal(dataset.redundant_relations.to_array(), [[0, 1, 0, 20]])


@pytest.mark.parametrize(
    ("relation_count", "target", "suggestion"),
    [
        (2, "zzz", r"Choose from: relation0, relation1\."),
        (40, "zzz", r"`reasoner inspect` lists them\."),
        (40, "relatoin37", r'Did you mean "relation37"\?'),
    ],
)
def test_unknown_target_lists_the_relations_only_if_they_are_few(relation_count, target, suggestion):
    facts = [("a", f"relation{index}", "b") for index in range(relation_count)]
    with pytest.raises(ReasonerError, match=f'no relation "{target}". {suggestion}$'):
        load_dataset(facts, columns="hrt", target=[target])
