"""Converts between the names that users write and ids."""

from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
lazy from rapidfuzz import fuzz, process

from reasoner.errors import MIN_SIMILARITY, ReasonerError
from reasoner.formatting import format_list
from reasoner.graph.dataset import Dataset
from reasoner.graph.triples import Triples
from reasoner.io.columns import ROLES
from reasoner.io.dates import build_interval_columns
from reasoner.io.names import normalize_name
from reasoner.io.prefixes import expand_prefixed_name

QUERY_PLACEHOLDER_ID = -1  # the id of the component that a query asks for
MAX_SUGGESTED_ERRORS = 20  # in one file: each suggestion scans all names
MAX_SUGGESTIONS, SIMILARITY_MARGIN = 3, 3
SAMPLE_ROW_COUNT = 1000


class _IdIndex(dict[str, int]):
    """Ids by text. Indexing and `in` also accept a prefixed name, and a text that is not normalized."""

    def __init__(self, ids: Mapping[str, int], prefixes: Mapping[str, str]) -> None:
        super().__init__(ids)
        self.prefixes = prefixes

    def __missing__(self, text: str) -> int:
        for alternative in normalize_name(text), expand_prefixed_name(text, self.prefixes):
            if (index := self.get(alternative)) is not None:
                return index
        raise KeyError(text)

    def __contains__(self, text: object) -> bool:
        try:
            self[str(text)]
        except KeyError:
            return False
        return True


