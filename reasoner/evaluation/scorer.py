"""The interfaces through which evaluation and inference use a model.

Every call receives the graph to reason over, which may contain entities and relations that training never saw. Scores
are finite float32 tensors, and higher means more likely.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from reasoner.graph.csr import Graph
from reasoner.graph.triples import Columns, QueryBatch, Triples, combine_with_relations
from reasoner.nn.top_k import find_top_k
from reasoner.runtime.cores import limit_torch_threads

DEFAULT_SCORES_PER_CALL, MAX_SCORES_PER_CALL = 30_000_000, 1 << 27
MIN_QUERIES_PER_CALL = 192  # with fewer, threads would be idle


class Scorer(Protocol):
    """The plug-in interface, on int64 arrays. `PluginScorer` adapts it to `TripleScorer`."""

    def score_facts(self, graph: Graph, facts: np.ndarray) -> Tensor:
        """Return (n,) for an array (n, 3) of head, relation and tail. A known triple must not be its own evidence."""

    def score_entities(self, graph: Graph, queries: np.ndarray) -> Tensor:
        """Return (n, graph.n_entities) for an array (n, 2) of source and directed relation."""

    def score_relations(self, graph: Graph, pairs: np.ndarray) -> Tensor:
        """Return (n, graph.n_relations) for an array (n, 2) of head and tail."""


@dataclass(frozen=True, eq=False)
class Path:
    """One walk from a triple's head to its tail. The fields are named as in the documented output."""

    edges: np.ndarray  # (length, 3) source, directed relation and target
    weight: float  # the model's attention; a triple's weights sum to 1
    right: int | None = None  # the support of its rule, if the model counts it
    cases: int | None = None  # the body support
    anchored: bool = False  # whether the rule has two constants: the first hop's target, and the tail
    hops: tuple[float, ...] = ()  # the weight at each attention hop; `weight` is their mean
    effect: float | None = None  # its contribution to the score, if `measure_evidence` measured it


@dataclass(frozen=True)
class Observation:
    """Evidence from a feature source that a person can check, such as "the description of A mentions B"."""

    source: str  # its key in `Evidence.parts`
    segments: tuple[str | int, ...]  # joined to a sentence; an integer is an entity id, displayed by its label


@dataclass(frozen=True, eq=False)
class Evidence:
    paths: list[Path]  # in descending order of weight
    parts: dict[str, float] = field(default_factory=dict)  # the contribution of each source of evidence to the score
    score: float | None = None  # the triple's score, if it was computed with the evidence
    observations: list[Observation] = field(default_factory=list)  # in descending order of their source's part
    links: list[Path] = field(default_factory=list)  # edges from head to tail that the model reads, but not as paths


class Rule(NamedTuple):
    head: int  # a directed relation
    body: list[int]
    support: int
    body_support: int


class TopTargets(NamedTuple):
    query_index: np.ndarray  # (n,) ascending
    entity: np.ndarray  # (n,) best first within a query
    score: Tensor  # (n,)


class TripleScorer(nn.Module):
    """The base class of the part of a model that scores. A run saves its `state_dict()` and its `mined` arrays."""

    system_class: str  # the dotted path of the `ScorerSystem` that trains it
    uses_graph = False  # whether scores depend on the triples of the graph that is passed in
    uses_time = False  # whether it reads intervals, and implements `score_time_bins`
    provides_paths = False  # whether it implements `explain_triples`
    supports_new_entities = False  # whether its scores use the triples of an entity that training never saw
    protocol_note = ""  # what a reader of its metrics should know

    def __init__(self) -> None:
        super().__init__()
        limit_torch_threads()
        self.mined: dict[str, np.ndarray] = {}  # state that is counted and not learned, such as rules

    @property
    def device(self) -> torch.device:
        return next((parameter.device for parameter in self.parameters()), torch.device("cpu"))

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.as_tensor(array, device=self.device)

    def drop_unused_intervals[Rows: Columns](self, rows: Rows) -> Rows:
        return rows if self.uses_time else rows.with_interval(None)

    def set_training_triples(self, triples: Triples) -> None:
        """From now on, also mask a known one of these from the scorer's fitted state, if the scorer can."""

    def split_by_masking(self, graph: Graph, triples: Triples) -> Iterator[tuple[TripleScorer, np.ndarray]]:
        """Yield the scorers that `score_triples` uses, each with the indices of its triples.

        A triple and the other answers of its query are comparable only under the same scorer.
        """
        yield self, np.arange(len(triples))

    def widen_candidate_lists(self, count: int) -> TripleScorer:
        """Return a scorer that reranks at least `count` candidates of an entity query, if this one has such a list."""
        return self

    def score_triples(self, graph: Graph, triples: Triples) -> Tensor:
        """Return (n,). A triple that the graph contains is masked while it is scored."""
        raise NotImplementedError

    def score_targets(self, graph: Graph, queries: QueryBatch) -> Tensor:
        """Return (n, graph.n_entities), fastest for queries sorted by directed relation.

        Known answers are not masked, so their scores are unspecified: `score_triples` gives those.
        """
        raise NotImplementedError

    def score_pair_relations(self, graph: Graph, head: np.ndarray, tail: np.ndarray) -> Tensor:
        """Return (n, graph.n_relations) for n pairs. The scores of known relations are unspecified."""
        return self.score_triples(graph, combine_with_relations(head, tail, graph.n_relations)).view(len(head), -1)

    def score_time_bins(self, graph: Graph, triples: Triples) -> Tensor:
        """Return (n, bin_count): the unnormalised log probability that each triple holds in each time bin."""
        raise NotImplementedError

    def find_top_targets(self, graph: Graph, queries: QueryBatch, k: int) -> TopTargets:
        """Return up to `k` best answers of each query, excluding known answers."""
        scores = self.score_targets(graph, queries)
        scores[graph.get_answers(queries)] = -torch.inf
        row, entity = find_top_k(scores, k)
        return TopTargets(row, entity, scores[row, entity])

    def explain_triples(self, graph: Graph, triples: Triples) -> list[Evidence]:
        """Return the evidence for each triple's `score_triples`."""
        raise NotImplementedError

    def measure_evidence(self, graph: Graph, triples: Triples) -> list[Evidence]:
        """As `explain_triples`, with the effects, links and observations if the scorer has them. It may be slower."""
        return self.explain_triples(graph, triples)

    def get_embeddings(self) -> dict[str, Tensor]:
        """Return the vectors that `export` writes, under "entities" and "relations", one row for each trained id."""
        return {}

    def get_rules(self) -> list[Rule]:
        """Return the rules that `export` writes."""
        return []


def compute_queries_per_call(graph: Graph) -> int:
    """Return the batch size for `score_targets`, which allocates a score for each query and entity."""
    score_count = min(max(MIN_QUERIES_PER_CALL * graph.n_entities, DEFAULT_SCORES_PER_CALL), MAX_SCORES_PER_CALL)
    return max(score_count // graph.n_entities, 1)
