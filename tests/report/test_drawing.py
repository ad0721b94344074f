from reasoner.graph.dataset import DisplayLabels
from reasoner.report.drawing import draw_paths, wrap_text


def build_path(effect, *triples):
    return {"effect": effect, "weight": 0.5, "facts": [list(triple) for triple in triples], "cases": None}


def test_arrows_point_to_the_tail_of_their_triple_and_thicken_with_the_effect():
    groups = [[build_path(0.8, "arx", "ysx", "ytb")], [build_path(0.2, "bua")]]
    drawing = draw_paths("aqb", groups, DisplayLabels({"x": "Ex"}))
    (first_lane, second_lane), (head, tail) = drawing.lanes, drawing.endpoints
    inner_texts = [node.text for node in first_lane.nodes]
    assert [text.lines for text in inner_texts] == [["Ex"], ["y"]]

    def find_target(edge):
        return min([head.text, *inner_texts, tail.text], key=lambda text: abs(text.x - edge.arrowhead.x)).tooltip

    assert [find_target(edge) for edge in first_lane.edges + second_lane.edges] == ["x", "x", "b", "a"]
    assert first_lane.edges[0].thickness > second_lane.edges[0].thickness


def test_a_group_takes_one_lane_and_the_evidence_against_takes_the_last():
    group = [build_path(2, "arx", "xsb"), build_path(1, "arx", "xtb")]
    lanes = draw_paths("aqb", [group], DisplayLabels(), [build_path(-1, "aub")]).lanes
    assert [(lane.caption.tooltip, lane.strength, lane.is_opposing) for lane in lanes] == [
        ("effect +2.00, weight 0.50; shares a fact with 1 other path", 1, False),
        ("Against: effect -1.00, weight 0.50", 0.5, True),
    ]


def test_a_namespace_is_omitted_only_if_all_entities_have_it():
    for tail, expected in ("concept:b", [["a"], ["b"]]), ("other:b", [["concept:a"], ["other:b"]]):
        drawing = draw_paths(["concept:a", "r", tail], [], DisplayLabels())
        assert [node.text.lines for node in drawing.endpoints] == expected


def test_a_long_name_wraps_between_words_and_keeps_both_ends():
    assert wrap_text("Ada Moreau of Lyon", 80) == ["Ada Moreau", "of Lyon"]
    assert wrap_text("start" + "x" * 200 + "end", 80) == ["startxxxxxxx", "…xxxxxxxxend"]
    assert wrap_text("北" * 10, 80) == ["北" * 6, "北" * 4]
