"""Decides which type sets cannot be instances of a class, from the declared class axioms and the typed entities."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
from scipy import sparse

from reasoner.graph.constraints import Constraints
from reasoner.graph.dataset import EntityTypes

# A type acts as an undeclared subclass of a relation's domain if this many of its instances have the relation, at no
# less than this fraction of the rate among the domain's own instances.
MIN_SUBCLASS_SUPPORT, MIN_SUBCLASS_RATE_RATIO = 5, 0.5


def find_reachable[Node](successors: Mapping[Node, Iterable[Node]], start: Iterable[Node]) -> set[Node]:
    """Return `start` and every node that it reaches. `successors` may have cycles."""
    reached = set(start)
    stack = list(reached)
    while stack:
        unvisited = set(successors.get(stack.pop(), ())) - reached
        reached |= unvisited
        stack += unvisited
    return reached


class ClassHierarchy:
    """Each mask has a row for each type set. Type set 0 is untyped, and is in none."""

    def __init__(self, constraints: Constraints, types: EntityTypes, type_set_ids: np.ndarray) -> None:
        self._superclasses, self._types, self._type_set_ids = constraints.superclasses, types, type_set_ids
        self._subclasses: dict[str, list[str]] = defaultdict(list)
        for name, superclasses in constraints.superclasses.items():
            for superclass in superclasses:
                self._subclasses[superclass].append(name)
        self._disjoint_groups: dict[str, list[list[str]]] = defaultdict(list)
        for group in constraints.disjoint_types:
            for name in group:
                self._disjoint_groups[name].append(group)
        rows, columns = np.nonzero(types.type_sets >= 0)
        self._membership = sparse.csr_array(  # (type_set_count, type_count)
            (np.ones(len(rows), np.int64), (rows, types.type_sets[rows, columns])),
            (len(types.type_sets), len(types.names)),
        )
        self._entity_counts = np.bincount(type_set_ids, minlength=len(types.type_sets))

    def get_type_names(self, type_set_id: int) -> list[str]:
        return [self._types.names[type_id] for type_id in self._types.type_sets[type_set_id] if type_id >= 0]

    def find_instances(self, class_names: Iterable[str]) -> np.ndarray:
        """Return (type_set_count,): whether a type set has one of these classes, or a subclass."""
        return self._membership @ self._mask_types(find_reachable(self._subclasses, class_names)) > 0

    def find_disjoint(self, class_name: str) -> np.ndarray:
        """Return (type_set_count,): whether a type set is declared to be disjoint with the class."""
        return self.find_instances(
            other
            for superclass in find_reachable(self._superclasses, [class_name])
            for group in self._disjoint_groups.get(superclass, ())
            for other in group
            if other != superclass
        )

    def find_unrelated(self, class_name: str, subjects: np.ndarray) -> np.ndarray:
        """Return (type_set_count,): whether a type set has a type that nothing suggests to overlap the class.

        Types are open-world, so a missing type proves nothing. A type overlaps the class if they share a subclass or
        an instance. `subjects` are the distinct entities that known triples require to have the class; a type that is
        common among them is an undeclared subclass. If no entity has the class, the data is typed in another
        vocabulary, and no type set is unrelated.
        """
        is_instance = self.find_instances([class_name])
        instance_counts = self._entity_counts * is_instance
        if not instance_counts.any():
            return np.zeros_like(is_instance)
        subject_counts = np.bincount(self._type_set_ids[subjects], minlength=len(is_instance))
        instance_rate = subject_counts[is_instance].sum() / instance_counts.sum()
        support, totals = (
            (counts * ~is_instance) @ self._membership for counts in (subject_counts, self._entity_counts)
        )
        is_subclass = support >= np.maximum(MIN_SUBCLASS_SUPPORT, MIN_SUBCLASS_RATE_RATIO * instance_rate * totals)
        shared_types = {self._types.names[index] for index in np.flatnonzero(instance_counts @ self._membership)}
        overlapping = find_reachable(self._superclasses, find_reachable(self._subclasses, [class_name]) | shared_types)
        has_unrelated_type = self._membership @ ~self._mask_types(overlapping) > 0
        return has_unrelated_type & ~is_instance & (self._membership @ is_subclass == 0)

    def _mask_types(self, names: set[str]) -> np.ndarray:
        return np.array([name in names for name in self._types.names], bool)
