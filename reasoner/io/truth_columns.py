"""Finds the rows that a table states to be false."""

from dataclasses import dataclass

import numpy as np

from reasoner.errors import ReasonerError
from reasoner.io.columns import ColumnLayout
from reasoner.io.export_layouts import index_column_keys

# Localized spreadsheets translate their booleans.
FALSE_VALUES = ["false", "no", "n", "f", "0", "0.0", "falsch", "faux", "falso", "否"]
_TRUE_VALUES = ["true", "yes", "y", "t", "1", "1.0", "+1", "wahr", "vrai", "verdadero", "vero", "是"]
_MISSING_VALUES = ["", "none", "null", "nan", "na", "n/a"]
_NEGATIVE_VALUES = [*FALSE_VALUES, "-1", "-1.0", "negative", "neg"]
_POSITIVE_VALUES = [*_TRUE_VALUES, "positive", "pos"]

_NEGATION_KEYS = ["negated", "isnegated", "negation", "negative", "isnegative", "isfalse", "not"]  # as in KGX
_MODIFIER_KEYS = ["predicatemodifier", "modifier", "qualifier"]  # "Not" in SSSOM, "NOT" in GO and HPO annotations
_TRUTH_KEYS = ["label", "truth", "truthvalue", "groundtruth", "istrue", "true", "correct", "iscorrect", "y", "gold"]


@dataclass(frozen=True, eq=False)
class TruthColumn:
    index: int
    is_false: np.ndarray  # (row_count,)


def find_truth_columns(layout: ColumnLayout, is_usable: np.ndarray) -> list[TruthColumn]:
    """Return the columns that state whether a row is true, judged by the rows in `is_usable` (row_count,)."""
    if layout.header is None:
        return _find_unnamed_truth_column(layout, is_usable)
    index_by_key, columns = index_column_keys(layout.header), []
    for key in [*_NEGATION_KEYS, *_MODIFIER_KEYS, *_TRUTH_KEYS]:
        if (index := index_by_key.get(key)) is None or index in layout.triple_indices:
            continue
        cells = layout.body.get_column(index).str.lower()
        if key in _MODIFIER_KEYS:
            if (is_false := cells.str.match(r"not($|\|)").to_numpy(bool)).any() or key == _MODIFIER_KEYS[0]:
                columns.append(TruthColumn(index, is_false))
            continue
        is_invalid = is_usable & ~cells.isin(_POSITIVE_VALUES + _NEGATIVE_VALUES + _MISSING_VALUES + ["not"]).to_numpy()
        if not is_invalid.any():
            false_values = [*_TRUE_VALUES, "not"] if key in _NEGATION_KEYS else _NEGATIVE_VALUES
            columns.append(TruthColumn(index, cells.isin(false_values).to_numpy()))
        elif key == "negated" or (
            2 * is_invalid.sum() < is_usable.sum() and not cells[is_invalid].str.isdecimal().any()
        ):
            row = int(np.argmax(is_invalid))
            raise ReasonerError(
                f"{layout.body.location}, line {layout.body.line_numbers[row]}: expected true or false in "
                f'the column "{layout.header[index]}", got "{cells[row][:80]}". Correct it, or rename the column.'
            )
    return columns


def _find_unnamed_truth_column(layout: ColumnLayout, is_usable: np.ndarray) -> list[TruthColumn]:
    """Return the only column after the triple if it holds 1 and -1, 1 and 0, or true and false."""
    index = layout.min_width
    if layout.declared_width > index or layout.body.filled_widths[is_usable].max(initial=0) != index + 1:
        return []
    cells = layout.body.get_column(index).str.lower()
    values = set(cells[is_usable].unique()) - {""}
    is_boolean = values <= {*_POSITIVE_VALUES, *_NEGATIVE_VALUES}
    if not is_boolean or values <= {"0", "0.0"}:  # a constant 0 is padding
        return []
    is_false = cells.isin(_NEGATIVE_VALUES).to_numpy()
    return [TruthColumn(index, is_false)] if is_false.any() or values <= {"true", "yes"} else []
