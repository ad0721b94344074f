"""Operations on the zip archive of an xlsx workbook, shared by the two editors and by the size check."""

import io
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from xml.dom.minidom import parseString
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError
from zipfile import BadZipFile, ZipFile

lazy from openpyxl.utils.cell import coordinate_to_tuple
lazy from openpyxl.worksheet.cell_range import CellRange

from reasoner.errors import ReasonerError

type MemberTransform = Callable[[str, bytes], bytes]  # from a member's name and content to its new content

ARCHIVE_ERRORS = (BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, SyntaxError, ExpatError)
_WORKBOOK_MEMBER = "xl/workbook.xml"


@contextmanager
def translate_parse_errors(path: Path) -> Iterator[None]:
    """Turn a failure to parse the workbook at `path` for editing into a `ReasonerError`."""
    try:
        yield
    except Exception as error:  # openpyxl propagates the exceptions of all its parsers
        raise ReasonerError(
            f"{path}: cannot edit this workbook ({error}). Save it again as xlsx, or use a .csv file."
        ) from error


def iterate_sheet_members(archive: ZipFile) -> Iterator[tuple[str, str]]:
    """Yield each sheet's name and the name of its archive member. Paths match as leniently as in calamine."""
    members = {"/" + name.lower().replace("\\", "/"): name for name in archive.namelist()}

    def find_members(suffix: str) -> list[str]:
        return [name for path, name in members.items() if path.endswith("/" + suffix.lower().lstrip("./"))]

    def find_elements(suffix: str, tag: str) -> list[ElementTree.Element]:
        roots = (ElementTree.fromstring(archive.read(name)) for name in find_members(suffix))
        return [element for root in roots for element in root.iterfind(f".//{{*}}{tag}")]

    targets = {link.get("Id"): link.get("Target", "") for link in find_elements("workbook.xml.rels", "Relationship")}
    for sheet in find_elements("workbook.xml", "sheet"):
        link_id = next((value for key, value in sheet.items() if key.endswith("}id")), None)
        for member_name in find_members(targets.get(link_id, "")):
            yield sheet.get("name", ""), member_name


def read_sheet_member(content: bytes, sheet_name: str) -> tuple[str, bytes]:
    """Return the member name and the XML of a sheet in the workbook `content`."""
    with ZipFile(io.BytesIO(content)) as archive:
        member_name = dict(iterate_sheet_members(archive))[sheet_name]
        return member_name, archive.read(member_name)


def find_formula_cells(sheet_xml: bytes) -> set[tuple[int, int]]:
    """Return the 1-based (row, column) of each cell that has a formula or lies in an array formula's range."""
    coordinates: set[tuple[int, int]] = set()
    array_ranges = []
    row = max_row = max_column = 0
    for _, element in ElementTree.iterparse(io.BytesIO(sheet_xml)):
        if element.tag.rpartition("}")[2] != "row":
            continue
        # The `r` attribute is optional: without it, a row or a cell follows the previous one.
        row, column = int(element.get("r", row + 1)), 0
        for cell in element.iterfind("{*}c"):
            row, column = coordinate_to_tuple(reference) if (reference := cell.get("r")) else (row, column + 1)
            max_row, max_column = max(max_row, row), max(max_column, column)
            if (formula := cell.find("{*}f")) is not None:
                coordinates.add((row, column))
                if formula.get("ref") and formula.get("t") != "shared":
                    array_ranges.append(CellRange(formula.get("ref")))
        element.clear()
    for array_range in array_ranges:
        array_range.max_row = min(array_range.max_row, max_row)
        array_range.max_col = min(array_range.max_col, max_column)
        coordinates.update(array_range.cells)
    return coordinates


def transform_archive(content: bytes, transform: MemberTransform) -> bytes:
    """Return the zip archive `content`, with `transform` applied to each member."""
    buffer = io.BytesIO()
    with ZipFile(io.BytesIO(content)) as source, ZipFile(buffer, "w") as target:
        for member in source.infolist():
            target.writestr(member.filename, transform(member.filename, source.read(member)), member.compress_type)
    return buffer.getvalue()


def build_edited_workbook(content: bytes, transform: MemberTransform) -> bytes:
    """As `transform_archive`, and make a spreadsheet program recalculate the formulas when it loads the result."""

    def transform_member(member_name: str, xml: bytes) -> bytes:
        if member_name != _WORKBOOK_MEMBER:
            return transform(member_name, xml)
        workbook = parseString(xml)
        for properties in workbook.getElementsByTagNameNS("*", "calcPr"):
            properties.setAttribute("fullCalcOnLoad", "1")
        return workbook.toxml("utf-8")

    return transform_archive(content, transform_member)
