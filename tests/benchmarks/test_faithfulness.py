import numpy as np
import torch

from benchmarks.faithfulness import Case, batch_disjoint_cases, measure_decreases
from benchmarks.planted_rules import find_redundant_relations
from reasoner.evaluation.adapters import FunctionScorer
from reasoner.graph.csr import Graph
from reasoner.graph.triples import Triples

EDGES = [(0, 0, target) for target in range(1, 5)]


def test_decreases_come_from_removing_triples_from_the_graph():
    graph = Graph.from_triples(Triples.from_array(EDGES), 5, 1)
    scorer = FunctionScorer(lambda graph, facts: torch.as_tensor(graph.degree[facts[:, 0]]))
    cases = [Case(np.array([0, 0, 0]), [set(EDGES[:2]), set(EDGES[1:3])], [{EDGES[3]}])]
    assert measure_decreases(scorer, graph, cases, None).tolist() == [[3, 1]]
    assert measure_decreases(scorer, graph, cases, 1).tolist() == [[2, 1]]


def test_cases_with_overlapping_evidence_are_in_separate_batches():
    cases = [Case(np.zeros(3), [{EDGES[index]}], []) for index in (0, 0, 1, 2)]
    assert batch_disjoint_cases(cases, 2) == [[0, 2], [1, 3]]


def test_rules_with_inverse_bodies_are_redundant():
    rules = {"a": [("p", True), ("q", False)], "b": [("q", True), ("p", False)], "c": [("p", False), ("q", False)]}
    assert find_redundant_relations(rules) == ["a", "b"]
