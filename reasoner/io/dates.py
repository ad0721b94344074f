"""Parses dates into intervals of years, and detects the date columns of a table."""

import re

import numpy as np
import pandas as pd

from reasoner.errors import ReasonerError
from reasoner.formatting import format_list
from reasoner.graph.intervals import INTERVAL_COLUMNS, OPEN_END, OPEN_START, UNBOUNDED
from reasoner.io.cell_table import SAMPLE_ROW_COUNT, CellTable
from reasoner.io.columns import ColumnLayout
from reasoner.io.headers import normalize_header

INVALID_DATE = "a date that cannot be read, which counts as unknown"
REVERSED_INTERVAL = "an end before the start, so the end counts as unknown"
MAX_DATE_CANDIDATES = 100  # the columns that are searched for dates in a table with no header

_UNKNOWN_DATE = re.compile(r"[#?.\s/-]*|unknown|none|null|n/?a[nt]?|present|now|today|current|ongoing|9999-12-31.*")
_DECADE_SUFFIX = re.compile(r"(?<=\d)0s$")
_TIME_OF_DAY = re.compile(r"[t\s]+\d\d?:\d\d.*")
_BCE_SUFFIX = re.compile(r"\s*b\.?c\.?e?\.?$")
_NON_YEAR_NUMBER = re.compile(r"(?!(1[5-9]|20)\d\d(\.0)?$)[+-]?\d*\.?\d*")  # any number but 1500 to 2099
_INTERVAL_SEPARATOR = re.compile(r"\.\.|–| to |(?<=\d{4})[-:/](?=\d{4})")
_YEAR = r"(?P<year>\d{4})"
_DATE_PATTERNS = [
    # Year first, with # for an unknown digit. Three short numbers, as in 03-04-05, are ambiguous and do not match.
    re.compile(r"(?!\d\d?-\d\d?-\d\d?$)(?P<year>[+-]?\d[\d#]{0,3})(-[\d#]{1,2}){0,2}(\.0)?"),
    re.compile(_YEAR + r"([01]\d[0-3]\d|(\D+\d\d?){0,2}\D*)"),
    re.compile(r"\D*(\d\d?\D+){0,2}" + _YEAR),
]
_START_SYNONYMS, _END_SYNONYMS, _INSTANT_SYNONYMS = (
    {stem + suffix for stem in stems.split() for suffix in ("", "date", "year", "time")}
    for stems in (
        "start begin from since validfrom 开始 开始时间",
        "end to until validto 结束 结束时间",
        "date year time when timestamp 时间 年份 日期",
    )
)
_DATE_SYNONYMS = _START_SYNONYMS | _END_SYNONYMS | _INSTANT_SYNONYMS


def parse_year_range(text: str) -> tuple[int, int] | None:
    """Return the first and last year that a date can denote: `UNBOUNDED` if it is unknown, None if it is invalid."""
    text = text.strip().lower().replace("−", "-")
    if _UNKNOWN_DATE.fullmatch(text):
        return UNBOUNDED
    text, is_bce = _BCE_SUFFIX.subn("", _TIME_OF_DAY.sub("", _DECADE_SUFFIX.sub("#", text)))
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _DATE_PATTERNS)), None)
    if match is None:
        return None
    sign = -1 if is_bce else 1
    first, last = sorted(sign * int(match["year"].replace("#", digit)) for digit in "09")
    return first, last


def parse_interval(at: object) -> tuple[int, int]:
    """Return the interval of a year, a date, a pair of them, or a text such as 1998..2004 with optional bounds."""
    if isinstance(at, tuple | list):
        bounds = ["" if bound is None else str(bound) for bound in at]
    else:
        bounds = _INTERVAL_SEPARATOR.split(str(at))
    start, end = (parse_year_range(bounds[0]), parse_year_range(bounds[-1])) if len(bounds) in (1, 2) else (None, None)
    if start is None or end is None:
        raise ReasonerError(f'at="{at}" is not a date; expected YYYY, YYYY-MM-DD or START..END, as in 1998..2004.')
    if start[0] > end[1]:
        raise ReasonerError(f'at="{at}" ends before it starts; expected START..END, as in 1998..2004.')
    return start[0], end[1]


def find_interval_columns(layout: ColumnLayout) -> list[int | None]:
    """Return the column indices of start and end: from `data.columns`, the header, or else the cells' content."""
    if layout.date_indices:
        return layout.date_indices
    sample = _sample_rows(layout.body)
    if layout.header is None:
        return _infer_interval_columns(sample, layout.min_width)
    names = {index: normalize_header(name) for index, name in enumerate(layout.header)}
    candidates = [
        index
        for index, name in names.items()
        if index not in layout.triple_indices and name in _DATE_SYNONYMS and _can_parse_dates(sample.get_column(index))
    ]
    start, end, instant = (
        next((index for index in candidates if names[index] in synonyms), None)
        for synonyms in (_START_SYNONYMS, _END_SYNONYMS, _INSTANT_SYNONYMS)
    )
    return [instant, instant] if start is None and end is None else [start, end]


