"""Parses TSV, CSV and space-separated text, and detects its encoding and separator."""

import csv
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import batched

import chardet
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from reasoner.errors import ReasonerError
from reasoner.io.cell_table import TEXT_ROWS_TYPE, CellTable
from reasoner.io.columns import ROLES
from reasoner.io.headers import MAX_COMMENT_ROWS
from reasoner.io.limits import MAX_COLUMNS, MAX_ROWS, check_limit

# With more candidates, chardet misidentifies short cp1252 files as Central European.
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "gb18030"]
ENCODING_SAMPLE_BYTES = 1 << 20
SAMPLE_LINE_LENGTH = 1 << 20
SAMPLE_LINE_COUNT = 200
RECORD_BLOCK_SIZE = 500  # few live lists at a time keep garbage collection cheap


def parse_delimited_text(data: bytes, location: str, separator: str | None = None) -> CellTable:
    """Return the cells of a text file, with any line terminators. If `separator` is None, it is detected."""
    text, encoding = _decode_text(data, location)
    text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\n\x1a")
    check_limit(MAX_ROWS, text.count("\n"), "rows", location)
    lines = pc.split_pattern(pa.array([text], pa.large_string()), "\n").flatten()
    separator = separator or _detect_separator(_sample_lines(lines))
    if separator == " ":
        lines = pc.utf8_trim_whitespace(lines)
    if '"' in text:
        table = _parse_quoted_lines(lines.to_pylist(), separator, location)
    elif separator == " ":
        table = CellTable.from_rows(location, pc.ascii_split_whitespace(lines, max_splits=MAX_COLUMNS))
    else:
        table = CellTable.from_rows(location, pc.split_pattern(lines, separator, max_splits=MAX_COLUMNS))
    table = replace(table, separator=separator)
    if encoding.startswith("utf"):
        return table
    return replace(table, notes=(f"{location}: read as {encoding}. If names are garbled, save it as UTF-8.",))


def _decode_text(data: bytes, location: str) -> tuple[str, str]:
    """Return the text and its encoding, which is detected from the first non-ASCII byte on."""
    if data.isascii() and b"\0" not in data:  # chardet would report cp1252; NUL bytes may be UTF-16 or UTF-32
        return data.decode(), "utf-8"
    first_non_ascii = int(np.argmax(np.frombuffer(data, np.int8) < 0))
    start = max(first_non_ascii // 4 * 4 - 32, 0)  # aligned to the code units of UTF-16 and UTF-32
    sample = data[start : start + ENCODING_SAMPLE_BYTES + 1]  # the extra byte tells chardet that it is truncated
    detected = chardet.detect(sample, max_bytes=ENCODING_SAMPLE_BYTES, include_encodings=ENCODINGS, compat_names=False)
    encoding = detected["encoding"] or "utf-8"  # chardet names no encoding for text with many control characters
    remedy = "Save it as UTF-8 CSV, TSV, xlsx or Parquet."
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line_number = data.count(b"\n", 0, error.start) + 1
        raise ReasonerError(
            f"{location}, line {line_number}: not text in a known encoding (invalid {encoding}). {remedy}"
        ) from error
    if "\0" in text:
        raise ReasonerError(f"{location}: not text in a known encoding. {remedy}")
    return text, encoding


def _sample_lines(lines: pa.Array) -> list[str]:
    """Return the first non-empty lines, after any block of comments, such as the metadata of an SSSOM file."""
    lines = lines[:MAX_COMMENT_ROWS]
    lines = lines.filter(pc.not_equal(lines, ""))
    start = max(pc.index(pc.starts_with(lines, "#"), False).as_py() - 1, 0)  # the last may be the header
    return [line[:SAMPLE_LINE_LENGTH] for line in lines[start : start + SAMPLE_LINE_COUNT].to_pylist()]


def _is_space_separated(line: str) -> bool:
    return len(line.removesuffix(" .").split()) == 3


def _detect_separator(sample: list[str]) -> str:
    """Return the separator that splits the most lines into equal widths. Space is only the fallback."""
    scores = {}
    for separator in "\t;|,":
        if sample and sample[0].split(separator, 3)[:3] == ROLES:  # this package's own output
            return separator
        width_counts = Counter(len(cells) for _, cells in _iterate_records(sample, separator) if len(cells) > 1)
        split_count = width_counts.total()
        space_separated_count = sum(separator not in line and _is_space_separated(line) for line in sample)
        if space_separated_count and separator != "\t":  # then a line with one comma may have it in a name
            is_plausible = all(map(_is_space_separated, sample)) and 2 * width_counts[2] > split_count
            space_separated_count += width_counts[2] if is_plausible else 0
        if split_count >= max(space_separated_count, 1) or (split_count and separator == "\t"):
            is_mostly_tabs = separator == "\t" and 2 * split_count > len(sample)
            consistency = max(count * min(width - 1, 2) for width, count in width_counts.items())
            scores[separator] = (is_mostly_tabs, consistency)
    return max(scores, key=scores.__getitem__, default=" ")


def _iterate_records(lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each record's line number and cells. A quote that does not enclose a cell is part of the name."""
    line_index = 0
    while line_index < len(lines):
        reader_start = line_index
        remaining_lines = (lines[index] + "\n" for index in range(reader_start, len(lines)))
        reader = csv.reader(remaining_lines, delimiter=separator, skipinitialspace=True, strict=True)
        with suppress(csv.Error):
            for cells in reader:
                end = reader_start + reader.line_num
                if end > line_index + 1 and _contains_separate_rows(lines[line_index:end], separator, len(cells)):
                    break
                yield line_index + 1, cells if len(cells) <= MAX_COLUMNS else cells[: MAX_COLUMNS + 1]
                line_index = end
        if line_index < len(lines):  # this line has an unpaired quote, so split it literally and restart the reader
            yield line_index + 1, lines[line_index].split(separator if separator != " " else None, MAX_COLUMNS)
            line_index += 1


def _contains_separate_rows(lines: list[str], separator: str, width: int) -> bool:
    """Return whether `lines` are complete rows between two unpaired quotes, rather than one multi-line cell."""
    first_line, last_line = lines[0], lines[-1]
    if separator in ",;" and separator + " " not in first_line:
        last_line = last_line.replace(separator + " ", "")  # punctuation, as in "Lyon, Rhone, France"
    return all(line.count(separator) >= max(2, width - 1) for line in (first_line, last_line))


def _parse_quoted_lines(lines: list[str], separator: str, location: str) -> CellTable:
    line_numbers, blocks = [], []
    for block in batched(_iterate_records(lines, separator), RECORD_BLOCK_SIZE, strict=False):
        line_numbers += [line_number for line_number, _ in block]
        blocks.append(pa.array([cells for _, cells in block], TEXT_ROWS_TYPE))
    return CellTable.from_rows(location, pa.concat_arrays(blocks), np.array(line_numbers))
