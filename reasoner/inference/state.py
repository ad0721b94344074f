"""The mutable state of an opened run: its facts, its calibration, and the files that it has read."""

from typing import Literal

import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.inference.calibration.format1 import Format1Calibration
from reasoner.inference.calibration.storage import open_calibration
from reasoner.inference.estimator import TripleEstimator
from reasoner.inference.inputs import InputReader, VerdictTriples
from reasoner.inference.knowledge import KnowledgeBase
from reasoner.inference.result_tables import TableBuilder
from reasoner.inference.sheet_source import load_records
from reasoner.io.columns import ColumnSpec
from reasoner.io.sources import Source, get_source_path
from reasoner.io.tables.record_set import RecordSet
from reasoner.io.tables.storage import load_saved_schema
from reasoner.io.verdicts import read_verdicts
from reasoner.runs.dataset_storage import get_sheet_path
from reasoner.runs.serialization import Run

type MissingRate = float | Literal["auto"] | None


class RunState:
    def __init__(self, run: Run, training_table: Source | None, missing: MissingRate) -> None:
        self.run = run
        given_rate = None if isinstance(missing, str) else missing
        self.calibration, self.notes = open_calibration(run, given_rate, recalibrate=missing == "auto")
        if not isinstance(self.calibration, Format1Calibration):  # such a run keeps its probabilities of known triples
            run.scorer.set_training_triples(run.dataset.get_triples("train"))  # so that they can be masked
        self.knowledge = KnowledgeBase(run.dataset, run.dataset.get_triples())
        self.inputs = InputReader(run.config["data"], load_saved_schema(run.dataset))
        if run.dataset.sheet is not None:
            self.inputs.register_source(get_sheet_path(run.directory, run.dataset.sheet.suffix))
        self.has_records = run.dataset.sheet is not None  # false once triples have replaced the records
        self._training_table = training_table
        self._replacement_sheet: Source | None = None
        self._estimator: TripleEstimator | None = None
        self._refitted_estimators: dict[bytes, TripleEstimator] = {}  # of the latest verdicts only

    def add_nodes(self, source: Source) -> None:
        self.knowledge, notes = self.knowledge.add_nodes(self.inputs.register_source(source))
        self.notes += notes

    def update_facts(self, source: Source, columns: ColumnSpec, replaces: bool) -> None:
        source, vocabulary = self.inputs.register_source(source), self.knowledge.vocabulary
        table = self.inputs.read_facts(vocabulary, source, columns)
        if replaces and not vocabulary.relations.count_known(table.frame["relation"].unique()):
            raise ReasonerError(
                f"{get_source_path(source) or 'The facts'}: no relation that this run knows. Train on them."
            )
        self.knowledge, notes = self.knowledge.add_table(table, replaces)
        self.notes += notes
        if replaces:
            self._replacement_sheet = source
            self.has_records = self.run.dataset.sheet is not None and table.records is not None
        if not self.run.scorer.uses_graph:
            self.notes.append("An embedding model's scores do not change with the facts. Train again to use them.")

    def load_records(self) -> tuple[RecordSet, list[str]]:
        return load_records(self.run, self.inputs, self._training_table, self._replacement_sheet)

    def read_verdicts(self, source: Source | None) -> tuple[VerdictTriples, pd.DataFrame]:
        """Return the verdicts on triples, and the rows of those on attribute values, which `audit` also lists."""
        rows, dataset = (
            read_verdicts([] if source is None else self.inputs.register_source(source)),
            self.knowledge.dataset,
        )
        is_attribute = rows["relation"].isin(dataset.attributes.numbers.keys() - dataset.relations)
        return self.inputs.read_verdicts(self.knowledge.vocabulary, rows[~is_attribute]), rows[is_attribute]

    def create_table_builder(self, verdicts: VerdictTriples | None) -> TableBuilder:
        notes = self.notes + (verdicts.notes if verdicts else [])
        return TableBuilder(self._get_estimator(verdicts), self.knowledge.vocabulary, notes)

    def _get_estimator(self, verdicts: VerdictTriples | None) -> TripleEstimator:
        """Reuse the latest estimator where possible, since it caches per-query sums, and a refit takes time."""
        estimator, knowledge = self._estimator, self.knowledge
        if estimator is None or estimator.calibration is not self.calibration or estimator.graph is not knowledge.graph:
            estimator = TripleEstimator(self.run.scorer, self.calibration, knowledge.dataset, knowledge.graph)
            self._estimator, self._refitted_estimators = estimator, {}
        if verdicts is None or not len(verdicts.triples):
            return estimator
        key = verdicts.triples.to_array().tobytes() + verdicts.is_accepted.tobytes()
        if key not in self._refitted_estimators:
            self._refitted_estimators = {key: estimator.learn_from_verdicts(verdicts.triples, verdicts.is_accepted)}
        return self._refitted_estimators[key]
