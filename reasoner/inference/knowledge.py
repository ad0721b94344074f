"""The triples that a run answers from: those that it was given, with any that were added or substituted since."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from reasoner.formatting import format_count, format_list
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset
from reasoner.graph.loading import add_nodes, extend_dataset
from reasoner.graph.triples import Triples
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.io.facts import FactTable
from reasoner.io.nodes import read_added_nodes
from reasoner.io.sources import Source
from reasoner.runtime.notes import InfoNote


@dataclass(frozen=True, eq=False)
class KnowledgeBase:
    dataset: Dataset  # its names and types; its splits stay those of training
    triples: Triples
    removed_entities: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # no longer in any triple
    added_entities: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # by `add_nodes`; never removed

    @cached_property
    def graph(self) -> Graph:
        type_set_ids = self.dataset.types.type_set_ids.copy()
        type_set_ids[self.removed_entities] = 0  # or they would count as members of their type that lack every triple
        counts = len(self.dataset.entities), len(self.dataset.relations)
        return Graph.from_triples(self.triples, *counts, type_set_ids, self.dataset.entity_attributes)

    @cached_property
    def vocabulary(self) -> GraphVocabulary:
        return GraphVocabulary(self.dataset, self.removed_entities)

    def add_table(self, table: FactTable, replaces: bool) -> tuple[KnowledgeBase, list[str]]:
        """Return the knowledge base with the table's triples added, or with only those if `replaces`, and notes."""
        dataset, triples = extend_dataset(self.dataset, table)
        candidates = np.arange(self.graph.n_entities) if replaces else self.removed_entities
        removed = np.setdiff1d(candidates, np.concatenate([triples.head, triples.tail, self.added_entities]))
        triples = triples if replaces else Triples.concatenate([self.triples, triples])
        result = KnowledgeBase(dataset, triples, removed, self.added_entities)
        old, new = self.graph, result.graph
        kept_count = int(new.contains(old.triples).sum())
        entities = format_count(new.n_entities - old.n_entities, "new entity", "new entities")
        change = f"Added {format_count(new.triple_count - kept_count, 'new fact')}, {entities}."
        if replaces:
            change += f" Removed {format_count(old.triple_count - kept_count, 'fact')}."
        notes = [*table.notes, *dataset.notes[len(self.dataset.notes) :], InfoNote(change)]
        if new_relations := dataset.relations[old.n_relations :]:
            notes.append(f"The model can neither use nor predict a new relation: {', '.join(new_relations)}.")
        return result, notes

    def add_nodes(self, source: Source) -> tuple[KnowledgeBase, list[str]]:
        """Return the knowledge base with the entities of a node file, which need no triple, and notes.

        A known entity gets the file's label and attributes, and keeps its types.
        """
        old = self.dataset
        nodes = read_added_nodes(source, old.entities, old.node_id_columns, old.attributes.numbers)
        dataset = add_nodes(old, nodes)
        ids = pd.Index(dataset.entities).get_indexer(pd.Index(nodes.ids))
        removed, added = np.setdiff1d(self.removed_entities, ids), np.union1d(self.added_entities, ids)
        new_count = len(dataset.entities) - len(old.entities)
        change = f"Added {format_count(new_count, 'new entity', 'new entities')}"
        if known_count := len(ids) - new_count:
            change += f", and updated {format_count(known_count, 'known entity', 'known entities')}"
        notes = [*nodes.notes, InfoNote(f"{change}.")]
        if unknown_types := sorted(set(nodes.types["type"]) - set(old.types.names)):
            notes.append(f"The model cannot use a new type: {format_list(unknown_types)}.")
        return KnowledgeBase(dataset, self.triples, removed, added), notes
