"""Checks triples against a data set's declared constraints.

Every axiom is applied to directed relations: a range is the domain of the inverse, and inverse-functional is
functional on the inverse. Symmetric and inverse axioms make directed relations equivalent, so these share their
constraints and their known edges.
"""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property

import numpy as np

from reasoner.formatting import format_list
from reasoner.graph.class_hierarchy import ClassHierarchy, find_reachable
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset
from reasoner.graph.triples import Edges, QueryBatch, Triples

type DirectedName = tuple[str, int]  # a relation's name, and 1 for its inverse. It need not occur in a triple.


class Violation(IntEnum):
    """In order of precedence."""

    NONE = 0
    DOMAIN = 1
    RANGE = 2
    IRREFLEXIVE = 3
    ASYMMETRIC = 4
    FUNCTIONAL = 5
    INVERSE_FUNCTIONAL = 6


class ConstraintChecker:
    """`graph` has the known triples. Intervals are ignored, as the axioms have none."""

    def __init__(self, dataset: Dataset, graph: Graph) -> None:
        self._dataset, self._graph, self._constraints = dataset, graph, dataset.constraints
        self._names = [(name, direction) for name in dataset.relations for direction in (0, 1)]
        self._equivalent_names: dict[DirectedName, list[DirectedName]] = defaultdict(list)
        for first, second in [*self._constraints.inverses, *([name, name] for name in self._constraints.symmetric)]:
            for direction in 0, 1:
                self._equivalent_names[first, direction].append((second, direction ^ 1))
                self._equivalent_names[second, direction].append((first, direction ^ 1))
        self._excluded_type_sets: dict[int, dict[str, np.ndarray]] = {}

    @cached_property
    def is_functional(self) -> np.ndarray:
        """(directed_relation_count,) whether a source has at most one answer."""
        functional = {(name, 0) for name in self._constraints.functional}
        functional |= {(name, 1) for name in self._constraints.inverse_functional}
        return np.array([not functional.isdisjoint(names) for names in self._implied_names], bool)

    @cached_property
    def equivalent_relations(self) -> list[list[int]]:
        """For each directed relation, the others that have the same edges. A symmetric 2r has 2r + 1."""
        ids = {name: index for index, name in enumerate(self._names)}
        return [
            sorted(ids[other] for other in find_reachable(self._equivalent_names, [name]) - {name} if other in ids)
            for name in self._names
        ]

    def find_violations(self, triples: Triples) -> np.ndarray:
        """Return (n,) int8: the first `Violation` of each triple, or 0. No triple conflicts with itself."""
        codes = np.zeros(len(triples), np.int8)
        if self._constraints:
            for relation, rows in _group_by_relation(triples):
                masks = self._check_edges(triples[rows].to_edges(), 2 * relation)
                codes[rows] = np.select(list(masks.values()), list(masks))
        return codes

    def find_entailed(self, triples: Triples) -> np.ndarray:
        """Return (n,): whether another known triple entails each one through a symmetric or inverse axiom."""
        is_entailed = np.zeros(len(triples), bool)
        if self._equivalent_names:
            for relation, rows in _group_by_relation(triples):
                edges = triples[rows].to_edges()
                for other in self.equivalent_relations[2 * relation]:
                    is_same_triple = (edges.source == edges.target) & (other >> 1 == relation)
                    is_entailed[rows] |= self._graph.contains(_replace_relation(edges, other)) & ~is_same_triple
        return is_entailed

    def list_entailed(self) -> Triples:
        """Return the distinct triples that the known ones entail, and that the graph lacks."""
        known = self._graph.triples
        parts = [known[:0]]
        for relation, rows in _group_by_relation(known) if self._equivalent_names else ():
            edges = known[rows].to_edges()
            parts += [_replace_relation(edges, other).to_triples() for other in self.equivalent_relations[2 * relation]]
        entailed = Triples.concatenate(parts)
        return Triples.from_array(np.unique(entailed[~self._graph.contains(entailed)].to_array(), axis=0))

    def describe_violations(self, triples: Triples) -> list[str]:
        """Return a sentence for each triple that states its violation, or "". It formats one row at a time."""
        descriptions = [""] * len(triples)
        codes = self.find_violations(triples)
        for row in np.flatnonzero(codes).tolist():
            descriptions[row] = self._describe_violation(triples[[row]].to_edges(), Violation(codes[row]))
        return descriptions

    def describe_type_conflicts(self) -> list[str]:
        """Return a sentence for each combination of types that some entity has, and that is declared disjoint."""
        if not self._constraints.disjoint_types:
            return []
        hierarchy, types = self._hierarchy, self._dataset.types
        is_conflict = np.zeros(len(types.type_sets), bool)
        for name in types.names:
            is_conflict |= hierarchy.find_instances([name]) & hierarchy.find_disjoint(name)
        type_set_ids = self._graph.type_set_ids
        return [
            f"Disjoint types ({self._format_types(type_set_id)}) are stated for "
            f"{self._format_entities(np.flatnonzero(type_set_ids == type_set_id))}."
            for type_set_id in np.unique(type_set_ids[is_conflict[type_set_ids]])
        ]

    @cached_property
    def _hierarchy(self) -> ClassHierarchy:
        return ClassHierarchy(self._constraints, self._dataset.types, self._graph.type_set_ids)

    @cached_property
    def _implied_names(self) -> list[set[DirectedName]]:
        """For each directed relation, all those that contain its edges. It inherits their constraints."""
        successors = dict(self._equivalent_names)
        for name, superproperties in self._constraints.superproperties.items():
            for direction in 0, 1:
                inherited = [(superproperty, direction) for superproperty in superproperties]
                successors[name, direction] = successors.get((name, direction), []) + inherited
        return [find_reachable(successors, [name]) for name in self._names]

    def _check_edges(self, edges: Edges, directed_relation: int) -> dict[Violation, np.ndarray]:
        """Return a mask for each violation, for forward `edges` that all have `directed_relation`."""
        inverse, names = edges.reverse(), {name for name, _ in self._implied_names[directed_relation]}
        is_asymmetric = not names.isdisjoint(self._constraints.asymmetric)
        is_irreflexive = is_asymmetric or not names.isdisjoint(self._constraints.irreflexive)
        has_reverse = np.zeros(len(edges), bool)
        for other in self._list_equivalents(directed_relation) if is_asymmetric else ():
            has_reverse |= self._graph.contains(_replace_relation(inverse, other))
        return {
            Violation.DOMAIN: self._has_excluded_type(edges.source, directed_relation),
            Violation.RANGE: self._has_excluded_type(edges.target, directed_relation ^ 1),
            Violation.IRREFLEXIVE: (edges.source == edges.target) & is_irreflexive,
            Violation.ASYMMETRIC: has_reverse,
            Violation.FUNCTIONAL: self._has_conflicting_answer(edges, directed_relation),
            Violation.INVERSE_FUNCTIONAL: self._has_conflicting_answer(inverse, directed_relation ^ 1),
        }

    def _list_equivalents(self, directed_relation: int) -> list[int]:
        return [directed_relation, *self.equivalent_relations[directed_relation]]

    def _has_excluded_type(self, sources: np.ndarray, directed_relation: int) -> np.ndarray:
        is_excluded = np.zeros(len(sources), bool)
        for mask in self._get_excluded_type_sets(directed_relation).values():
            is_excluded |= mask[self._graph.type_set_ids[sources]]
        return is_excluded

    def _get_excluded_type_sets(self, directed_relation: int) -> dict[str, np.ndarray]:
        """Return, for each class that the sources must have, the mask (type_set_count,) of those that cannot."""
        if directed_relation not in self._excluded_type_sets:
            declared = self._constraints.domains, self._constraints.ranges
            implied = self._implied_names[directed_relation]
            class_names = sorted({each for name, direction in implied for each in declared[direction].get(name, ())})
            masks = {}
            for name in class_names:
                groups, hierarchy = self._graph.edge_groups, self._hierarchy
                subjects = groups.source[groups.directed_relation == directed_relation]
                masks[name] = hierarchy.find_disjoint(name) | hierarchy.find_unrelated(name, subjects)
            self._excluded_type_sets[directed_relation] = masks
        return self._excluded_type_sets[directed_relation]

    def _has_conflicting_answer(self, edges: Edges, directed_relation: int) -> np.ndarray:
        has_conflict = np.zeros(len(edges), bool)
        for other in self._list_equivalents(directed_relation) if self.is_functional[directed_relation] else ():
            equivalent = _replace_relation(edges, other)
            has_conflict |= self._graph.count_answers(equivalent.to_queries()) > self._graph.contains(equivalent)
        return has_conflict

    def _describe_violation(self, edge: Edges, violation: Violation) -> str:
        name = self._dataset.relations[edge.directed_relation[0] >> 1]
        relation = self._dataset.labels.relations.get(name) or self._abbreviate_iri(name)
        axiom = violation.name.lower().replace("_", "-")
        if violation in (Violation.RANGE, Violation.INVERSE_FUNCTIONAL):
            edge = edge.reverse()
        source, directed_relation = self._format_entities(edge.source), int(edge.directed_relation[0])
        if violation in (Violation.DOMAIN, Violation.RANGE):
            type_set_id = self._graph.type_set_ids[edge.source[0]]
            masks = self._get_excluded_type_sets(directed_relation)
            required = self._get_label(next(name for name, mask in masks.items() if mask[type_set_id]))
            return (
                f"The {axiom} of {relation} is {required}, but {source} has the type {self._format_types(type_set_id)}."
            )
        if violation == Violation.IRREFLEXIVE:
            return f"{relation} is irreflexive, but the head is the tail."
        if violation == Violation.ASYMMETRIC:
            return f"{relation} is asymmetric, but the reverse fact is known."
        relations = np.array(self._list_equivalents(directed_relation))
        answers = self._graph.get_answers(QueryBatch(edge.source.repeat(len(relations)), relations))[1]
        others = self._format_entities(np.setdiff1d(answers, edge.target))
        return f"{relation} is {axiom}, but {source} also has {others}."

    def _get_label(self, name: str) -> str:
        return self._dataset.labels.entities.get(name) or self._abbreviate_iri(name)

    def _abbreviate_iri(self, name: str) -> str:
        """Return the shortest of the name and its prefixed names."""
        prefixes = self._dataset.prefixes.items()
        return min([name, *(f"{key}:{name[len(iri) :]}" for key, iri in prefixes if name.startswith(iri))], key=len)

    def _format_entities(self, ids: np.ndarray) -> str:
        return format_list(self._get_label(self._dataset.entities[entity]) for entity in ids)

    def _format_types(self, type_set_id: int) -> str:
        return format_list(map(self._get_label, self._hierarchy.get_type_names(type_set_id)))


def _group_by_relation(triples: Triples) -> Iterator[tuple[int, np.ndarray]]:
    """Yield each relation with the indices of its rows."""
    order = np.argsort(triples.relation, kind="stable")
    relations, offsets = np.unique(triples.relation[order], return_index=True)
    return zip(relations.tolist(), np.split(order, offsets)[1:], strict=True)


def _replace_relation(edges: Edges, directed_relation: int) -> Edges:
    return Edges(edges.source, np.full(len(edges), directed_relation), edges.target)
