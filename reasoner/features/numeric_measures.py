"""A *measure* is one number of a pair of entities: the candidate's value, a difference, a ratio or a distance.

Its *background* is its distribution over random pairs of training entities. Nothing here depends on a triple.
"""

import math
import re
from dataclasses import dataclass, field
from itertools import permutations
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from reasoner.graph.attributes import EntityAttributes
from reasoner.runtime.arrays import compute_offsets
from reasoner.runtime.kernels import inline_kernel, kernel

VALUE, DIFFERENCE, RATIO, DISTANCE = range(4)
AXIS_COUNT = 3  # the consecutive columns of a position
BIN_COUNT = 1024  # of equal background probability, unless values repeat
EARTH_RADIUS = 6371.0  # km

MIN_ENTITY_COUNT = 5  # the training entities that have an attribute, for it to be used
MAX_ATTRIBUTE_COUNT, MAX_MATRIX_SIZE = 256, 1 << 26  # the most frequent attributes are used
MAX_COMPARED_DATES = 24  # the date attributes that are compared with one another
MIN_RATIO_SPREAD = 30  # of the 99th to the 1st percentile of a positive attribute, for it to be compared by ratio too
BACKGROUND_SIZE = 32 * BIN_COUNT
EMPTY_BIN_COUNT = 0.5  # added to each bin of the background

_LATITUDE = re.compile(r"(?i)(?<![a-z])lat(?![a-z])|latitude|纬度")
_LONGITUDE = re.compile(r"(?i)(?<![a-z])(lon|lng|long)(?![a-z])|longitude|经度")
_X, _Y, _Z = (re.compile(rf"(?i)(?<![a-z]){axis}(?![a-z])") for axis in "xyz")


class Measure(NamedTuple):
    operation: int
    source_column: int  # of `MeasureSet.values`; a `VALUE` ignores it
    candidate_column: int


class Column(NamedTuple):
    name: str
    is_date: bool = False
    is_geographic: bool = False  # an axis of a point on the Earth's surface, in km


class Background(NamedTuple):
    boundaries: np.ndarray  # (BIN_COUNT - 1,) the inclusive upper bound of each bin but the last
    cumulative: np.ndarray  # (BIN_COUNT + 1,) the probability of the bins before each


