"""Selects the records that `fill` and `audit` read: the training source if it is unchanged, else the run's copy."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from reasoner.errors import ReasonerError
from reasoner.inference.inputs import InputReader
from reasoner.io.records import read_records
from reasoner.io.sources import Source
from reasoner.io.tables.record_set import RecordSet
from reasoner.io.tables.storage import compute_records_hash, is_source_file, load_stored_records
from reasoner.runs.dataset_storage import get_sheet_path
from reasoner.runs.serialization import Run


def load_records(
    run: Run, inputs: InputReader, training_table: Source | None, replacement: Source | None
) -> tuple[RecordSet, list[str]]:
    """Return the run's records or their `replacement`, and a note if only the run's partial copy is available."""
    if (sheet_copy := run.dataset.sheet) is None:
        raise ReasonerError(
            "There is no sheet to fill: this run was trained without data.key=COLUMN or related tables."
        )
    if replacement is not None:
        return inputs.read_records(replacement), []
    if is_source_file(sheet_copy):
        return inputs.read_records(get_sheet_path(run.directory, sheet_copy.suffix)), []
    source_path = Path(str(run.config["data"]["source"]))
    source = source_path if training_table is None and source_path.exists() else training_table
    if source is not None:
        with suppress(ReasonerError):
            records = read_records(source, inputs.read_options)
            if compute_records_hash(records) == sheet_copy.source_hash:
                return replace(records, mode=records.mode or sheet_copy.mode), []
    note = (
        f"The training source (data.source={source_path}) is unavailable or has changed, so the filled copy has "
        "only the rows and columns that training read. To fill all of it, pass --facts PATH (facts= in Python)."
    )
    return load_stored_records(sheet_copy, inputs.read_options), [note]
