"""Count the injected errors among the top rows of `audit`, on a generated sheet.

    python benchmarks/audit.py orders|clinic [--seed N] [--keep DIRECTORY] [setting=value ...]

A sheet has 5,000 rows and 40 errors, one to a row. A result row counts only if it names the corrupted cell. `--keep`
saves the sheet and the run, and reuses a run that is already there.
"""

import argparse
import tempfile
import time
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from reasoner import Reasoner
from reasoner.pipeline.train import run_training

ROW_COUNT, ERROR_COUNT, TOP_COUNT = 5000, 40, 50
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]


@dataclass(frozen=True, eq=False)
class CleanSheet:
    table: pd.DataFrame  # indexed by its key
    columns_by_error: dict[str, list[str]]  # the columns in which each kind of error is injected


def generate_names(count: int, rng: np.random.Generator) -> np.ndarray:
    names = pd.unique(np.array(["".join(parts).title() for parts in rng.choice(SYLLABLES, (4 * count, 3))]))
    return np.asarray(names[:count], object)


def sample_zipf(value_count: int, size: int, exponent: float, rng: np.random.Generator) -> np.ndarray:
    weights = np.arange(1, value_count + 1) ** -exponent
    return rng.choice(value_count, size, p=weights / weights.sum())


def format_days(days: np.ndarray) -> np.ndarray:
    return (np.datetime64("2021-01-01") + days.astype("timedelta64[D]")).astype(str)


