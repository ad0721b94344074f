"""Lays out a triple and its paths as a small graph: the head and the tail on top, and one lane for each group below."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from rich.cells import cell_len, chop_cells

from reasoner.formatting import format_count
from reasoner.graph.dataset import DisplayLabels
from reasoner.inference.explanations import DecodedPath, format_path_statistics

# In pixels. Text cannot be measured without a browser, so the character width slightly exceeds that of most fonts.
CHARACTER_WIDTH = 6.6
ENDPOINT_WIDTH, NODE_WIDTH, NODE_HEIGHT = 212, 140, 40
MIN_WIDTH, EDGE_LENGTH = 960, 152
PORT_SPACING, CORNER_RADIUS = 18, 12  # a port is the point at which a lane meets the head or the tail
_NAMESPACE = re.compile(r"(\w+://\S*[/#]|[a-z]+:(?!/)|concept_)(?=.)")  # of an IRI, a prefixed name or a NELL name


@dataclass(frozen=True)
class Text:
    x: float
    y: float
    lines: list[str]
    tooltip: str


@dataclass(frozen=True)
class Node:
    text: Text  # at the center
    width: float
    height: float = NODE_HEIGHT


class Arrowhead(NamedTuple):
    x: float
    y: float
    angle: int  # in degrees


@dataclass(frozen=True)
class Edge:
    svg_path: str
    arrowhead: Arrowhead
    thickness: float
    text: Text
    dates: Text | None = None


@dataclass(frozen=True)
class Lane:
    edges: list[Edge]
    nodes: list[Node]
    caption: Text
    strength: float  # in [0, 1]: its absolute effect relative to the largest in the drawing, or else its weight
    is_opposing: bool


@dataclass(frozen=True)
class Drawing:
    width: float
    height: float
    endpoints: list[Node]  # the head and the tail
    query_edge: Edge
    lanes: list[Lane]


def draw_paths(
    triple: Sequence[str],
    groups: Sequence[Sequence[DecodedPath]],
    labels: DisplayLabels,
    against: Sequence[DecodedPath] = (),
) -> Drawing:
    """Return the layout of `triple`, the first path of each of `groups`, and the paths `against` it.

    Each arrow points from its triple's head to its tail.
    """
    groups = [group for group in (*groups, *([path] for path in against)) if group[0]["facts"]]
    paths = [group[0] for group in groups]
    max_effect = max((abs(path["effect"] or 0) for path in paths), default=0)
    triples = [triple, *(hop for path in paths for hop in path["facts"])]
    entities = _NameFormatter([name for head, _, tail in triples for name in (head, tail)], labels.entities)
    relations = _NameFormatter([relation for _, relation, _ in triples], labels.relations)
    margin = PORT_SPACING * len(paths) + CORNER_RADIUS + 8
    max_hops = max((len(path["facts"]) for path in paths), default=1)
    width = max(MIN_WIDTH, 2 * margin + max_hops * EDGE_LENGTH + (max_hops - 1) * NODE_WIDTH)

    head, relation, tail = triple
    y = NODE_HEIGHT / 2 + 16
    endpoints = [
        Node(entities.build_text(name, x, y, ENDPOINT_WIDTH - 48), ENDPOINT_WIDTH - 2)
        for name, x in ((head, ENDPOINT_WIDTH / 2), (tail, width - ENDPOINT_WIDTH / 2))
    ]
    query_edge = Edge(
        svg_path=f"M{ENDPOINT_WIDTH} {y}H{width - ENDPOINT_WIDTH - 8}",
        arrowhead=Arrowhead(width - ENDPOINT_WIDTH, y, 0),
        thickness=2,
        text=relations.build_text(relation, width / 2, y, width - 2 * ENDPOINT_WIDTH - 40),
    )
    lanes = []
    bottom = port_y = y + NODE_HEIGHT / 2
    for index, group in enumerate(groups):
        port_x = PORT_SPACING * (len(paths) - index)  # the first lane is innermost, so that no lanes cross
        strength = abs(group[0]["effect"]) / max_effect if max_effect else group[0]["weight"]
        geometry = _LaneGeometry(width, margin, port_x, port_y, bottom + 50)
        lanes.append(_build_lane(head, group, strength, geometry, entities, relations))
        bottom = lanes[-1].caption.y
    return Drawing(width, bottom + 8, endpoints, query_edge, lanes)


def wrap_text(text: str, max_width: float, max_lines: int = 2) -> list[str]:
    """Return up to `max_lines` lines of up to `max_width` pixels. An ellipsis replaces the middle of a longer text."""
    max_cells, text = int(max_width / CHARACTER_WIDTH), " ".join(text.split())
    lines = [""]
    for word in re.findall(r"[^ _/#:-]*[ _/#:-]?", text):
        if lines[-1] and cell_len((lines[-1] + word).rstrip()) > max_cells:
            lines.append("")
        lines[-1] += word
    lines = [line.rstrip() for line in lines if line]
    if len(lines) > max_lines or any(cell_len(line) > max_cells for line in lines):
        lines = chop_cells(text, min(max_cells, cell_len(text) // max_lines + 2))  # in lines of equal length
    if len(lines) > max_lines:
        lines = [*lines[: max_lines - 1], "…" + chop_cells(text[::-1], max_cells - 1)[0][::-1]]
    return lines


class _NameFormatter:
    """Formats the entities or the relations of one drawing, without a common namespace such as `concept:`."""

    def __init__(self, names: list[str], labels: Mapping[str, str]) -> None:
        self.labels = labels
        namespaces = {match[0] if (match := _NAMESPACE.match(name)) else "" for name in names if name not in labels}
        self.prefix_length = len(namespaces.pop()) if len(namespaces) == 1 else 0

    def build_text(self, name: str, x: float, y: float, max_width: float) -> Text:
        return Text(x, y, wrap_text(self.labels.get(name, name[self.prefix_length :]), max_width), name)


@dataclass(frozen=True)
class _LaneGeometry:
    width: float
    margin: float  # left of the lane's first label, and right of its last
    port_x: float  # of the head's port; the tail's is its mirror image
    port_y: float  # the lower border of the head and the tail
    y: float


def _build_lane(
    head: str,
    group: Sequence[DecodedPath],
    strength: float,
    geometry: _LaneGeometry,
    entities: _NameFormatter,
    relations: _NameFormatter,
) -> Lane:
    path, *others = group
    hop_count, y, port_y, radius = len(path["facts"]), geometry.y, geometry.port_y, CORNER_RADIUS
    inner_width = geometry.width - 2 * geometry.margin
    edge_length = (inner_width - (hop_count - 1) * NODE_WIDTH) / hop_count
    thickness = round(1 + 4 * strength**0.75, 2)
    inset = 4 + thickness  # the line ends inside its arrowhead
    edges, nodes, entity = [], [], head
    dates = path.get("dates") or [""] * hop_count
    for hop, (source, relation, target) in enumerate(path["facts"]):
        is_forward = source == entity
        entity = target if is_forward else source
        left = round(geometry.margin + hop * (edge_length + NODE_WIDTH), 1)
        right = round(left + edge_length, 1)
        start_inset, end_inset = (0, inset) if is_forward else (inset, 0)
        if hop == 0:
            svg_path = f"M{geometry.port_x} {port_y + start_inset}V{y - radius}q0 {radius} {radius} {radius}"
            start = Arrowhead(geometry.port_x, port_y, -90)
        else:
            svg_path, start = f"M{left + start_inset} {y}", Arrowhead(left, y, 180)
        if hop == hop_count - 1:
            port_x = geometry.width - geometry.port_x
            svg_path += f"H{port_x - radius}q{radius} 0 {radius} -{radius}V{port_y + end_inset}"
            end = Arrowhead(port_x, port_y, -90)
        else:
            svg_path += f"H{right - end_inset}"
            end = Arrowhead(right, y, 0)
            nodes.append(Node(entities.build_text(entity, right + NODE_WIDTH / 2, y, NODE_WIDTH - 12), NODE_WIDTH))
        text = relations.build_text(relation, left + edge_length / 2, y - thickness / 2, edge_length - 10)
        date_text = Text(text.x, y + thickness / 2, wrap_text(dates[hop], edge_length - 10, max_lines=1), dates[hop])
        edges.append(Edge(svg_path, end if is_forward else start, thickness, text, date_text if dates[hop] else None))
    is_opposing = (path["effect"] or 0) < 0
    statistics = ("Against: " if is_opposing else "") + format_path_statistics(path)
    if others:
        statistics += f"; shares a fact with {format_count(len(others), 'other path')}"
    caption_y = y + (35 if nodes or any(dates) else 20)
    caption = Text(geometry.margin, caption_y, wrap_text(statistics, inner_width), statistics)
    return Lane(edges, nodes, caption, strength, is_opposing)