class Vocabulary:
    """The names and labels of the entities, or of the relations. Those of `removed_ids` cannot be looked up."""

    def __init__(
        self,
        item_type: str,
        names: list[str],
        labels: Mapping[str, str] | None = None,
        removed_ids: Collection[int] = (),
        prefixes: Mapping[str, str] | None = None,
    ) -> None:
        self.item_type, self.label_by_name, self.prefixes = item_type, labels or {}, prefixes or {}
        self.names = np.array(names, object)
        self.ids = {name: index for index, name in enumerate(names)}
        for index in removed_ids:
            del self.ids[names[index]]

    @cached_property
    def labels(self) -> np.ndarray:
        """The display text by id: the label, or else the name."""
        return np.array([self.label_by_name.get(name, name) for name in self.names], object)

    @cached_property
    def id_by_name_or_label(self) -> dict[str, int]:
        """The id of each name, and of each unambiguous label. A name takes precedence over a label."""
        present = {label: [name for name in names if name in self.ids] for label, names in self._names_by_label.items()}
        ids = {label: self.ids[names[0]] for label, names in present.items() if len(names) == 1} | self.ids
        # Tables are normalized when they are read, but IRIs and the names of a format-1 run are not.
        aliases = {normalize_name(text): index for text, index in ids.items() if not text.isascii()}
        return _IdIndex(aliases | ids, self.prefixes)

    @property
    def has_aliases(self) -> bool:
        """Whether an item may be written in another way than by its name."""
        return bool(self.label_by_name or self.prefixes) or len(self.id_by_name_or_label) > len(self.ids)

    def get_id(self, name: object) -> int:
        # Under an ASCII locale, non-ASCII command-line arguments arrive as escaped bytes.
        text = str(name).encode(errors="surrogateescape").decode(errors="replace").strip()
        if text not in self.id_by_name_or_label:
            raise ReasonerError(self.format_unknown_error(text))
        return self.id_by_name_or_label[text]

    def count_known(self, names: Iterable[str]) -> int:
        return sum(name in self.id_by_name_or_label for name in names)

    def resolve_name(self, text: str) -> str:
        """Return the name that `text` stands for: itself, or that of a label or of a prefixed name. It may be new."""
        if text in self.ids or text in self.label_by_name:
            return text
        if text in self.id_by_name_or_label:
            return self.names[self.id_by_name_or_label[text]]
        if text not in self._names_by_label:
            return expand_prefixed_name(text, self.prefixes) if self.prefixes else text
        if len(names := self._names_by_label[text]) > 1:
            raise ReasonerError(self._format_ambiguity_error(text, names))
        return names[0]

    def format_unknown_error(self, name: str, with_suggestions: bool = True) -> str:
        if names := [each for each in self._names_by_label.get(name, []) if each in self.ids]:
            return self._format_ambiguity_error(name, names)
        message = f'No {self.item_type} "{name}".'
        if not with_suggestions:
            return message
        if similar := self._find_similar_names(expand_prefixed_name(name, self.prefixes)):
            return f"{message} Did you mean {' or '.join(map(_quote_name, similar))}?"
        examples = format_list(map(_quote_name, self.ids), 30 if self.item_type == "relation" else 3)
        return f"{message} The graph has {examples}"

    def _format_ambiguity_error(self, label: str, names: list[str]) -> str:
        return f'"{label}" is the label of more than one {self.item_type}: {format_list(names, 20)}. Give its id.'

    def _find_similar_names(self, name: str) -> list[str]:
        """Return the names that contain `name`, ignoring case, or else the closest by edit distance."""
        text, choices = _normalize_name(name), self._name_by_normalized_text
        similar = sorted((other for other in choices if text in other), key=len) if len(text) > 2 else []
        if not similar:
            matches = process.extract(
                text, list(choices), scorer=fuzz.ratio, limit=MAX_SUGGESTIONS, score_cutoff=MIN_SIMILARITY
            )
            similar = [other for other, similarity, _ in matches if similarity > matches[0][1] - SIMILARITY_MARGIN]
        return [choices[other] for other in similar[:MAX_SUGGESTIONS]]

    @cached_property
    def _name_by_normalized_text(self) -> dict[str, str]:
        labels = (self.label_by_name[name] for name in self.ids if name in self.label_by_name)
        return {_normalize_name(name): name for name in (*labels, *self.ids)}

    @cached_property
    def _names_by_label(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name, label in self.label_by_name.items():
            names.setdefault(label, []).append(name)
        return names


class GraphVocabulary:
    def __init__(self, dataset: Dataset, removed_entities: Collection[int] = ()) -> None:
        self.entities = Vocabulary(
            "entity", dataset.entities, dataset.labels.entities, removed_entities, dataset.prefixes
        )
        self.relations = Vocabulary("relation", dataset.relations, dataset.labels.relations, (), dataset.prefixes)
        self.has_labels = bool(dataset.labels.entities or dataset.labels.relations)
        self.by_role = dict(zip(ROLES, (self.entities, self.relations, self.entities), strict=True))
        self._targets = dataset.targets

    def encode_triple(self, *names: object) -> Triples:
        """Return one triple for a head, a relation and a tail, with `QUERY_PLACEHOLDER_ID` for None."""
        pairs = zip(self.by_role.values(), names, strict=True)
        triple = Triples.from_array(
            [[QUERY_PLACEHOLDER_ID if name is None else each.get_id(name) for each, name in pairs]]
        )
        self.require_target_relations(triple.relation)
        return triple

    def require_target_relations(self, relations: np.ndarray | list[int]) -> None:
        if self._targets and not np.isin(relations, self._targets).all():
            raise ReasonerError(self._format_target_error())

    def encode_rows(self, rows: pd.DataFrame, allow_placeholders: bool) -> tuple[Triples, np.ndarray]:
        """Return the triples of `read_rows`, and each row's error (n,), which is empty for a usable row."""
        errors, cells = rows["problem"].to_numpy(object, copy=True), rows[ROLES].to_numpy(object)
        is_placeholder = (cells == "?") & allow_placeholders
        if allow_placeholders:
            errors[(is_placeholder.sum(axis=1) != 1) & (errors == "")] = "A query needs ? in exactly one column."
        ids = np.full(cells.shape, QUERY_PLACEHOLDER_ID)
        messages: dict[tuple[str, str], str] = {}
        for column, vocabulary in enumerate(self.by_role.values()):
            for row in np.flatnonzero(~is_placeholder[:, column] & (errors == "")):
                if (name := cells[row, column]) in vocabulary.id_by_name_or_label:
                    ids[row, column] = vocabulary.id_by_name_or_label[name]
                    continue
                if (key := (vocabulary.item_type, name)) not in messages:
                    messages[key] = vocabulary.format_unknown_error(name, len(messages) < MAX_SUGGESTED_ERRORS)
                errors[row] = messages[key]
        triples = Triples.from_array(ids)
        if self._targets:
            errors[~np.isin(triples.relation, self._targets) & (errors == "")] = self._format_target_error()
        return triples, errors

    def resolve_labels(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Return a frame of facts with each label replaced by its name."""
        columns = {role: frame[role].map(each.resolve_name) for role, each in self.by_role.items() if each.has_aliases}
        return frame.assign(**columns)

    def compute_known_fraction(self, rows: pd.DataFrame) -> float:
        """Return the fraction of the cells in the first rows that are known names for their column."""
        sample = rows[:SAMPLE_ROW_COUNT]
        return sum(each.count_known(sample[role]) for role, each in self.by_role.items()) / max(3 * len(sample), 1)

    def decode_columns(self, triples: Triples) -> dict[str, Any]:
        """Return the columns `head`, `relation` and `tail`, and `start` and `end` if the triples have intervals."""
        columns = {role: each.names[getattr(triples, role)] for role, each in self.by_role.items()}
        return columns if triples.interval is None else columns | build_interval_columns(triples.interval)

    def decode_all_columns(self, triples: Triples) -> dict[str, Any]:
        """Return `decode_columns` and, if the run has labels, `head_label`, `relation_label` and `tail_label`."""
        roles = self.by_role.items() if self.has_labels else []
        return self.decode_columns(triples) | {
            f"{role}_label": each.labels[getattr(triples, role)] for role, each in roles
        }

    def decode_triples(self, triples: Triples, use_labels: bool = False) -> list[list[str]]:
        columns = [
            (each.labels if use_labels else each.names)[getattr(triples, role)] for role, each in self.by_role.items()
        ]
        return np.stack(columns, axis=1).tolist()

    def format_directed_relation(self, directed_relation: int, use_label: bool = False) -> str:
        """Return the relation's name or label, marked if the direction is the inverse."""
        name = (self.relations.labels if use_label else self.relations.names)[directed_relation >> 1]
        return f"{name}⁻¹" if directed_relation & 1 else name

    def _format_target_error(self) -> str:
        targets = format_list(map(_quote_name, self.relations.labels[self._targets]), 20)
        return f"This run answers only for its target, {targets}. For another relation, train with that as target=."


def _normalize_name(name: str) -> str:
    return name.casefold().replace("_", " ")


def _quote_name(name: str) -> str:
    return f'"{name}"'
