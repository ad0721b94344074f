import pandas as pd

from reasoner.report.charts import build_curve_chart, compute_ticks


def test_a_chart_has_round_ticks_that_cover_every_point():
    curves = pd.DataFrame({"epoch": [1, 2, 3], "valid/mrr": [0.31, None, 0.78]})
    chart = build_curve_chart([("red", curves), ("blue", pd.DataFrame())], "valid/mrr", "MRR")
    assert [line.points for line in chart.lines] == [[[1, 0.31], [3, 0.78]]]
    assert (chart.x.ticks, chart.y.ticks) == ([0, 1, 2, 3], [0.3, 0.4, 0.5, 0.6, 0.7, 0.8])
    assert chart.y.to_pixels(0.55) == (chart.y.start + chart.y.end) / 2
    assert chart.y.to_pixels(0.78) < chart.y.to_pixels(0.31)


def test_a_constant_series_gets_two_ticks():
    assert compute_ticks(1, 1) == [1, 1.001]