def build_date_notes(layout: ColumnLayout, unused_names: list[str]) -> list[str]:
    """Return a note on the columns in `unused_names` that have a date header but no valid dates, if there are any."""
    sample = _sample_rows(layout.body)
    names = [
        name
        for index, name in enumerate(layout.header or [])
        if name in unused_names
        and normalize_header(name) in _DATE_SYNONYMS
        and not _can_parse_dates(sample.get_column(index))
    ]
    remedy = "Write them as 1998 or 1998-03-01, not as a spreadsheet's serial day numbers."
    return [f"{sample.location}: read no dates from {format_list(names)}. {remedy}"] if names else []


def read_intervals(layout: ColumnLayout, date_indices: list[int | None]) -> pd.DataFrame:
    """Return `start`, `end` and `date_warning` ("", `INVALID_DATE` or `REVERSED_INTERVAL`) for each row of the body."""
    intervals, is_invalid = np.tile(UNBOUNDED, (len(layout.body), 1)), np.zeros(len(layout.body), bool)
    for bound, index in enumerate(date_indices):
        if index is not None:
            codes, texts = pd.factorize(layout.body.get_column(index))
            year_ranges = [parse_year_range(text) for text in texts]
            intervals[:, bound] = np.array([(years or UNBOUNDED)[bound] for years in year_ranges], np.int64)[codes]
            is_invalid |= np.array([years is None for years in year_ranges], bool)[codes]
    is_reversed = intervals[:, 1] < intervals[:, 0]
    intervals[is_reversed, 1] = OPEN_END
    warning_codes = np.select([is_reversed, is_invalid], [2, 1])
    warnings = pd.Categorical.from_codes(warning_codes, pd.Index(["", INVALID_DATE, REVERSED_INTERVAL]))
    return pd.DataFrame(intervals, columns=INTERVAL_COLUMNS).assign(date_warning=warnings)


def get_frame_intervals(frame: pd.DataFrame) -> np.ndarray | None:
    """Return a frame's intervals (n, 2), or None if it has no dates."""
    if "start" not in frame:
        return None
    return frame[INTERVAL_COLUMNS].fillna({"start": OPEN_START, "end": OPEN_END}).to_numpy(np.int64)


def build_interval_columns(intervals: np.ndarray) -> dict[str, pd.api.extensions.ExtensionArray]:
    """Return the nullable columns `start` and `end` of `intervals` (n, 2), or no columns for the shape (n, 0)."""
    bounds = zip(INTERVAL_COLUMNS, intervals.T, strict=False)
    return {name: pd.arrays.IntegerArray(years.copy(), np.abs(years) == OPEN_END) for name, years in bounds}


def _infer_interval_columns(sample: CellTable, first_index: int) -> list[int | None]:
    """Return the first two date columns from `first_index` on. A single one is both start and end."""
    width = sample.modal_width
    candidates = sample.find_filled_columns(first_index)[:MAX_DATE_CANDIDATES] if first_index < width else []
    indices = [index for index in candidates if index < width and _is_date_column(sample.get_column(index))][:2]
    # An empty column after the starts means that all ends are unknown, not that the starts are instants.
    if len(indices) == 1 and indices[0] + 1 < width and not _drop_unknown_dates(sample.get_column(indices[0] + 1)):
        indices.append(indices[0] + 1)
    return [indices[0], indices[-1]] if indices else [None, None]


def _sample_rows(table: CellTable) -> CellTable:
    return table[:: len(table) // SAMPLE_ROW_COUNT + 1]


def _drop_unknown_dates(cells: pd.Series) -> list[str]:
    return [text for text in cells if parse_year_range(text) != UNBOUNDED]


def _can_parse_dates(cells: pd.Series) -> bool:
    """Return whether at least half of the values are valid dates."""
    texts = _drop_unknown_dates(cells)
    return 2 * sum(parse_year_range(text) is not None for text in texts) >= len(texts)


def _is_date_column(cells: pd.Series) -> bool:
    """Return whether over 80% of the values are dates. A bare number may be a weight, so it must be a recent year."""
    texts = _drop_unknown_dates(cells)
    non_dates = [text for text in texts if parse_year_range(text) is None or _NON_YEAR_NUMBER.fullmatch(text)]
    return bool(cells.str.contains("##").any()) or 5 * len(non_dates) < len(texts)
