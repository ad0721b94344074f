"""The largest input that is accepted. Within these limits a `Graph`'s keys fit 64 bits, and its offsets 32."""

from reasoner.errors import ReasonerError

MAX_BYTES = 1 << 30
MAX_ROWS = 10_000_000
MAX_RELATIONS = 10_000
MAX_ATTRIBUTES = 1_000  # the columns of numbers and dates in a node file
MAX_COLUMNS = 16_384  # the width of an xlsx sheet
MAX_SPARSE_CELLS = 20_000_000  # in the bounding boxes of a workbook's sheets, if below MIN_CELL_DENSITY
MIN_CELL_DENSITY = 0.1  # the fraction of cells that are filled
MAX_NESTING_DEPTH = 1_000  # of RDF triple terms, and of RDF/XML elements
MAX_XML_ENTITY_BYTES = 10_000


def check_limit(limit: int, count: int, unit: str, location: str) -> None:
    if count > limit:
        raise ReasonerError(f"{location}: more than the limit of {limit:,} {unit}. Use a subset of the graph.")
