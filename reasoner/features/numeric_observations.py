"""States how a pair's numbers compare with those of its relation's known pairs."""

import math
from typing import NamedTuple

import numpy as np

from reasoner.evaluation.scorer import Observation
from reasoner.features.numeric_histograms import MIN_PAIR_COUNT, NumericStatistics
from reasoner.features.numeric_measures import DIFFERENCE, DISTANCE, EARTH_RADIUS, RATIO, VALUE, Column, Measure

NUMERIC_PART = "numeric"
MAX_OBSERVATIONS = 2  # of a pair
WINDOW_FRACTIONS = 0.8, 0.4, 0.2  # of the known pairs, in the ranges that may be quoted
MIN_LIFT = 1.5  # of the known pairs' fraction in a range over that of random pairs
MIN_LOG_LIKELIHOOD_RATIO = 6.0  # of the known pairs' count in a range; below it, the best range may be a coincidence
DAYS_PER_YEAR = 365.25


class _Window(NamedTuple):
    divergence: float  # between the two fractions, as Bernoulli distributions
    low: float
    high: float
    known_fraction: float
    random_fraction: float


def describe_pair(
    statistics: NumericStatistics, source: int, directed_relation: int, candidate: int, masked_pair: np.ndarray
) -> list[Observation]:
    """Return observations on the measures in which the pair is most typical of the relation, one for each attribute."""
    histograms, measure_set, matches = statistics.histograms, statistics.measure_set, []
    for histogram in range(*histograms.relation_offsets[directed_relation : directed_relation + 2]):
        pairs = np.array([[source, candidate], masked_pair])
        value, masked_value = statistics.compute_pair_measures(histogram, *pairs.T)
        sample, measure = statistics.samples[histogram], Measure(*histograms.measure[histogram].tolist())
        if not np.isnan(masked_value):
            sample = np.delete(sample, np.searchsorted(sample, masked_value))
        if np.isnan(value) or len(sample) < MIN_PAIR_COUNT:
            continue
        if window := _find_window(sample, value, *measure_set.get_background(measure)):
            # A distance says more than a difference on one of its axes, and that more than the candidate's value.
            matches.append((measure.operation == DISTANCE, measure.operation != VALUE, window, measure, value))
    observations: dict[int, Observation] = {}
    for _, _, window, measure, value in sorted(matches, reverse=True):
        segments = _format_match(measure_set.columns, measure, source, candidate, value, window)
        observations.setdefault(measure.candidate_column, Observation(NUMERIC_PART, segments))
    return list(observations.values())[:MAX_OBSERVATIONS]


def _find_window(sample: np.ndarray, value: float, boundaries: np.ndarray, background: np.ndarray) -> _Window | None:
    """Return the range around `value` that best separates the sorted `sample` from the background, if one does."""
    sizes = np.ceil(np.array(WINDOW_FRACTIONS) * len(sample)).astype(np.int64)
    low = np.minimum(np.concatenate([sample[: len(sample) - size + 1] for size in sizes]), value)
    high = np.maximum(np.concatenate([sample[size - 1 :] for size in sizes]), value)
    known = (np.searchsorted(sample, high, "right") - np.searchsorted(sample, low)) / len(sample)
    random = background[np.searchsorted(boundaries, high) + 1] - background[np.searchsorted(boundaries, low)]
    with np.errstate(divide="ignore", invalid="ignore"):
        divergence = known * np.log(known / random) + np.nan_to_num((1 - known) * np.log((1 - known) / (1 - random)))
    best = np.argmax(np.where(known >= MIN_LIFT * random, divergence, -1))
    if known[best] < MIN_LIFT * random[best] or divergence[best] * len(sample) < MIN_LOG_LIKELIHOOD_RATIO:
        return None
    return _Window(divergence[best], low[best], high[best], known[best], random[best])


def _format_match(
    columns: list[Column], measure: Measure, source: int, candidate: int, value: float, window: _Window
) -> tuple[str | int, ...]:
    first, second = columns[measure.source_column], columns[measure.candidate_column]
    numbers, unit = np.array([value, window.low, window.high]), ""
    subject: tuple[str | int, ...] = f"{second.name} of ", candidate
    other: tuple[str | int, ...] = ("that of " if first == second else f"{first.name} of "), source
    if measure.operation == DIFFERENCE:
        if value < 0:
            numbers = -numbers
        if second.is_date:
            is_short = abs(numbers).max() < 2
            numbers, unit = (np.round(numbers * DAYS_PER_YEAR, 2), " days") if is_short else (numbers, " years")
        words = ("after", "before") if second.is_date else ("above", "below")
        statement = *subject, f" is {_format_number(numbers[0])}{unit} {words[int(value < 0)]} ", *other
    elif measure.operation == RATIO:
        statement = *subject, f" is {_format_number(value)} times ", *other
    elif measure.operation == DISTANCE:
        if second.is_geographic:  # from the chord to the arc
            numbers, unit = 2 * EARTH_RADIUS * np.arcsin(np.minimum(numbers / (2 * EARTH_RADIUS), 1)), " km"
        axes = "" if second.is_geographic else f" in {second.name}"
        statement = source, " and ", candidate, f" are {_format_number(numbers[0])}{unit} apart{axes}"
    else:
        statement = *subject, f" is {_format_number(value, second.is_date)}"
    is_year = second.is_date and not unit
    bounds = " to ".join(dict.fromkeys(_format_number(bound, is_year) for bound in sorted(numbers[1:])))
    random = f"{window.random_fraction:.0%}" if window.random_fraction >= 0.01 else "under 1%"
    fractions = f"{window.known_fraction:.0%} of this relation's pairs, and for {random} of random pairs"
    return *statement, f"; {bounds}{unit} holds for {fractions}"


def _format_number(value: float, is_year: bool = False) -> str:
    if is_year:
        return str(math.floor(value))
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value + 0.0:.3g}"
