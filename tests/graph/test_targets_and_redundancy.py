import numpy as np
import pytest

from reasoner.errors import ReasonerError
from reasoner.evaluation.adapters import FunctionScorer
from reasoner.evaluation.ranking import compute_entity_metrics
from reasoner.evaluation.split import build_test_split
from reasoner.graph.loading import load_dataset
from reasoner.graph.summary import summarize_dataset
from reasoner.runs.dataset_storage import load_saved_dataset, save_dataset
from reasoner.training.datamodule import GraphDataModule

# The first letter of an entity's name is its type: compound, disease or gene.
PAIRS = [(f"c{head}", f"d{tail}") for head in range(20) for tail in range(10) if (head + tail) % 2]
TRIPLES = [
    *((head, "treats", tail) for head, tail in PAIRS),
    *((tail, "treated by", head) for head, tail in PAIRS[10:]),
    *((head, "cures", tail) for head, tail in PAIRS[:85]),
    *((head, "licensed for", tail) for head, tail in PAIRS[:30]),  # implies "treats", but does not duplicate it
    *((f"c{index}", "like", f"c{index ^ 1}") for index in range(20)),
    *((f"{prefix}{index}", "near", f"g{index}") for prefix, count in (("c", 20), ("d", 10)) for index in range(count)),
]
NODES = [(name, f"The {name}", name[0]) for name in sorted({name for triple in TRIPLES for name in triple[::2]})]


def collect_entity_pairs(dataset, triples, relation_names):
    return {frozenset(triple[::2]) for triple in triples.tolist() if dataset.relations[triple[1]] in relation_names}


def test_the_summary_lists_near_duplicate_inverse_and_symmetric_relations():
    assert {line for line in summarize_dataset(load_dataset(TRIPLES)) if line.startswith("Redundant")} == {
        'Redundant: "treats" and "treated by" are inverses (90 facts in common).',
        'Redundant: "treats" and "cures" are near-duplicates (85 facts in common).',
        'Redundant: "treated by" and "cures" are inverses (75 facts in common).',
        'Redundant: "like" is symmetric (20 facts).',
    }


@pytest.mark.parametrize("target", [[], ["treats"]])
def test_a_held_out_triple_has_no_redundant_copy_in_another_split(target):
    dataset = load_dataset(TRIPLES, target=target, valid=0.2, test=0.2)
    splits = dataset.train, dataset.valid, dataset.test
    for redundant_relations in ("treats", "treated by", "cures"), ("like",):
        train, valid, test = (collect_entity_pairs(dataset, split, redundant_relations) for split in splits)
        assert not train & valid | train & test | valid & test
    assert len(collect_entity_pairs(dataset, dataset.test, ["treats"])) >= 10
    all_triples = dataset.get_triples().to_array()
    assert len(np.unique(all_triples, axis=0)) == len(all_triples) == len(TRIPLES)


def test_excluding_redundant_copies_keeps_the_triple_and_its_other_links():
    data = GraphDataModule(load_dataset(TRIPLES, valid=0, test=0.01), seed=0)
    train = data.train_triples
    triple = train[train.relation == 0][15:16]
    ends = [triple.head, triple.tail]
    links = train[np.isin(train.head, ends) & np.isin(train.tail, ends)]
    assert len(links) == 4
    assert links.relation[data.exclude_redundant_copies(triple).contains(links)].tolist() == [0, 3]


def test_split_fractions_apply_to_the_target_relation_and_targets_are_saved(tmp_path):
    labels = [("treats", "is a treatment for")]
    dataset = load_dataset(TRIPLES, target=["is a treatment for"], relations=labels, exclude=["cures", "treated by"])
    assert dataset.valid[:, 1].tolist() == dataset.test[:, 1].tolist() == [dataset.relations.index("treats")] * 10
    assert len(dataset.train) == len(TRIPLES) - 85 - 90 - 20
    save_dataset(dataset, tmp_path)
    saved = load_saved_dataset(tmp_path)
    assert (saved.targets, saved.labels.relations) == (dataset.targets, dict(labels))


def test_given_held_out_triples_of_other_relations_are_neither_trained_on_nor_evaluated(ring_directory):
    full, restricted = load_dataset(ring_directory), load_dataset(ring_directory, target=["plus2"])
    assert restricted.train.tolist() == full.train.tolist()
    assert restricted.test.tolist() == [triple for triple in full.test.tolist() if full.relations[triple[1]] == "plus2"]
    assert restricted.full_graph.triple_count == 120


def test_a_target_is_ranked_among_entities_of_its_type():
    dataset = load_dataset(TRIPLES, target=["treats"], nodes=NODES)
    constant_scorer = FunctionScorer(lambda graph, triples: np.zeros(len(triples)))
    by_side = compute_entity_metrics(constant_scorer, build_test_split(dataset))["by_side"]
    # A compound treats 5 of 10 diseases, which leaves 5 competitors; a disease has 10. Ties get their mean rank.
    assert (by_side["tail"]["mr"], by_side["head"]["mr"]) == (1 + 5 / 2, 1 + 10 / 2)


@pytest.mark.parametrize(
    "rows",
    [
        NODES,
        [("Nodes",), ("ID", "Name", "Kind"), *NODES],
        [("label", "name", "key"), *(row[::-1] for row in NODES)],
    ],
)
def test_a_node_file_gives_labels_and_types_in_any_layout(rows):
    dataset = load_dataset(TRIPLES, nodes=rows)
    assert dataset.labels.entities == {name: label for name, label, _ in NODES}
    types = dataset.types
    type_names = [types.names[index] for index in types.type_sets[types.type_set_ids, 0]]
    assert type_names == [name[0] for name in dataset.entities]


def test_rdfs_labels_name_entities_and_relations_and_english_is_preferred(tmp_path):
    (tmp_path / "graph.ttl").write_text(
        "@prefix : <x:> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"
        ':a :r :b ; rdfs:label "Londres"@fr, "London"@en-GB . :r rdfs:label "liegt in"@de .'
    )
    labels = load_dataset(tmp_path / "graph.ttl").labels
    assert (labels.entities["x:a"], labels.relations) == ("London", {"x:r": "liegt in"})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": ["treat"]}, 'Did you mean "treats"'),
        ({"exclude": ["cure"]}, 'Did you mean "cures"'),
        ({"target": ["cures"], "exclude": ["cures"]}, "both a target and excluded"),
        ({"exclude": {triple[1] for triple in TRIPLES}}, "leaves no facts"),
        ({"target": ["helps"], "relations": [("treats", "helps"), ("cures", "helps")]}, "treats, cures"),
        ({"nodes": [("nobody", "Nobody")]}, "no column holds"),
    ],
)
def test_an_invalid_name_raises_an_error_with_a_remedy(settings, message):
    with pytest.raises(ReasonerError, match=message):
        load_dataset(TRIPLES, **settings)
