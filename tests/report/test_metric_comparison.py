from reasoner.report.comparison import build_metric_blocks


def test_the_best_value_is_the_highest_metric_or_the_lowest_rank_and_never_a_count():
    first, second = (
        {"test": {"entity": {"mrr": mrr, "mr": mean_rank, "queries": query_count}}}
        for mrr, mean_rank, query_count in ((0.5, 30.0, 9), (0.4, 20.0, 10))
    )
    (block,) = build_metric_blocks([first, {}, second])
    best_texts = {run_index: [cell.text for cell in cells if cell.is_best] for run_index, cells in block.rows}
    assert best_texts == {0: ["0.500"], 2: ["20.0"]}
