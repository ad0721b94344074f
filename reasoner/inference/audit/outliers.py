"""Finds numbers and dates that lie far from the others of their column, or that cannot be parsed."""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from reasoner.inference.audit.findings import Findings, concatenate_findings, create_findings
from reasoner.inference.audit.numeric_cells import format_value
from reasoner.runtime.arrays import iterate_groups

MIN_VALUE_COUNT = 20
TAIL_FRACTION = 0.05  # of the values on each side, which may all be errors without moving the usual range
NATS_PER_SPREAD, MAX_DOUBT, MIN_DOUBT = 4.0, 15.0, 1.0
MIN_POSITIVE_FRACTION = 0.5  # for a logarithmic scale
MAX_NEGATIVE_FRACTION = 0.01  # for a negative value to be a sign error


def find_outliers(cells: pd.DataFrame) -> Findings:
    """Check the rows of `collect_numeric_cells`."""
    parts = []
    for _, rows in iterate_groups(pd.factorize(cells["relation"])[0]):
        values, is_date = cells["value"].to_numpy()[rows], bool(cells["is_date"].iloc[rows[0]])
        if (is_valid := np.isfinite(values)).sum() < MIN_VALUE_COUNT:
            continue
        invalid = rows[~is_valid]
        invalid = invalid[cells["tail"].iloc[invalid].str.contains(r"\d").to_numpy(bool)]  # the others mark a blank
        reason = f"It is not a valid {'date' if is_date else 'number'}."
        parts.append(create_findings(invalid, np.log(len(rows) / max(len(invalid), 1)), [reason] * len(invalid)))
        rows, values = rows[is_valid], values[is_valid]
        doubt, (low, median, high) = compute_outlier_doubts(values, is_date), _compute_quantiles(values)
        usual = f"{1 - 2 * TAIL_FRACTION:.0%} lie from {format_value(low, is_date)} to {format_value(high, is_date)}"
        is_outlier = doubt >= MIN_DOUBT
        reasons = (
            f"It is far {'above' if value > median else 'below'} the other values, of which {usual}."
            for value in values[is_outlier]
        )
        parts.append(create_findings(rows[is_outlier], doubt[is_outlier], reasons))
    return concatenate_findings(parts)


def compute_outlier_doubts(values: np.ndarray, is_date: bool) -> np.ndarray:
    """Return (n,): how far each value lies beyond the expected extreme of n normal values with the same quantiles.

    Amounts are often right-skewed. They are judged on a logarithmic scale if that makes them more symmetric.
    """
    excess, is_positive = _measure_excess(values), values > 0
    if not is_date and is_positive.mean() >= MIN_POSITIVE_FRACTION:
        logs = np.log(values[is_positive])
        if _measure_asymmetry(logs) < _measure_asymmetry(values[is_positive]):
            excess[is_positive] = _measure_excess(logs)
    doubt = MAX_DOUBT * np.tanh(NATS_PER_SPREAD * np.maximum(excess, 0) / MAX_DOUBT)
    if not is_date and 0 < (negative_fraction := (values < 0).mean()) <= MAX_NEGATIVE_FRACTION:
        is_mirrored = (values < 0) & (-values >= _compute_quantiles(values)[0])  # not the tail of a spread across 0
        doubt[is_mirrored] = np.maximum(doubt[is_mirrored], -np.log(negative_fraction))
    return doubt


def _compute_quantiles(values: np.ndarray) -> tuple[float, float, float]:
    """Return the ends of the usual range, rounded inwards, and the median between them."""
    low, high = (
        np.quantile(values, TAIL_FRACTION, method="higher"),
        np.quantile(values, 1 - TAIL_FRACTION, method="lower"),
    )
    return float(low), float(np.median(values)), float(high)


def _measure_asymmetry(values: np.ndarray) -> float:
    low, median, high = _compute_quantiles(values)
    return abs(high + low - 2 * median) / (high - low) if high > low else 0.0


def _measure_excess(values: np.ndarray) -> np.ndarray:
    """Return (n,), in units of the *spread*: the distance from the median to the usual range's end on that side."""
    low, median, high = _compute_quantiles(values)
    if high == low:  # a nearly constant column has no scale
        return np.zeros(len(values))
    spread = np.maximum(np.where(values > median, high - median, median - low), (high - low) / 4)
    return np.abs(values - median) / spread - ndtri(0.5 / len(values)) / ndtri(TAIL_FRACTION)
