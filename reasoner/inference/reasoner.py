"""`Reasoner`, the Python API of a trained run. It validates arguments, and delegates to the modules beside it."""

import os
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from reasoner.errors import ReasonerError
from reasoner.formatting import format_count
from reasoner.graph.csr import Graph
from reasoner.graph.dataset import Dataset
from reasoner.inference.arguments import validate_arguments
from reasoner.inference.calibration.storage import SavedCalibration
from reasoner.inference.candidates import DEFAULT_MAX_QUERIES
from reasoner.inference.completion import CompletionScope
from reasoner.inference.filling import DEFAULT_FILL_THRESHOLD
from reasoner.inference.outputs import (
    check_completion_outputs,
    create_fact_writer,
    export_accepted_facts,
    export_model_tables,
    merge_suggestions,
)
from reasoner.inference.queries import QueryRunner, RankingOptions, TimeArgument
from reasoner.inference.review import Name, RelationsArgument, ReviewRunner
from reasoner.inference.state import MissingRate, RunState
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.io.columns import ColumnSpec
from reasoner.io.graph_writers import DEFAULT_NODE_PROPERTY, GRAPH_SUFFIXES, GraphOptions
from reasoner.io.output_guard import write_output
from reasoner.io.sources import Source, get_source_path
from reasoner.models.registry import ModelClass
from reasoner.runs.serialization import Run, load_run
from reasoner.runtime.progress import ProgressCallback
lazy from reasoner.report.notebook import HtmlOutput, render_explanation, render_run  # only a notebook calls these

type PathArgument = str | os.PathLike[str]

DEFAULT_SUGGESTION_COUNT = 100