def generate_orders(row_count: int, rng: np.random.Generator) -> CleanSheet:
    """A customer determines the zip and the city, and a product its category. Nothing predicts the other columns."""
    customer, product = sample_zipf(row_count // 16, row_count, 0.5, rng), sample_zipf(60, row_count, 0.7, rng)
    zip_code = rng.integers(row_count // 25, size=row_count)[customer]
    ordered = rng.integers(900, size=row_count)
    columns = {
        "order": [f"O{index:05}" for index in range(row_count)],
        "customer": [f"C{index:04}" for index in customer],
        "zip": [f"Z{index:03}" for index in zip_code],
        "city": generate_names(25, rng)[zip_code % 25],
        "product": generate_names(60, rng)[product] + " kit",
        "category": np.array(["Tools", "Garden", "Kitchen", "Office", "Toys", "Sports"])[product % 6],
        "shipper": rng.choice(["Speedy", "United", "Federal"], row_count),
        "freight": rng.lognormal(3.5, 0.6, row_count).round(2),
        "ordered": format_days(ordered),
        "shipped": format_days(ordered + rng.integers(1, 10, row_count)),
    }
    errors = {
        "swap": ["city", "category", "zip", "customer"],
        "typo": ["city", "category", "shipper"],
        "dangling key": ["customer"],
        "outlier": ["freight"],
    }
    return CleanSheet(pd.DataFrame(columns).set_index("order"), errors)


def generate_clinic_visits(row_count: int, rng: np.random.Generator) -> CleanSheet:
    """A noisier sheet: dependencies have exceptions, cells are blank, and one column refers to other rows."""
    doctor, diagnosis = sample_zipf(120, row_count, 0.8, rng), sample_zipf(150, row_count, 1.1, rng)
    ward = doctor % 14
    drug = np.where(rng.random(row_count) < 0.8, diagnosis % 40, rng.integers(40, size=row_count))
    visits, admitted = np.array([f"V-{index + 1000}" for index in range(row_count)]), rng.integers(700, size=row_count)
    columns = {
        "visit": visits,
        "doctor": "Dr " + generate_names(120, rng)[doctor],
        "ward": generate_names(14, rng)[ward] + " Ward",
        "building": np.array(["North Wing", "South Wing", "Annex", "Tower"])[ward % 4],
        "diagnosis": generate_names(150, rng)[diagnosis] + "itis",
        "drug": generate_names(40, rng)[drug] + "mab",
        "insurer": generate_names(9, rng)[sample_zipf(9, row_count, 1.0, rng)],
        "follows": np.where(rng.random(row_count) < 0.3, rng.choice(visits, row_count), np.array(None)),
        "weight": rng.normal(76, 13, row_count).round(1),
        "cost": rng.gamma(2, 400, row_count).round(2),
        "admitted": format_days(admitted),
        "discharged": format_days(admitted + rng.geometric(0.25, row_count)),
    }
    table = pd.DataFrame(columns).set_index("visit")
    errors = {
        "swap": ["ward", "building", "doctor"],
        "typo": ["doctor", "drug", "insurer", "ward"],
        "dangling key": ["follows"],
        "outlier": ["weight", "cost"],
    }
    return CleanSheet(table.mask(rng.random(table.shape) < 0.03), errors)


def corrupt_value(kind: str, value: object, column: pd.Series, rng: np.random.Generator) -> Any:
    text = str(value)
    if kind == "swap":
        return rng.choice(column[column != value].dropna().to_numpy())
    if kind == "outlier":
        return round(float(text) * rng.choice([100, 1000]), 2)
    if kind == "dangling key":
        return f"{text.rstrip('0123456789')}{rng.integers(7000, 10_000)}"
    index = rng.integers(1, len(text) - 1)
    start, first, second, end = text[:index], text[index], text[index + 1], text[index + 2 :]
    edits = [
        start + second + first + end,
        start + second + end,
        start + "x" + second + end,
        start + first + text[index:],
    ]
    return str(rng.choice([edit for edit in edits if edit != text]))


def inject_errors(sheet: CleanSheet, error_count: int, rng: np.random.Generator) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the corrupted table, and the `head`, `relation` and `kind` of each error. The kinds take turns."""
    table, errors = sheet.table.copy(), []
    columns = {kind: cycle(names) for kind, names in sheet.columns_by_error.items()}
    keys = rng.choice(table.dropna().index, error_count, replace=False)
    for key, kind in zip(keys, cycle(columns)):
        column = next(columns[kind])
        table.loc[key, column] = corrupt_value(kind, table.loc[key, column], sheet.table[column], rng)
        errors.append((key, column, kind))
    return table, pd.DataFrame(errors, columns=["head", "relation", "kind"])


GENERATORS = {"orders": generate_orders, "clinic": generate_clinic_visits}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sheet", choices=GENERATORS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, metavar="DIRECTORY")
    parser.add_argument("settings", nargs="*")
    options = parser.parse_intermixed_args()
    rng = np.random.default_rng(options.seed)
    table, errors = inject_errors(GENERATORS[options.sheet](ROW_COUNT, rng), ERROR_COUNT, rng)
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = options.keep or Path(temporary_directory)
        directory.mkdir(parents=True, exist_ok=True)
        sheet_path, run_directory = directory / "sheet.csv", directory / "run"
        if not run_directory.exists():
            table.to_csv(sheet_path)
            errors.to_csv(directory / "errors.csv", index=False)
            data = [f"data={sheet_path}", f"data.key={table.index.name}"]
            run_training([*data, f"out={run_directory}", f"seed={options.seed}", *options.settings])
        model, start_time = Reasoner.load(run_directory), time.process_time()
        result = model.audit(top=TOP_COUNT)
        seconds = time.process_time() - start_time
    listed = set(zip(result["head"], result["relation"], strict=True))
    errors["is_listed"] = [cell in listed for cell in zip(errors["head"], errors["relation"], strict=True)]
    for kind, is_listed in errors.groupby("kind")["is_listed"]:
        print(f"{kind}: {is_listed.sum()} of {len(is_listed)}")
    print(f"errors in the top {TOP_COUNT}: {errors['is_listed'].sum()} of {len(errors)}")
    print(f"CPU seconds to audit {model.graph.triple_count:,} facts: {seconds:.1f}")


if __name__ == "__main__":
    main()
