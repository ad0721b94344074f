"""Time intervals. An interval is an inclusive (start, end) pair of years, and arrays of them have shape (..., 2)."""

import numpy as np

OPEN_START, OPEN_END = -(10**6), 10**6  # an unknown bound is unlimited
UNBOUNDED = (OPEN_START, OPEN_END)  # the interval of an undated triple
INTERVAL_COLUMNS = ["start", "end"]
DEFAULT_BIN_SIZE = 500


def is_dated(intervals: np.ndarray) -> np.ndarray:
    """Return (...): whether each interval has a known bound."""
    return (intervals[..., 0] != OPEN_START) | (intervals[..., 1] != OPEN_END)


def compute_interval_distance(intervals: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return (...): the years between two intervals, or 0 where they overlap."""
    return np.maximum(np.maximum(intervals[..., 0] - others[..., 1], others[..., 0] - intervals[..., 1]), 0)


def build_time_bins(intervals: np.ndarray, min_bin_size: int | None = None) -> np.ndarray:
    """Return consecutive intervals (bin_count, 2) that each contain at least `min_bin_size` bounds of `intervals`."""
    years, counts = np.unique(intervals[np.abs(intervals) != OPEN_END], return_counts=True)
    remaining = int(counts.sum())
    min_bin_size = min_bin_size or int(np.clip(DEFAULT_BIN_SIZE, remaining // 200, max(remaining // 50, 1)))
    end_years, bin_size = [], 0
    for year, count in zip(years.tolist(), counts.tolist(), strict=True):
        bin_size, remaining = bin_size + count, remaining - count
        if (bin_size >= min_bin_size and remaining >= min_bin_size) or not remaining:
            end_years.append(year)
            bin_size = 0
    ends = np.array(end_years, np.int64)
    return np.column_stack([np.concatenate([years[:1], ends[:-1] + 1]), ends])


def find_bin_range(bins: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Return (..., 2): the first and last bin of each interval. Years outside all bins map to the nearest bin."""
    return np.searchsorted(bins[:-1, 1], intervals)


def compute_bin_overlap(bins: np.ndarray, intervals: np.ndarray) -> np.ndarray:
    """Return (n, bin_count): whether each interval overlaps each bin."""
    first, last = find_bin_range(bins, intervals).T[..., None]
    return (first <= np.arange(len(bins))) & (np.arange(len(bins)) <= last)


def format_interval(start: int, end: int) -> str:
    if start == OPEN_START:
        return "" if end == OPEN_END else f"until {end}"
    if end == OPEN_END:
        return f"from {start}"
    return str(start) if start == end else f"{start} to {end}"
