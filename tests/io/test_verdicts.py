import pandas as pd
import pytest

from reasoner import ReasonerError
from reasoner.io.verdicts import VERDICT_COLUMNS, read_verdicts, write_verdicts

ROWS = [["=1+1", "is", "007", "accepted"], ["null", "is", 'a,"b"\tc', "rejected"]]


@pytest.mark.parametrize("suffix", [".tsv", ".csv", ".xlsx"])
@pytest.mark.parametrize("rows", [ROWS, []])
def test_verdicts_round_trip(tmp_path, suffix, rows):
    write_verdicts(tmp_path / f"verdicts{suffix}", pd.DataFrame(rows, columns=VERDICT_COLUMNS))
    assert read_verdicts(tmp_path / f"verdicts{suffix}").to_numpy().tolist() == rows


def test_the_last_verdict_takes_precedence_and_rows_without_one_are_skipped(tmp_path):
    path = tmp_path / "checked.csv"
    path.write_text("Verdict;Head;Relation;Tail;score\nAccepted;a;r;b;1\n;a;r;c;1\nREJECTED;a;r;b;1\n")
    assert read_verdicts(path).to_numpy().tolist() == [["a", "r", "b", "rejected"]]


def test_a_missing_file_or_an_invalid_verdict_is_an_error_and_leaves_the_file_unchanged(tmp_path):
    path = tmp_path / "verdicts.csv"
    assert read_verdicts(path, missing_ok=True).columns.tolist() == VERDICT_COLUMNS
    with pytest.raises(ReasonerError, match="no such file"):
        read_verdicts(path)
    path.write_text(text := "head,relation,tail,verdict\na,r,b,maybe\n")
    with pytest.raises(ReasonerError, match=r"line 2: .*accepted or rejected"):
        read_verdicts(path)
    with pytest.raises(ReasonerError, match="accepted or rejected"):
        write_verdicts(path, pd.DataFrame([["a", "r", "b", "yes"]], columns=VERDICT_COLUMNS))
    assert path.read_text() == text
