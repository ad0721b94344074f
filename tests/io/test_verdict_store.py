"""Saving a verdict preserves everything else in the verdict file."""

import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import openpyxl
import pytest

from reasoner.errors import ReasonerError
from reasoner.io.verdict_store import VerdictStore
from reasoner.io.verdicts import VERDICT_COLUMNS, read_verdicts

WRITER_PROGRAM = """
import sys
from pathlib import Path
from reasoner.io.verdict_store import VerdictStore

store = VerdictStore(Path(sys.argv[1]))
print(flush=True)
sys.stdin.read()
for index in range(50):
    store.set_verdict([sys.argv[2], "r", f"tail{index}"], "accepted")
"""


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def read_members(path):
    with ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_other_sheets_and_comments_are_kept(tmp_path):
    path = Path(shutil.copy(Path(__file__).parent / "inputs" / "verdicts_two_sheets.xlsx", tmp_path))
    members, expected = read_members(path), read_verdicts(path).to_numpy().tolist()
    store = VerdictStore(path)
    store.set_verdict(expected.pop(0)[:3], None)
    store.set_verdict(expected[0][:3], "rejected")
    store.set_verdict(["=1+1", "a<&", "Order_x0020_Date"], "accepted")
    assert openpyxl.load_workbook(path).sheetnames == ["Verdicts", "Notes"]
    expected[0][3] = "rejected"
    assert read_verdicts(path).to_numpy().tolist() == [*expected, ["=1+1", "a<&", "Order_x0020_Date", "accepted"]]
    changed = {name for name, content in members.items() if read_members(path)[name] != content}
    assert changed == {"xl/workbook.xml", "xl/worksheets/sheet1.xml"}
    assert any(cell.comment for row in openpyxl.load_workbook(path)["Verdicts"] for cell in row)


def test_titles_columns_rows_without_verdicts_and_cached_values_are_kept(tmp_path):
    rows = [["Title"], [], [None, "Verdict", "Head", "Relation", "Tail", "sum"], [None, None, "a", "r", 7, "=1+1"]]
    rows += [[None, None, "b", "r", "c", "no verdict"], [None, None, None, None, None, "=2+2"]]
    path = write_workbook(tmp_path / "verdicts.xlsx", Notes=[["x", "y", "z", "=1+1"]] * 20, Verdicts=rows)
    members = read_members(path)
    with ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content.replace(b"<f>1+1</f><v />", b"<f>1+1</f><v>2</v>"))
    store = VerdictStore(path)
    store.set_verdict(["a", "r", "7"], "accepted")
    verdicts = store.set_verdict(["d", "r", "007"], "rejected")
    assert verdicts.to_numpy().tolist() == [["a", "r", "7", "accepted"], ["d", "r", "007", "rejected"]]
    rows[3][1] = "accepted"
    expected = [(*row, *[None] * (6 - len(row))) for row in [*rows, [None, "rejected", "d", "r", "007"]]]
    assert list(openpyxl.load_workbook(path)["Verdicts"].values) == expected
    values = openpyxl.load_workbook(path, data_only=True)
    assert (values["Verdicts"]["F4"].value, values["Notes"]["D20"].value) == (2, 2)


def test_an_empty_workbook_gets_a_header(tmp_path):
    path = write_workbook(tmp_path / "verdicts.xlsx", First=[], Second=[])
    assert VerdictStore(path).set_verdict(["a", "r", "b"], "accepted").to_numpy().tolist() == [
        ["a", "r", "b", "accepted"]
    ]
    assert openpyxl.load_workbook(path).sheetnames == ["First", "Second"]


def test_a_formula_or_a_merged_range_in_the_verdicts_is_refused_at_start(tmp_path):
    path = write_workbook(
        tmp_path / "verdicts.xlsx", Verdicts=[VERDICT_COLUMNS, ["a", "r", "b", "=E2"], ["a", "r", "c"]]
    )
    with pytest.raises(ReasonerError, match="D2 is a formula"):
        VerdictStore(path)
    workbook = openpyxl.load_workbook(path)
    workbook.active["D2"] = "accepted"
    workbook.active.merge_cells("D2:D3")
    workbook.save(path)
    with pytest.raises(ReasonerError, match="D2:D3 is merged"):
        VerdictStore(path)


@pytest.mark.parametrize(
    "text", ["verdict,head,relation,tail\n,a,r,b\n", "Checked,by,Ann,today\nhead,relation,tail,verdict\n"]
)
def test_a_csv_row_that_is_not_a_verdict_is_refused_at_start(tmp_path, text):
    (path := tmp_path / "verdicts.csv").write_text(text)
    with pytest.raises(ReasonerError, match="would drop them"):
        VerdictStore(path)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("facts.csv", "head,relation,tail\na,b,c\n", "not a file of verdicts"),
        ("notes.csv", "head,relation,tail,verdict,why\na,b,c,accepted,I asked\n", "would drop them"),
        ("open.csv", "head,relation,tail,verdict\na,b,c,\n", "would drop them"),
        ("verdicts.doc", "", "cannot write this kind"),
    ],
)
def test_a_file_of_another_layout_or_format_is_refused_at_start(tmp_path, name, content, message):
    (tmp_path / name).write_text(content)
    with pytest.raises(ReasonerError, match=message):
        VerdictStore(tmp_path / name)


def test_a_csv_keeps_its_header_and_superseded_rows(tmp_path):
    (path := tmp_path / "verdicts.csv").write_text(
        text := "Verdict,Head,Relation,Tail\nAccepted,a,r,b\nrejected,a,r,b\n"
    )
    VerdictStore(path).set_verdict(["c", "r", "d"], "accepted")
    assert path.read_text() == text + "accepted,c,r,d\n"


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet"])
def test_a_new_file_takes_a_verdict_and_its_retraction(tmp_path, suffix):
    store = VerdictStore(tmp_path / "new" / f"verdicts{suffix}")
    for verdict in "accepted", None, "rejected":
        assert store.set_verdict(["a", "r", "b"], verdict)["verdict"].tolist() == ([verdict] if verdict else [])


def test_two_processes_keep_all_verdicts_even_through_a_symlink(tmp_path):
    (link := tmp_path / "link.csv").symlink_to(path := tmp_path / "verdicts.csv")
    commands = [[sys.executable, "-c", WRITER_PROGRAM, target, target.name] for target in (path, link)]
    processes = [subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for command in commands]
    for process in processes:
        with process.stdout:
            process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [process.wait(timeout=300) for process in processes] == [0, 0]
    assert len(read_verdicts(path)) == 100
