"""Small files that would exhaust memory or the stack are rejected with a one-line error."""

import subprocess
import sys
import zipfile
from pathlib import Path

import openpyxl
import pytest

from reasoner.errors import ReasonerError
from reasoner.graph.loading import load_dataset

STRAY_CELL_PATH = Path(__file__).parent / "inputs" / "faults" / "stray_cell.xlsx"
# A subprocess isolates a crash, and the address space limit bounds a regression in memory use.
LOAD_SCRIPT = """
import sys
from reasoner.errors import ReasonerError
from reasoner.graph.loading import load_dataset
if sys.platform == "linux":
    import psutil, resource
    limit = psutil.Process().memory_info().vms + (3 << 30)
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
try:
    load_dataset(sys.argv[1])
except ReasonerError as error:
    print(error)
"""
RDF_XML = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="x:" rdf:version="1.2">{}</rdf:RDF>'
ODS_CELL = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'


def get_load_error(path):
    result = subprocess.run([sys.executable, "-c", LOAD_SCRIPT, path], capture_output=True, text=True, timeout=120)
    assert result.returncode == 0, result.stderr
    (message,) = result.stdout.splitlines()
    return message


def count_facts(path, **options):
    return len(load_dataset(path, valid=0, test=0, **options).train)


def write_ods(path, last_cell):
    """Write one fact, then `last_cell` at XFD5000."""
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr(
            "content.xml",
            '<office:document-content><table:table table:name="Facts">'
            f"<table:table-row>{''.join(map(ODS_CELL.format, 'arb'))}</table:table-row>"
            '<table:table-row table:number-rows-repeated="4998"><table:table-cell/></table:table-row>'
            f'<table:table-row><table:table-cell table:number-columns-repeated="16383"/>{last_cell}</table:table-row>'
            "</table:table></office:document-content>",
        )
    return path


def test_xlsx_with_a_distant_cell_is_rejected():
    assert 'sheet "Sheet": 94 filled cells extend to row 5,000 and column XFD' in get_load_error(STRAY_CELL_PATH)


def test_ods_with_a_distant_cell_is_rejected(tmp_path):
    assert "row 5,000 and column XFD" in get_load_error(write_ods(tmp_path / "facts.ods", ODS_CELL.format("x")))


def test_empty_cells_and_unselected_sheets_do_not_count(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["a", "r", "b"])
    workbook.active["XFD5000"].number_format = "0.00"
    workbook.create_sheet("Notes")["XFD5000"] = "x"
    workbook.save(path := tmp_path / "facts.xlsx")
    assert count_facts(path, sheet="Sheet") == 1
    assert count_facts(write_ods(tmp_path / "facts.ods", "<table:table-cell/>")) == 1


@pytest.mark.parametrize("suffix", [".xlsx", ".ods"])
def test_workbook_that_unpacks_past_the_limit_is_rejected(tmp_path, suffix):
    path = write_ods(tmp_path / f"facts{suffix}", "")
    if suffix == ".xlsx":
        workbook = openpyxl.Workbook()
        workbook.active.append(["a", "r", "b"])
        workbook.save(path)
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("padding.xml", "")
        archive.getinfo("padding.xml").file_size = 1 << 30  # only declared, which keeps the test fast
    with pytest.raises(ReasonerError, match="limit of 1,073,741,824 bytes when unpacked"):
        load_dataset(path)


@pytest.mark.parametrize("suffix", [".ttl", ".nt"])
def test_deeply_nested_triple_terms_are_rejected(tmp_path, suffix):
    path = tmp_path / f"facts{suffix}"
    path.write_text("<x:a> <x:r> " + "<<( <x:a#b> <x:r> # >>\n" * 30_000 + "<x:b>" + " )>>" * 30_000 + " .")
    assert "line 1001: triple terms are nested deeper than the limit of 1,000" in get_load_error(path)


def test_nesting_up_to_the_limit_and_delimiters_in_text_are_read(tmp_path):
    text, path = "<<" * 2000, tmp_path / "facts.ttl"
    path.write_text(
        f'# {text}\n<x:a> <x:note> "\\"{text}", \'{text}\', """\n"{text}""" .\n'
        f"<x:a> <x:r> {'<<( <x:a> <x:r> ' * 1000} <x:b> {')>> ' * 1000} .\n"
        f"<x:a> <x:r> {'[ <x:r> ' * 2000} <x:b> {'] ' * 2000} ."
    )
    assert count_facts(path) == 2002


def test_deeply_nested_rdf_xml_is_rejected(tmp_path):
    start, end = '<rdf:Description rdf:about="x:a"><x:r rdf:parseType="Triple">', "</x:r></rdf:Description>"
    innermost = '<rdf:Description rdf:about="x:a"><x:r rdf:resource="x:b"/></rdf:Description>'
    (path := tmp_path / "facts.rdf").write_text(RDF_XML.format(start * 30_000 + innermost + end * 30_000))
    assert "XML elements are nested deeper" in get_load_error(path)


def test_xml_entities_are_expanded_up_to_the_limit(tmp_path):
    declarations = ['<!ENTITY e0 "x:">'] + [f'<!ENTITY e{level + 1} "{f"&e{level};" * 10}">' for level in range(10)]
    body = RDF_XML.format('<rdf:Description rdf:about="&e1;a"><x:r rdf:resource="x:b"/></rdf:Description>')
    (path := tmp_path / "facts.owl").write_text(f"<!DOCTYPE rdf:RDF [{''.join(declarations[:2])}]>{body}")
    assert count_facts(path) == 1
    path.write_text(f"<!DOCTYPE rdf:RDF [{''.join(declarations)}]>{body}")
    assert 'entity "e4" expands to more than the limit' in get_load_error(path)


@pytest.mark.parametrize("line", ["," * 20_000, '"a"' + "," * 20_000, '"' + "," * 200_000], ids=range(3))
def test_line_with_too_many_columns_is_rejected(tmp_path, line):
    (path := tmp_path / "facts.csv").write_text(f"a,r,b\n{line}\nc,r,d\n")
    with pytest.raises(ReasonerError, match="line 2: more than the limit of 16,384 columns"):
        load_dataset(path)
