"""Describes a data set in a few lines."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from reasoner.formatting import format_count, format_list
from reasoner.graph.dataset import Dataset
from reasoner.graph.intervals import is_dated
from reasoner.graph.triples import get_intervals
from reasoner.runtime.notes import InfoNote

MAX_LISTED_ATTRIBUTES = 10


def summarize_dataset(dataset: Dataset) -> list[str]:
    """Return what was read, what was skipped and why, and what may bias the metrics, one line each."""
    lines = [f"{_format_sizes(dataset)}."]
    if dataset.targets:
        count = format_count(int(dataset.is_target(dataset.get_triples("train")).sum()), "training fact")
        names = format_list((dataset.relations[relation] for relation in dataset.targets), 20)
        lines.append(f"Target: {names}, with {count}. The other facts are evidence.")
    if len(dataset.withheld):
        lines.append(f"Held out but not evaluated: {format_count(len(dataset.withheld), 'fact')} of other relations.")
    if dataset.types.names:
        typed = format_count(int((dataset.types.type_set_ids > 0).sum()), "entity has", "entities have")
        lines.append(f"{format_count(len(dataset.types.names), 'type')}; {typed} at least one.")
    lines += _describe_attributes(dataset)
    if dataset.intervals:
        dated = format_count(int(is_dated(get_intervals(dataset.get_triples())).sum()), "fact has", "facts have")
        lines.append(f"Time: {dated} a date; the training years form {format_count(len(dataset.time_bins), 'bin')}.")
    lines += _describe_held_out_splits(dataset)
    if unseen_count := len(dataset.relations) - dataset.trained_relation_count:
        lines.append(f"Not in training: {format_count(unseen_count, 'relation')}.")
    if dataset.false_triples:
        counts = (f"{len(dataset.false_triples.get(split, ())):,}" for split in ("train", "valid", "test"))
        lines.append("Known to be false: {} training, {} validation and {} test facts.".format(*counts))
    if (tasks := dataset.tasks) is not None:
        lines.append(f"Tasks: {format_count(len(tasks), 'pair')}, {tasks.is_true.sum():,} of them true.")
    if dataset.inductive is not None:
        lines.append(f"Inductive graph: {_format_sizes(dataset.inductive)}.")
    return [*dataset.notes, *map(InfoNote, lines)]


def _describe_attributes(dataset: Dataset) -> Iterator[str]:
    """Yield lines on the descriptions, numbers and dates, each with the count of the graph's entities that have it."""
    table = dataset.attributes
    entities = set(dataset.entities) if table.descriptions or table.numbers else set()
    if count := len(table.descriptions.keys() & entities):
        yield f"Descriptions: {format_count(count, 'entity has', 'entities have')} one."
    counts = Counter({name: len(attribute.values.keys() & entities) for name, attribute in table.numbers.items()})
    for title, is_date in ("Numbers", False), ("Dates", True):
        items = [
            f"{name} ({count:,})" for name, count in counts.most_common() if table.numbers[name].is_date == is_date
        ]
        if items:
            names = format_list(items, MAX_LISTED_ATTRIBUTES)
            yield f"{title} of entities, {format_count(len(items), 'attribute')}: {names}{'' if '…' in names else '.'}"


def _describe_held_out_splits(dataset: Dataset) -> Iterator[str]:
    """Yield lines on the held-out triples that are also in training, and on entities that training lacks."""
    seen_count = dataset.trained_entity_count
    for split, name, location in (
        ("valid", "validation", "In validation but not in training"),
        ("test", "test", "Only in the test split"),
    ):
        triples = dataset.get_triples(split)
        row, intervals = dataset.train_graph.get_intervals(triples)
        if leaked_count := int((intervals == get_intervals(triples)[row]).all(axis=1).sum()):
            yield f"Also in training: {format_count(leaked_count, name + ' fact')}, kept in the evaluation."
        max_entity = np.maximum(triples.head, triples.tail)
        if (new_count := int(max_entity.max(initial=-1)) + 1 - seen_count) > 0:
            facts = format_count(int((max_entity >= seen_count).sum()), "fact")
            yield f"{location}: {format_count(new_count, 'entity', 'entities')}, in {facts}, kept in the evaluation."
            seen_count += new_count


def _format_sizes(dataset: Dataset) -> str:
    entities = format_count(len(dataset.entities), "entity", "entities")
    return (
        f"{entities}, {format_count(len(dataset.relations), 'relation')}; "
        f"{len(dataset.train):,} training, {len(dataset.valid):,} validation and {len(dataset.test):,} test facts"
    )
