"""Parses a column of text cells as numbers or dates. The decimal mark and the day order hold for the whole column."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from reasoner.io.cell_table import TEXT_DTYPE

MIN_VALID_FRACTION = 0.8  # of the filled cells, for a column to be numbers or dates
MAX_YEAR = 2200  # of a column of bare numbers with a date header
PREVIEW_CELL_COUNT = 200  # a column with no value among so many cells is text

_BLANK = r"(?i)[-–?]*|n/?a|nan|nat|none|null|unknown|\\N|#[a-z/0]+[!?]?"
_UNIT = r"^([+-]?)\pZ*[$€£¥₹]\pZ*|\pZ*[$€£¥₹%]$"
_DIGIT_GROUP_SPACE = "(\\d)[ \u00a0\u202f'’](\\d{3})"
# GROUP and MARK stand for the thousands separator and the decimal mark. Groups of two digits are Indian.
_NUMBER = r"[+-]?(([1-9]\d{0,2}(GROUP\d\d)*(GROUP\d{3})+|\d+)(MARK\d*)?|MARK\d+)([eE][+-]?\d+)?"
_CODE_VALUE = r"0\d+|\+\d[\d ]{6,}"  # a leading zero, or an international phone number
_CODE_HEADER = re.compile(
    r"\b(u?u?ids?|identifier|key|index|code|zip|zipcode|postcode|postal|phone|telephone|tel|mobile|fax|isbn|issn|ssn"
    r"|ean|upc|sku|iban|no|nr)$|^(id|zip|phone|unnamed)\b|(phone|serial|account|order|invoice) number|编号|电话|邮编"
)
_DATE_HEADER = re.compile(
    r"\b(date|year|born|birth|birthday|dob|died|death|founded|established|released|since|until)\b|日期|年份|出生"
)

_MONTHS = pa.array(["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"])
_TIME = (
    r"(?:[t, ]+(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?\s*(?P<meridiem>[ap]m)?"
    r"\s*(?:(?P<zone_hour>[+-]\d\d):?(?P<zone_minute>\d\d)?)?)?(?:z|utc|[+-]\d\d:\d\d)?"
)
_DATE_PATTERNS = [
    r"(?P<year>[+-]?\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)",
    r"(?P<year>[+-]?\d{4})(?:[-/](?P<month>\d\d?))?(?:-##){0,2}",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)",
    r"(?P<year>\d{1,4})[年년]\s*(?:(?P<month>\d\d?)[月월]\s*(?:(?P<day>\d\d?)[日일])?)?",
    r"(?:(?P<day>\d\d?)(?:st|nd|rd|th|\.)?[ -])?(?P<month_name>[a-z]{3})[a-z]{0,6}\.?,?[ -](?P<year>\d{4})",
    r"(?P<month_name>[a-z]{3})[a-z]{0,6}\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})",
    r"(?P<year>-?\d{1,3})",
]
_YEAR_LAST = r"(?P<FIRST>\d\d?)[-/.](?P<SECOND>\d\d?)[-/.](?P<year>\d{4})"
_EPOCH_YEAR = 1970


class ParsedColumn(NamedTuple):
    values: np.ndarray  # (row_count,) float64, NaN for a blank or invalid cell
    is_date: bool  # a date is a fractional year
    note: str | None = None  # a sentence on an ambiguous format and on invalid cells


def parse_numbers(cells: pd.Series, decimal_mark: str | None = None) -> np.ndarray:
    """Return (n,): the finite number in each cell, or NaN. Currency signs, % and thousands separators are ignored."""
    return _parse_number_column(cells.astype(TEXT_DTYPE).fillna(""), decimal_mark).values


def parse_dates(cells: pd.Series, day_first: bool | None = None) -> np.ndarray:
    """Return (n,): the date in each cell as a fractional year, or NaN. A year or a month stands for its start."""
    return _parse_date_column(cells.astype(TEXT_DTYPE).fillna(""), day_first).values


def convert_years_to_datetimes(years: np.ndarray) -> np.ndarray:
    """Return the datetime64[s] of fractional years, with NaT for NaN."""
    fraction, start = years % 1, (np.floor(years) - _EPOCH_YEAR).astype("datetime64[Y]")
    return start + np.round(fraction * _count_seconds(start)).astype("timedelta64[s]")


def parse_attribute(name: str, cells: pd.Series, is_date: bool | None = None) -> ParsedColumn | None:
    """Return the column `name` as numbers or dates, or None if it has text or codes. `is_date` is its known kind."""
    cells = cells.astype(TEXT_DTYPE).fillna("")
    cells = cells.mask(_match_cells(cells, _BLANK), "")
    is_filled = (cells != "").to_numpy(bool)
    words = re.sub(r"[\W_]+", " ", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)).casefold().strip()
    column: ParsedColumn | None
    if is_date is not None:
        column = _parse_date_column(cells, None) if is_date else _parse_number_column(cells, None)
    else:
        column = _infer_column(words, cells, is_filled)
    if column is None:
        return None
    notes = [column.note] if column.note else []
    if len(invalid := cells[is_filled & np.isnan(column.values)]):
        kind = "date" if column.is_date else "number"
        notes.append(f'Cells without a {kind} count as blank: {len(invalid):,}, such as "{invalid.iloc[0][:40]}".')
    return column._replace(note=f'column "{name}": {" ".join(notes)}' if notes else None)


def _match_cells(cells: pd.Series, pattern: str) -> np.ndarray:
    """Return (n,): whether the RE2 `pattern` matches each whole cell. Its digits are those of ASCII."""
    return pc.match_substring_regex(pa.array(cells), f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def _infer_column(header: str, cells: pd.Series, is_filled: np.ndarray) -> ParsedColumn | None:
    if _CODE_HEADER.search(header) or not _match_cells(cells[is_filled][:PREVIEW_CELL_COUNT], r".*\d.*").any():
        return None
    numbers, has_date_header = _parse_number_column(cells, None), bool(_DATE_HEADER.search(header))
    number_count, min_count = np.isfinite(numbers.values).sum(), MIN_VALID_FRACTION * is_filled.sum()
    if has_date_header or number_count < is_filled.sum():
        dates = _parse_date_column(cells, None)
        is_date = np.isfinite(dates.values)
        # Bare numbers are years only beside full dates, or under a date header.
        has_full_dates = (is_date & np.isnan(numbers.values)).any() and is_date.sum() > number_count
        if is_date.sum() >= min_count and (has_full_dates or (has_date_header and np.nanmax(dates.values) <= MAX_YEAR)):
            return dates
    return numbers if number_count >= min_count and not _match_cells(cells, _CODE_VALUE).any() else None


def _parse_number_column(cells: pd.Series, decimal_mark: str | None) -> ParsedColumn:
    codes, distinct = pd.factorize(cells)
    array = pc.replace_substring_regex(pa.array(distinct.str.strip().str.replace("−", "-")), _UNIT, r"\1")
    for _ in range(2):  # adjacent matches overlap in one digit
        array = pc.replace_substring_regex(array, _DIGIT_GROUP_SPACE, r"\1\2")
    texts = pd.Series(array, dtype=TEXT_DTYPE)
    values, note = _convert_numbers(texts, decimal_mark or "."), None
    if decimal_mark is None and (has_comma := texts.str.contains(",", regex=False).to_numpy(bool)).any():
        alternative = _convert_numbers(texts, ",")
        gain = np.isfinite(alternative).sum() - np.isfinite(values).sum()
        if gain > 0:
            values = alternative
        elif gain == 0 and len(ambiguous := np.flatnonzero(has_comma & np.isfinite(values))):
            example = f'"{texts[ambiguous[0]]}" as {values[ambiguous[0]]:.15g}'
            note = f"Read {example}. If the comma is a decimal mark, write a point instead."
    return ParsedColumn(values[codes], False, note)


def _convert_numbers(texts: pd.Series, decimal_mark: str) -> np.ndarray:
    separator = "," if decimal_mark == "." else "."
    is_valid = _match_cells(texts, _NUMBER.replace("GROUP", f"[{separator}]").replace("MARK", f"[{decimal_mark}]"))
    plain = texts.where(is_valid, "nan").str.replace(separator, "").str.replace(decimal_mark, ".")
    values = pc.cast(pa.array(plain), pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def _parse_date_column(cells: pd.Series, day_first: bool | None) -> ParsedColumn:
    codes, distinct = pd.factorize(cells)
    texts, note = pd.Series(distinct).str.strip().str.lower().str.replace("−", "-"), None
    values = np.full(len(texts), np.nan)
    for pattern in _DATE_PATTERNS:
        values[np.isnan(values)] = _convert_dates(texts[np.isnan(values)], pattern)
    remaining = texts[np.isnan(values)]
    by_day, by_month = (
        _convert_dates(remaining, _YEAR_LAST.replace("FIRST", first).replace("SECOND", second))
        for first, second in (("day", "month"), ("month", "day"))
    )
    if day_first is None:
        gain, ambiguous = np.isfinite(by_day).sum() - np.isfinite(by_month).sum(), remaining[abs(by_day - by_month) > 0]
        day_first = bool(gain > 0)
        if gain == 0 and len(ambiguous):
            day_first = bool(re.match(r"\d+\.", ambiguous.iloc[0]))  # no locale writes month.day.year
            remedy = "If the day is first, write the dates as YYYY-MM-DD."
            note = None if day_first else f'Read "{ambiguous.iloc[0]}" as month, day and year. {remedy}'
    values[np.isnan(values)] = by_day if day_first else by_month
    return ParsedColumn(values[codes], True, note)


def _convert_dates(texts: pd.Series, pattern: str) -> np.ndarray:
    """Return (n,): the fractional year of each text that matches `pattern` and is in the calendar, or NaN."""
    matches = pc.extract_regex(pa.array(texts.tolist(), pa.string()), f"^{pattern}{_TIME}$")
    is_match = matches.is_valid().to_numpy(zero_copy_only=False)
    fields = dict(zip(matches.type.names, matches.drop_null().flatten(), strict=True))

    def get_field(name: str, default: int = 0) -> np.ndarray:
        if name not in fields:
            return np.full(is_match.sum(), default)
        digits = pc.if_else(pc.equal(fields[name], ""), str(default), pc.utf8_ltrim(fields[name], "+"))
        return digits.cast(pa.int64()).to_numpy()

    month, day, hour, minute = get_field("month", 1), get_field("day", 1), get_field("hour"), get_field("minute")
    if "month_name" in fields:
        month = pc.index_in(fields["month_name"], _MONTHS).fill_null(-1).to_numpy() + 1
    meridiem, zone_hour = fields["meridiem"].to_numpy(zero_copy_only=False), get_field("zone_hour")
    hour = np.where(meridiem == "", hour, hour % 12 + 12 * (meridiem == "pm"))
    month_start = (12 * (get_field("year") - _EPOCH_YEAR) + month - 1).astype("datetime64[M]")
    date = month_start + (day - 1).astype("timedelta64[D]")
    is_valid = (
        (month >= 1) & (month <= 12) & (date.astype("datetime64[M]") == month_start) & (hour <= 24) & (minute < 60)
    )
    zone_minutes = 60 * zone_hour + np.where(zone_hour < 0, -1, 1) * get_field("zone_minute")
    instant = date + (60 * (60 * hour + minute - zone_minutes) + get_field("second")).astype("timedelta64[s]")
    start = instant.astype("datetime64[Y]")
    years = start.astype(np.int64) + _EPOCH_YEAR + (instant - start).astype(np.int64) / _count_seconds(start)
    values = np.full(len(texts), np.nan)
    values[is_match] = np.where(is_valid, years, np.nan)
    return values


def _count_seconds(years: np.ndarray) -> np.ndarray:
    """Return the length of each datetime64[Y]."""
    return ((years + np.timedelta64(1, "Y")).astype("datetime64[s]") - years).astype(np.int64)
