"""Measures how many blanks of related tables `reasoner train` and `reasoner complete --fill` fill correctly.

    python benchmarks/related_tables.py [--seed 0] [--keep DIRECTORY] [key=value ...]
    python benchmarks/related_tables.py --source PATH --columns TABLE.COLUMN,... [--seed 0] [key=value ...]

The default is the generated `shop` sample: five tables with 100 blanks, 30 of which only another table can decide.
`--source` exports any database as CSV files, which declare no keys, and blanks 100 random cells of `--columns`.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from reasoner.cli import main as run_command
from reasoner.io.read_options import ReadOptions
from reasoner.io.tables.readers import read_related_tables
from reasoner.samples.shop import generate_shop_sample
from reasoner.samples.writer import write_new_files

BLANK_COUNT = 100


def clear_random_cells(source: Path, columns: list[str], seed: int) -> tuple[dict[str, bytes], pd.DataFrame]:
    """Return the tables of `source` as CSV files, and the cells that were blanked, equally many in each column."""
    rng, blanks = np.random.default_rng(seed), []
    frames = {
        name: pd.DataFrame({column: table.get_cells(column) for column in table.columns}).reset_index(drop=True)
        for name, table in read_related_tables(source, ReadOptions(), None).items()
    }
    for relation, slots in zip(columns, np.array_split(range(BLANK_COUNT), len(columns)), strict=True):
        table, _, column = relation.rpartition(".")
        rows = rng.choice(np.flatnonzero(frames[table][column] != ""), len(slots), replace=False)
        blanks += [(table, row, column, frames[table][column][row]) for row in rows]
        frames[table].loc[rows.tolist(), column] = ""
    files = {f"{name}.csv": frame.to_csv(index=False).encode() for name, frame in frames.items()}
    return files, pd.DataFrame(blanks, columns=["table", "index", "column", "expected"])


def compare_filled_cells(directory: Path, blanks: pd.DataFrame) -> pd.DataFrame:
    """Return `blanks`, with whether each is `filled` in the tables of `directory`, and whether that is `correct`."""
    frames = {name: pd.read_csv(directory / f"{name}.csv", dtype=str, na_filter=False) for name in set(blanks["table"])}
    cells = blanks[["table", "index", "column"]].to_numpy()
    actual = np.array([frames[table][column][index].strip() for table, index, column in cells])
    return blanks.assign(blanks=1, filled=actual != "", correct=actual == blanks["expected"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--source", type=Path)
    parser.add_argument("--columns")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY")
    parser.add_argument("settings", nargs="*")
    options = parser.parse_intermixed_args()
    if bool(options.source) != bool(options.columns):
        parser.error("--source and --columns require each other")
    if options.source:
        files, blanks = clear_random_cells(options.source, options.columns.split(","), options.seed)
    else:
        sample = generate_shop_sample(options.seed)
        files, blanks = sample.files, sample.blanks
    with tempfile.TemporaryDirectory() as temporary_directory:
        tables, run, filled = (
            (options.keep or Path(temporary_directory)) / name for name in ("tables", "run", "filled")
        )
        write_new_files(files, tables)
        for arguments in (
            ["train", f"data={tables}", f"out={run}", f"seed={options.seed}", *options.settings],
            ["complete", str(run), "--fill", str(filled), "--out", str(run.with_name("fills.tsv"))],
        ):
            if exit_code := run_command(arguments):
                sys.exit(exit_code)
        results = compare_filled_cells(filled, blanks)
    groups = [name for name in ("needs_other_table", "table", "column") if name in results]
    print(results.groupby(groups)[["blanks", "filled", "correct"]].sum().to_string())
    print(f"{results['correct'].sum()} of {len(results)} blanks filled correctly; {results['filled'].sum()} filled")


if __name__ == "__main__":
    main()