class Reasoner:
    """Answers use all the facts that the run was given, including the held-out ones, and any added since.

    Every table has `head`, `relation`, `tail`, the model's `score`, and a calibrated `probability`. Its
    `attrs["notes"]` lists what a user should know about it, such as a limit that truncated it. A method's
    `verdicts` adjust the probabilities of similar facts, for that call only.
    """

    @validate_arguments
    def __init__(self, run: Run, training_table: Source | None = None, missing: MissingRate = None) -> None:
        """`training_table` is the in-memory table that the run was trained on, for `complete(fill=...)` to copy."""
        self.run, self.scorer = run, run.scorer
        self._state = RunState(run, training_table, missing)

    @classmethod
    @validate_arguments
    def load(
        cls,
        folder: PathArgument,
        add_facts: Source | None = None,
        model_class: ModelClass | str | None = None,
        facts: Source | None = None,
        *,
        add_nodes: Source | None = None,
        missing: MissingRate = None,
    ) -> Reasoner:
        """Open a run directory. A custom model needs its `model_class`, as a class or as "my_package.MyModel".

        `missing` replaces the run's missing rate, the fraction of true facts that the graph lacks. "auto" estimates it.
        """
        reasoner = cls(load_run(folder, model_class), missing=missing)
        if add_nodes is not None:
            reasoner.add_nodes(add_nodes)
        if facts is not None:
            reasoner.replace_facts(facts)
        return reasoner if add_facts is None else reasoner.add_facts(add_facts)

    @property
    def folder(self) -> Path:
        return self.run.directory

    @property
    def metrics(self) -> dict[str, Any]:
        return self.run.metrics

    @property
    def dataset(self) -> Dataset:
        return self._state.knowledge.dataset

    @property
    def graph(self) -> Graph:
        return self._state.knowledge.graph

    @property
    def vocabulary(self) -> GraphVocabulary:
        return self._state.knowledge.vocabulary

    @property
    def notes(self) -> list[str]:
        """The notes that every table has."""
        return self._state.notes

    @property
    def calibration(self) -> SavedCalibration:
        return self._state.calibration

    @calibration.setter
    def calibration(self, calibration: SavedCalibration) -> None:
        self._state.calibration = calibration

    @property
    def has_time(self) -> bool:
        """Whether the facts have dates, so that a query can take `at`."""
        return self.graph.timeline is not None

    def __repr__(self) -> str:
        return f"<Reasoner {self.folder}: {format_count(self.graph.triple_count, 'fact')}>"

    def _repr_html_(self) -> str:
        return render_run(self.run, self.dataset, self.graph)

    @validate_arguments
    def add_facts(self, source: Source, columns: ColumnSpec = None) -> Reasoner:
        """Use these facts in every later answer, without training, and return self. The run directory is unchanged."""
        self._state.update_facts(source, columns, replaces=False)
        return self

    @validate_arguments
    def add_nodes(self, source: Source) -> Reasoner:
        """As `add_facts`, for entities and their attributes, in the format of `data.nodes`."""
        self._state.add_nodes(source)
        return self

    @validate_arguments
    def replace_facts(self, source: Source, columns: ColumnSpec = None) -> Reasoner:
        """As `add_facts`, but answer from these facts alone. A record sheet becomes the one that `fill` copies."""
        self._state.update_facts(source, columns, replaces=True)
        return self

    @torch.inference_mode()
    @validate_arguments
    def predict(
        self,
        head: Name | None = None,
        relation: Name | None = None,
        tail: Name | None = None,
        *,
        top: int = 10,
        at: TimeArgument = None,
        when: bool = False,
        include_known: bool = False,
        explain: bool = False,
        paths: int = 3,
        queries: Source | None = None,
        columns: ColumnSpec = None,
        verdicts: Source | None = None,
    ) -> pd.DataFrame:
        """Return the `top` best answers (0 for all) for the omitted component, or for each row of `queries`.

        A row of `queries` has `?` in one column. The result then has `query`, the 0-based row, and `error`: a query
        that cannot be answered gets one row that says why. `explain` adds each answer's `paths` best paths. `at` is a
        year, a date or an interval. With `when`, all three components are given, and the rows are time bins.
        """
        _check_counts(top=top, paths=paths)
        given_count = sum(name is not None for name in (head, relation, tail))
        if when:
            if given_count != 3 or at is not None or queries is not None:
                raise ReasonerError("when needs the head, the relation and the tail, and neither at nor queries.")
            return self._create_runner(None).predict_time_bins(self.vocabulary.encode_triple(head, relation, tail), top)
        if given_count != (2 if queries is None else 0):
            raise ReasonerError("Give two of head, relation and tail, to predict the third; or else a file of queries.")
        runner, options = self._create_runner(verdicts), RankingOptions(top, include_known, paths if explain else None)
        if queries is None:
            return runner.predict_query(self.vocabulary.encode_triple(head, relation, tail), at, options)
        return runner.predict_rows(self._state.inputs.read_rows(self.vocabulary, queries, columns), at, options)

    @torch.inference_mode()
    @validate_arguments
    def score(
        self,
        facts: Source,
        columns: ColumnSpec = None,
        *,
        explain: bool = False,
        paths: int = 3,
        verdicts: Source | None = None,
    ) -> pd.DataFrame:
        """Return one row for each row of `facts`, in order. A known fact is masked while it is scored."""
        _check_counts(paths=paths)
        rows = self._state.inputs.read_rows(self.vocabulary, facts, columns)
        return self._create_runner(verdicts).score_rows(rows, paths if explain else None)

    @torch.inference_mode()
    @validate_arguments
    def explain(
        self,
        head: Name,
        relation: Name,
        tail: Name,
        *,
        paths: int = 0,
        at: TimeArgument = None,
        verdicts: Source | None = None,
    ) -> pd.DataFrame:
        """Return one row, with `paths` (0 for all) by effect, the evidence `against` it, `observations` and `parts`."""
        _check_counts(paths=paths)
        triple = self.vocabulary.encode_triple(head, relation, tail)
        return self._create_runner(verdicts).explain_triple(triple, at, paths)

    def draw(self, head: Name, relation: Name, tail: Name, *, paths: int = 5, at: TimeArgument = None) -> HtmlOutput:
        """Return the drawing of `explain`, which a notebook displays."""
        return render_explanation(self.explain(head, relation, tail, paths=paths, at=at), self.dataset.labels)

    @torch.inference_mode()
    @validate_arguments
    def complete(
        self,
        relation: RelationsArgument = None,
        *,
        top: int | None = None,
        min_probability: float | None = None,
        heads: Source | None = None,
        tails: Source | None = None,
        per_entity: int = 0,
        mirrors: bool = False,
        paths: int = 3,
        max_queries: int | None = None,
        verdicts: Source | None = None,
        out: PathArgument | None = None,
        annotate: bool = False,
        node_property: str = DEFAULT_NODE_PROPERTY,
        base_iri: str | None = None,
        merged: PathArgument | None = None,
        fill: PathArgument | None = None,
        progress: ProgressCallback | None = None,
    ) -> pd.DataFrame:
        """Return the most probable facts that the graph lacks, each with its `paths` best paths.

        `top` defaults to 100, or to all (0) given a `min_probability`, `per_entity` or `fill`. `heads` and `tails` are
        lists or files of the allowed entities, and `per_entity` limits the answers for one entity and relation. Facts
        that have one of `verdicts` are omitted. The search runs the `max_queries` queries (60,000 by default, 0 for
        all) that are most likely to lack an answer. Facts that only mirror a known one rank lower, unless `mirrors`.

        `out` is a file for the result, and `merged` one for the known facts followed by the suggestions. `fill` is one
        for a copy of the run's sheet, or a directory for its related tables: only their blanks are then queried, and
        `min_probability` defaults to 0.8.

        For an `out` in Turtle, N-Triples or Cypher, `min_probability` also defaults to 0.8. `annotate` adds each fact's
        probability and the run's name, `base_iri` is the namespace of names that are not IRIs, and `node_property` the
        property by which Cypher matches a node.
        """
        threshold = (DEFAULT_FILL_THRESHOLD if fill else 0) if min_probability is None else min_probability
        top = (0 if threshold or per_entity or fill else DEFAULT_SUGGESTION_COUNT) if top is None else top
        out_path, merged_path, fill_path = get_source_path(out), get_source_path(merged), get_source_path(fill)
        if min_probability is None and out_path and out_path.suffix.lower() in GRAPH_SUFFIXES:
            threshold = DEFAULT_FILL_THRESHOLD  # a graph store takes every row as a fact
        max_queries = DEFAULT_MAX_QUERIES if max_queries is None else max_queries
        _check_counts(top=top, paths=paths, max_queries=max_queries, per_entity=per_entity)
        if not 0 <= threshold <= 1:
            raise ReasonerError(f"min_probability must be in [0, 1], got {threshold}")
        runner = ReviewRunner(self._state, verdicts, paths, progress)
        scope = CompletionScope(
            relations=runner.get_relation_ids(relation),
            heads=runner.read_entity_ids(heads),
            tails=runner.read_entity_ids(tails),
            per_entity=per_entity,
            min_probability=threshold,
            top=top,
            excluded_graph=runner.reviewed_graph,
            ranks_mirrors=mirrors,
        )
        check_completion_outputs(self._state, out_path, merged_path, fill_path)
        writer = create_fact_writer(self._state, out_path, GraphOptions(annotate, node_property, base_iri))
        if fill_path:
            table = runner.fill_blanks(scope, fill_path, are_columns_named=relation is not None)
        else:
            table = runner.search_suggestions(scope, max_queries)
        if writer:
            table.attrs["notes"] += writer.write_table(table)
        if merged_path:
            write_output(self.merged(table), merged_path, self._state.inputs.paths)
        return table

    @validate_arguments
    def merged(self, suggestions: pd.DataFrame) -> pd.DataFrame:
        """Return the known facts and then the suggestions, which are marked as `inferred`."""
        return merge_suggestions(self._state, suggestions)

    @torch.inference_mode()
    @validate_arguments
    def audit(
        self,
        relation: RelationsArgument = None,
        *,
        top: int = 20,
        paths: int = 3,
        verdicts: Source | None = None,
        progress: ProgressCallback | None = None,
    ) -> pd.DataFrame:
        """Return the known facts and attribute values with the highest `doubt`, each with its `reason`.

        `relation` may name attributes too. `rival` is an alternative tail, with its `rival_paths`. Rows that have one
        of `verdicts` are omitted.
        """
        _check_counts(top=top, paths=paths)
        return ReviewRunner(self._state, verdicts, paths, progress).audit_facts(relation, top)

    @torch.inference_mode()
    @validate_arguments
    def export(self, out: PathArgument | None = None) -> dict[str, pd.DataFrame]:
        """Return those of `entities`, `relations` and `rules` that the model has, and write them into `out`."""
        return export_model_tables(self._state, get_source_path(out))

    @validate_arguments
    def export_accepted(
        self,
        verdicts: Source,
        out: PathArgument | None = None,
        *,
        annotate: bool = False,
        node_property: str = DEFAULT_NODE_PROPERTY,
        base_iri: str | None = None,
    ) -> pd.DataFrame:
        """Return the facts that `verdicts` accept, and write them to `out` as `complete` writes its suggestions."""
        options = GraphOptions(annotate, node_property, base_iri)
        return export_accepted_facts(self._state, verdicts, get_source_path(out), options)

    def _create_runner(self, verdicts: Source | None) -> QueryRunner:
        reviewed = None if verdicts is None else self._state.read_verdicts(verdicts)[0]
        return QueryRunner(self._state.knowledge, self._state.create_table_builder(reviewed))


def _check_counts(**counts: int) -> None:
    for name, count in counts.items():
        if count < 0:
            raise ReasonerError(f"{name} must be a non-negative integer (0 means all), got {count}")
