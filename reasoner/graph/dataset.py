"""A data set in integer ids, with the names that they stand for."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from reasoner.graph.attributes import AttributeTable, EntityAttributes
from reasoner.graph.constraints import Constraints
from reasoner.graph.csr import Graph
from reasoner.graph.redundancy import RedundantRelations
from reasoner.graph.triples import Columns, Triples

SPLITS = "train", "valid", "test", "withheld"


@dataclass(frozen=True, eq=False)
class EntityTypes:
    """A *type set* is a combination of types that some training entity has. Type set 0 is empty."""

    names: list[str]
    type_sets: np.ndarray  # (type_set_count, max_types_per_entity) indices into `names`, padded with -1
    type_set_ids: np.ndarray  # (entity_count,) each entity's row of `type_sets`
    pattern: str | None = None  # a regular expression whose first group is the type in an entity's name
    unused_type_set_ids: dict[str, int] = field(default_factory=dict)  # by name, for entities that are in no triple yet

    @classmethod
    def create_untyped(cls, entity_count: int) -> EntityTypes:
        return cls([], np.full((1, 1), -1), np.zeros(entity_count, np.int32))

    def compute_compatibility_mask(self, graph: Graph, members: np.ndarray) -> np.ndarray:
        """Return (entity_count,): whether each entity of `graph` is untyped, or shares a type with one of `members`."""
        types = self.type_sets[np.unique(graph.type_set_ids[members])]
        return np.isin(self.type_sets, types[types >= 0]).any(axis=1)[graph.type_set_ids] | (graph.type_set_ids == 0)


@dataclass(frozen=True, eq=False)
class DisplayLabels:
    """Display labels by name. A name without a label is displayed as it is."""

    entities: dict[str, str] = field(default_factory=dict)
    relations: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class SheetCopy:
    """The columns of a record sheet that were read, as JSON rows with the header first. A run stores them for `fill`.

    With any other `suffix`, `content` is the whole source file.
    """

    suffix: str
    content: bytes
    source_hash: str | None = None  # `compute_source_hash` at training time
    mode: int | None = None  # `get_copy_mode` of the source, for the files that store the data set


@dataclass(frozen=True, eq=False)
class LabelledTriples(Columns):
    triples: Triples
    is_true: np.ndarray  # (n,) bool


@dataclass(frozen=True, eq=False)
class Dataset:
    """Each split is an int64 array (n, 3) of head, relation and tail. `get_triples` adds their intervals.

    Entities and relations are numbered in the order train, valid, test, so no id depends on a later split.
    """

    entities: list[str]
    relations: list[str]
    types: EntityTypes
    train: np.ndarray
    valid: np.ndarray  # may be empty
    test: np.ndarray  # may be empty
    tasks: LabelledTriples | None = None  # the pairs of the `tasks` protocol
    regions: np.ndarray | None = None  # (region_count,) the candidate entities of the `regions` protocol
    inductive: Dataset | None = None  # a test graph of new entities, with the same relation ids and type sets
    notes: list[str] = field(default_factory=list)  # what was read and what was skipped, one line each
    labels: DisplayLabels = field(default_factory=DisplayLabels)
    # The relations to train and report on; empty means all. `valid` and `test` then contain only their triples.
    targets: list[int] = field(default_factory=list)
    # Held-out triples of relations other than the targets. They are never evaluated.
    withheld: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    # The pairs of relations whose triples the split held out together.
    redundant_relations: RedundantRelations = field(default_factory=lambda: RedundantRelations.from_array([]))
    sheet: SheetCopy | None = None
    intervals: dict[str, np.ndarray] = field(default_factory=dict)  # (n, 2) by split, if any triple is dated
    time_bins: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))  # from the training triples
    attributes: AttributeTable = field(default_factory=AttributeTable)
    constraints: Constraints = field(default_factory=Constraints)
    false_triples: dict[str, np.ndarray] = field(default_factory=dict)  # (n, 3) by split: those stated to be false
    prefixes: dict[str, str] = field(default_factory=dict)  # namespace IRI by RDF prefix
    node_id_columns: list[str] = field(default_factory=list)  # as in `NodeTable`, for reading added nodes

    @cached_property
    def entity_attributes(self) -> EntityAttributes:
        return EntityAttributes(self.entities, self.labels.entities, self.attributes)

    def get_triples(self, *splits: str) -> Triples:
        """Return the triples of these splits, or of all."""
        parts = [Triples.from_array(getattr(self, name), self.intervals.get(name)) for name in splits or SPLITS]
        return parts[0] if len(parts) == 1 else Triples.concatenate(parts)

    def replace_splits(self, **splits: Triples) -> Dataset:
        arrays: dict[str, Any] = {name: triples.to_array() for name, triples in splits.items()}
        intervals = {name: triples.interval for name, triples in splits.items() if triples.interval is not None}
        return replace(self, intervals=self.intervals | intervals, **arrays)

    @cached_property
    def trained_entity_count(self) -> int:
        return int(self.train[:, ::2].max()) + 1

    @cached_property
    def trained_relation_count(self) -> int:
        return int(self.train[:, 1].max()) + 1

    @property
    def trained_relations(self) -> list[int]:
        """The relations that a model answers queries about."""
        return self.targets or list(range(self.trained_relation_count))

    def is_target(self, triples: Triples) -> np.ndarray:
        """Return (n,): whether each triple's relation is a target. Without targets, all are."""
        return np.isin(triples.relation, self.targets) | (not self.targets)

    def is_seen_in_training(self, triples: Triples) -> np.ndarray:
        """Return (n,): whether the training split contains both entities and the relation of each triple."""
        has_seen_entities = np.maximum(triples.head, triples.tail) < self.trained_entity_count
        return has_seen_entities & (triples.relation < self.trained_relation_count)

    def build_graph(self, *parts: Triples) -> Graph:
        """Return the graph of these triples, over all of the data set's entities."""
        triples = parts[0] if len(parts) == 1 else Triples.concatenate(parts)
        counts = len(self.entities), len(self.relations)
        return Graph.from_triples(triples, *counts, self.types.type_set_ids, self.entity_attributes)

    @cached_property
    def train_graph(self) -> Graph:
        return self.build_graph(self.get_triples("train"))

    @cached_property
    def full_graph(self) -> Graph:
        return self.build_graph(self.get_triples())