@dataclass(frozen=True, eq=False)
class MeasureSet:
    values: np.ndarray  # (entity_count, column_count) float64, NaN where unknown
    columns: list[Column]
    measures: list[Measure]
    trained_count: int
    _backgrounds: dict[Measure, Background] = field(default_factory=dict)

    def find_entities(self, column: int, entity_count: int) -> np.ndarray:
        """Return the ids below `entity_count` that have a value in `column`."""
        return np.flatnonzero(~np.isnan(self.values[:entity_count, column]))

    def get_background(self, measure: Measure) -> Background:
        if measure not in self._backgrounds:
            rng = np.random.default_rng(0)
            sources, candidates = (
                rng.choice(self.find_entities(column, self.trained_count), BACKGROUND_SIZE) for column in measure[1:]
            )
            is_kept = (sources != candidates) | (measure.operation == VALUE)
            sample = np.sort(compute_measures(self.values, *measure, sources[is_kept], candidates[is_kept]))
            boundaries = sample[np.arange(1, BIN_COUNT) * len(sample) // BIN_COUNT]
            counts = np.diff(np.searchsorted(sample, boundaries, "right"), prepend=0, append=len(sample))
            cumulative = compute_offsets(counts) + EMPTY_BIN_COUNT * np.arange(BIN_COUNT + 1)
            self._backgrounds[measure] = Background(boundaries, cumulative / cumulative[-1])
        return self._backgrounds[measure]


_measure_sets: WeakKeyDictionary[EntityAttributes, dict[int, MeasureSet]] = WeakKeyDictionary()


def get_measure_set(attributes: EntityAttributes, trained_count: int) -> MeasureSet:
    """Return the measures that the first `trained_count` entities support, with the values of all entities."""
    cache = _measure_sets.setdefault(attributes, {})
    if trained_count not in cache:
        cache[trained_count] = _build_measure_set(attributes, trained_count)
    return cache[trained_count]


def has_numbers(attributes: EntityAttributes, entity_count: int) -> bool:
    """Return whether a number or a date varies among enough of the first `entity_count` entities to be evidence."""
    return bool(attributes.table.numbers and get_measure_set(attributes, entity_count).measures)


@inline_kernel
def compute_measure(
    values: np.ndarray, operation: int, source_column: int, candidate_column: int, source: int, candidate: int
) -> float:
    """Return NaN if an entity lacks a value that the measure needs."""
    first, second = values[source, source_column], values[candidate, candidate_column]
    if operation == VALUE:
        return second
    if operation == DIFFERENCE:
        return second - first
    if operation == RATIO:
        return second / first if first > 0 else np.nan
    total = 0.0
    for column in range(source_column, source_column + AXIS_COUNT):
        total += (values[candidate, column] - values[source, column]) ** 2
    return math.sqrt(total)


@kernel
def compute_measures(
    values: np.ndarray,
    operation: int,
    source_column: int,
    candidate_column: int,
    sources: np.ndarray,
    candidates: np.ndarray,
) -> np.ndarray:
    """Return (n,): `compute_measure` of each pair."""
    result = np.empty(len(sources))
    for pair in range(len(sources)):
        result[pair] = compute_measure(
            values, operation, source_column, candidate_column, sources[pair], candidates[pair]
        )
    return result


def _build_measure_set(attributes: EntityAttributes, trained_count: int) -> MeasureSet:
    arrays = _collect_attributes(attributes, trained_count)
    columns = [Column(name, attributes.table.numbers[name].is_date) for name in arrays]
    measures = []
    for index, values in enumerate(arrays.values()):
        measures += [Measure(VALUE, index, index), Measure(DIFFERENCE, index, index)]
        lowest, low, high = np.nanquantile(values[:trained_count], [0, 0.01, 0.99])
        if lowest > 0 and high / MIN_RATIO_SPREAD > low and not columns[index].is_date:
            measures.append(Measure(RATIO, index, index))
    dates = [index for index, column in enumerate(columns) if column.is_date][:MAX_COMPARED_DATES]
    measures += [Measure(DIFFERENCE, *pair) for pair in permutations(dates, 2)]
    parts = [np.empty((len(attributes.entities), 0)), *arrays.values()]
    for column, position in _find_positions(arrays):
        position[np.isnan(position).any(axis=1)] = np.nan
        if np.isfinite(position[:trained_count, 0]).sum() >= MIN_ENTITY_COUNT:
            measures.append(Measure(DISTANCE, len(columns), len(columns)))
            columns += [column] * AXIS_COUNT
            parts.append(position)
    return MeasureSet(np.ascontiguousarray(np.column_stack(parts)), columns, measures, trained_count)


def _collect_attributes(attributes: EntityAttributes, trained_count: int) -> dict[str, np.ndarray]:
    """Return the values (entity_count,) of the usable attributes, the most frequent in training first."""
    ids, usable = {entity: index for index, entity in enumerate(attributes.entities)}, []
    for name, attribute in attributes.table.numbers.items():
        entities = np.fromiter((ids.get(entity, len(ids)) for entity in attribute.values), np.int64)
        values = np.fromiter(attribute.values.values(), np.float64)
        trained = values[entities < trained_count]
        if len(trained) >= MIN_ENTITY_COUNT and trained.min() < trained.max():
            usable.append((-len(trained), name, entities, values))
    arrays = {}
    for _, name, entities, values in sorted(usable)[: min(MAX_ATTRIBUTE_COUNT, MAX_MATRIX_SIZE // trained_count)]:
        arrays[name] = np.full(len(ids), np.nan)
        arrays[name][entities[entities < len(ids)]] = values[entities < len(ids)]
    return arrays


def _find_positions(arrays: dict[str, np.ndarray]) -> list[tuple[Column, np.ndarray]]:
    """Return the positions (entity_count, AXIS_COUNT) of attributes whose names differ only in the axis."""
    latitudes, longitudes, xs, ys, zs = (
        {pattern.sub("", name): name for name in arrays if pattern.search(name)}
        for pattern in (_LATITUDE, _LONGITUDE, _X, _Y, _Z)
    )
    positions = []
    for stem in filter(longitudes.__contains__, latitudes):
        latitude, longitude = np.radians(arrays[latitudes[stem]]), np.radians(arrays[longitudes[stem]])
        axes = [np.cos(latitude) * np.cos(longitude), np.cos(latitude) * np.sin(longitude), np.sin(latitude)]
        column = Column(f"{latitudes[stem]}, {longitudes[stem]}", is_geographic=True)
        positions.append((column, EARTH_RADIUS * np.column_stack(axes)))
    for stem in filter(ys.__contains__, xs):
        names = [axis[stem] for axis in (xs, ys, zs) if stem in axis]
        axes = [*(arrays[name] for name in names), np.zeros_like(arrays[xs[stem]])]
        positions.append((Column(", ".join(names)), np.column_stack(axes[:AXIS_COUNT])))
    return positions
