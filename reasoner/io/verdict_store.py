"""Stores the explorer's verdicts in a file. Nothing is cached, so a restart or a manual edit loses none."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from reasoner.errors import ReasonerError
from reasoner.io.columns import ROLES
from reasoner.io.output_guard import check_writable
from reasoner.io.verdicts import (
    ACCEPTED,
    VERDICT_COLUMNS,
    VerdictTable,
    extract_verdicts,
    read_verdict_table,
    read_verdicts,
    write_verdicts,
)
from reasoner.io.worksheet_editor import WorksheetEditor
from reasoner.io.writers import READABLE_SUFFIXES, check_suffix, write_table
from reasoner.runtime.files import write_bytes

LOCK_TIMEOUT_SECONDS = 60


class VerdictStore:
    def __init__(self, path: Path) -> None:
        self.path = path.expanduser()
        check_suffix(self.path, READABLE_SUFFIXES)
        if self.path.exists():
            table = self._read_table()
            if table.cell_table.sheet_name is None:
                self._check_rewritable(table)
            else:
                self._open_editor(table)
        check_writable(self.path)

    def read_verdicts(self) -> pd.DataFrame:
        return read_verdicts(self.path, missing_ok=True)

    def read_accepted_facts(self) -> pd.DataFrame:
        verdicts = self.read_verdicts()
        return verdicts.loc[verdicts["verdict"] == ACCEPTED, ROLES]

    def set_verdict(self, fact: Sequence[str], verdict: str | None) -> pd.DataFrame:
        """Set the verdict on `fact`, or remove it if `verdict` is None. Return all verdicts."""
        # The lock spans read, modify and write, across threads and processes. It is on a separate file, because the
        # atomic write replaces the inode of the verdict file.
        target = self.path.resolve()
        lock_path = target.with_name(f".{target.name}.lock")
        try:
            with FileLock(lock_path, timeout=LOCK_TIMEOUT_SECONDS):
                if not self.path.exists():
                    write_verdicts(self.path, pd.DataFrame(columns=VERDICT_COLUMNS))
                table = self._read_table()
                update = self._rewrite_table if table.cell_table.sheet_name is None else self._edit_workbook
                update(table, list(fact), verdict)
                return self.read_verdicts()
        except Timeout as error:
            raise ReasonerError(
                f"{self.path}: the verdict was not saved, because another process held {lock_path} for "
                f"{LOCK_TIMEOUT_SECONDS} s. Stop the other server, and try again."
            ) from error

    def _read_table(self) -> VerdictTable:
        table = read_verdict_table(self.path)
        extract_verdicts(table)  # raises on an invalid row
        return table

    def _rewrite_table(self, table: VerdictTable, fact: list[str], verdict: str | None) -> None:
        """Keep the header, the column order and every row of another fact, superseded ones too."""
        self._check_rewritable(table)
        rows = table.rows[(table.rows[ROLES] != fact).any(axis=1)]
        if verdict:
            rows = pd.concat([rows, pd.DataFrame([[*fact, verdict]], columns=VERDICT_COLUMNS)], ignore_index=True)
        rows = rows.set_axis(table.column_indices, axis=1).sort_index(axis=1)
        write_table(rows.set_axis(table.header.names[: len(VERDICT_COLUMNS)] or VERDICT_COLUMNS, axis=1), self.path)

    def _check_rewritable(self, table: VerdictTable) -> None:
        width = len(VERDICT_COLUMNS)
        has_other_columns = table.cell_table.column_count > width or any(table.header.names[width:])
        has_title_rows = len(table.cell_table) > len(table.rows) + 1
        if has_other_columns or has_title_rows or (table.rows["verdict"] == "").any():
            raise ReasonerError(
                f"{self.path} has other columns, or rows with no verdict, and saving a verdict would drop them. "
                f"Save it as .xlsx, or pass a file that has only {', '.join(VERDICT_COLUMNS)}."
            )

    def _edit_workbook(self, table: VerdictTable, fact: list[str], verdict: str | None) -> None:
        """Set or clear verdict cells, or append a row. No cell moves, so comments and references stay valid."""
        editor, columns = self._open_editor(table), [index + 1 for index in table.column_indices]
        lines = table.rows.index[(table.rows[ROLES] == fact).all(axis=1)].tolist()
        for line in lines[-1:] if verdict else lines:
            editor.set_text(line, columns[-1], verdict or "")
        if verdict and not lines:
            new_rows = [[*fact, verdict]] if table.header.names else [VERDICT_COLUMNS, [*fact, verdict]]
            for line, texts in enumerate(new_rows, editor.get_last_row() + 1):
                for column, text in zip(columns, texts, strict=True):
                    editor.set_text(line, column, text)
        write_bytes(editor.to_bytes(), self.path)

    def _open_editor(self, table: VerdictTable) -> WorksheetEditor:
        editor, min_row = WorksheetEditor(self.path, str(table.cell_table.sheet_name)), table.header.line_number + 1
        location = f'{self.path}, sheet "{table.cell_table.sheet_name}"'
        if references := editor.find_formula_references(table.column_indices[-1] + 1, min_row):
            raise ReasonerError(
                f"{location}: the verdict in {references[0]} is a formula, which saving a verdict would overwrite. "
                "Replace it with its value, or pass another file."
            )
        if references := editor.find_merged_ranges(min_row):
            raise ReasonerError(
                f"{location}: {references[0]} is merged, so its rows cannot be edited separately. "
                "Unmerge it, or pass another file."
            )
        return editor
