"""Path rules. A rule's *body* is a sequence of directed relations, and its *head* is the one that the body implies.

`body_support` counts the entity pairs that the body connects, and `support` those of them that also have the head.
"""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import NamedTuple

import numpy as np

from reasoner.runtime.kernels import kernel


class RuleTrie(NamedTuple):
    """The kernels' view of rules. Bodies are sorted, so adjacent rules share a prefix and the walks along it."""

    head_offsets: np.ndarray  # (directed_relation_count + 1,) the start of each head's rules
    body: np.ndarray  # (rule_count, max_length) padded with -1
    length: np.ndarray  # (rule_count,)
    prefix_length: np.ndarray  # (rule_count,) hops in common with the previous rule
    support: np.ndarray  # (rule_count,) 0 disables a rule
    body_support: np.ndarray  # (rule_count,)


@kernel
def compute_confidence(support: float, body_support: float) -> float:
    """Return support / body_support, shrunk towards 0.01 by 5 pseudo-observations."""
    return (support + 0.05) / (body_support + 5.0)


def compute_rule_score(support: np.ndarray, body_support: np.ndarray) -> np.ndarray:
    """Return confidence times support, by which rules are selected and listed."""
    return compute_confidence.py_func(support, body_support) * support  # type: ignore[attr-defined]


def build_trie(head_offsets: np.ndarray, body: np.ndarray, support: np.ndarray, body_support: np.ndarray) -> RuleTrie:
    prefix_length = np.zeros(len(body), np.int32)
    prefix_length[1:] = np.cumprod(body[1:] == body[:-1], axis=1).sum(axis=1)
    prefix_length[head_offsets[head_offsets < len(body)]] = 0
    length = (body >= 0).sum(axis=1).astype(np.int32)
    statistics = support.astype(np.float32), body_support.astype(np.float32)
    return RuleTrie(head_offsets, body, length, prefix_length, *statistics)


@dataclass(frozen=True, eq=False)
class Rules:
    head_offsets: np.ndarray  # (directed_relation_count + 1,)
    body: np.ndarray  # (rule_count, max_length) int32
    fold_support: np.ndarray  # (rule_count, FOLD_COUNT) the support, by the fold of the head triple
    body_support: np.ndarray  # (rule_count,) counted from sources that have some answer
    min_rule_score: np.ndarray  # (directed_relation_count,) the score that a rule needed to be selected

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Rules:
        return cls(*(arrays[field.name] for field in fields(cls)))

    def to_arrays(self) -> dict[str, np.ndarray]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def head(self) -> np.ndarray:
        """(rule_count,) the directed relation that each rule implies."""
        return np.repeat(np.arange(len(self.head_offsets) - 1), np.diff(self.head_offsets))

    @cached_property
    def trie(self) -> RuleTrie:
        return build_trie(self.head_offsets, self.body, self.fold_support.sum(axis=1), self.body_support)

    def build_out_of_fold_trie(self, fold: int) -> RuleTrie:
        """Return the trie whose statistics and rule selection exclude the triples of `fold`."""
        in_fold = self.fold_support[:, fold].astype(np.float32)
        support, body_support = self.trie.support - in_fold, self.trie.body_support - in_fold
        is_selected = compute_rule_score(support, body_support) >= self.min_rule_score[self.head]
        return self.trie._replace(support=support * is_selected, body_support=body_support)
