"""Lays out the report's line charts.

It does not use matplotlib: torchmetrics imports that wherever it is installed, which slows the start of training.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

COLORS = ["#3451c6", "#d9730d", "#159a6b", "#c2378f", "#2aa3d4", "#8a6d1f", "#7d4fd1", "#5d6779"]
# In pixels.
CHART_WIDTH, CURVE_HEIGHT, RELIABILITY_HEIGHT = 480, 270, 360
LEFT_MARGIN, RIGHT_MARGIN, TOP_MARGIN, BOTTOM_MARGIN = 62, 14, 10, 44
MAX_TICK_INTERVALS = 6

type Series = Sequence[tuple[str, pd.DataFrame]]  # a color and a table for each run


@dataclass(frozen=True)
class Axis:
    title: str
    ticks: list[float]
    start: float  # the pixel coordinate of the first tick
    end: float  # of the last tick

    def to_pixels(self, value: float) -> float:
        return round(float(np.interp(value, [self.ticks[0], self.ticks[-1]], [self.start, self.end])), 1)


@dataclass(frozen=True)
class Line:
    color: str
    points: list[list[float]]  # x and y
    error_bars: list[list[float]] = field(default_factory=list)  # x, minimum y and maximum y


@dataclass(frozen=True)
class Chart:
    x: Axis
    y: Axis
    lines: list[Line]
    height: int
    has_diagonal: bool = False
    width: int = CHART_WIDTH


def build_curve_chart(series: Series, column: str, title: str) -> Chart | None:
    """Return a chart of `column` by epoch, or None if no run has that column."""
    lines = [
        Line(color, points)
        for color, table in series
        if (points := table.reindex(columns=["epoch", column]).dropna().to_numpy().tolist())
    ]
    if not lines:
        return None
    epochs, values = np.concatenate([line.points for line in lines]).T
    axes = {"Epoch": compute_ticks(0, epochs.max(), 1), title: compute_ticks(values.min(), values.max())}
    return build_line_chart(axes, lines, CURVE_HEIGHT)


def build_reliability_chart(series: Series) -> Chart | None:
    """Return the reliability diagram of tables from `compute_reliability`, or None if all are empty."""
    lines = [
        Line(
            color,
            bins[["probability", "precision"]].to_numpy().tolist(),
            bins[["probability", "lower_bound", "upper_bound"]].to_numpy().tolist(),
        )
        for color, bins in series
        if len(bins)
    ]
    axes = dict.fromkeys(["Predicted probability", "Estimated fraction that is true"], compute_ticks(0, 1))
    return build_line_chart(axes, lines, RELIABILITY_HEIGHT, has_diagonal=True) if lines else None


def compute_ticks(low: float, high: float, min_step: float = 0.001) -> list[float]:
    """Return evenly spaced round numbers that cover [low, high]."""
    exact_step = max((high - low) / MAX_TICK_INTERVALS, min_step)
    round_steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(exact_step))
    step = round_steps[round_steps >= exact_step * 0.999][0]
    first_index = np.floor(low / step)
    return (np.arange(first_index, max(np.ceil(high / step), first_index + 1) + 1) * step).round(9).tolist()


def build_line_chart(axes: dict[str, list[float]], lines: list[Line], height: int, has_diagonal: bool = False) -> Chart:
    """`axes` maps the titles of the x axis and the y axis to their ticks."""
    x, y = axes.items()
    x_axis, y_axis = Axis(*x, LEFT_MARGIN, CHART_WIDTH - RIGHT_MARGIN), Axis(*y, height - BOTTOM_MARGIN, TOP_MARGIN)
    return Chart(x_axis, y_axis, lines, height, has_diagonal)
