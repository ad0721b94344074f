import numpy as np
import pytest

from reasoner.evaluation.scorer import Evidence, Path
from reasoner.inference.path_selection import select_opposing_paths, select_paths


def build_path(effect, *edges, weight=0.1, anchored=False):
    return Path(np.array(edges), weight, anchored=anchored, effect=effect)


PROOF = build_path(4.0, (0, 0, 2), (2, 2, 1))
VARIANT = build_path(3.0, (0, 4, 3), (3, 4, 2), (2, 2, 1))  # shares its last triple with PROOF
INDEPENDENT = build_path(2.0, (0, 6, 4), (4, 2, 1))
COINCIDENCE = build_path(0.3, (0, 8, 5), (5, 8, 1), weight=0.5)
OPPOSING = build_path(-1.0, (0, 10, 1))
PATHS = [COINCIDENCE, OPPOSING, INDEPENDENT, VARIANT, PROOF]


@pytest.mark.parametrize(
    ("max_paths", "expected"),
    [
        (0, [(PROOF, 1), (VARIANT, 1), (INDEPENDENT, 2), (COINCIDENCE, None), (OPPOSING, None)]),
        (1, [(PROOF, 1)]),
        (2, [(PROOF, 1), (INDEPENDENT, 2)]),
        (9, [(PROOF, 1), (VARIANT, 1), (INDEPENDENT, 2)]),
    ],
)
def test_a_limit_prefers_independent_proofs_and_drops_paths_that_add_nothing(max_paths, expected):
    assert [item[:2] for item in select_paths(PATHS, max_paths)] == expected


@pytest.mark.parametrize(("effect", "is_proof_first"), [(4.5, True), (9.0, False)])
def test_the_shorter_path_represents_a_group_unless_the_longer_is_much_stronger(effect, is_proof_first):
    variant = build_path(effect, *VARIANT.edges)
    assert select_paths([variant, PROOF], 1)[0].path is (PROOF if is_proof_first else variant)


def test_a_triple_is_shared_in_either_direction_but_not_as_the_example_of_a_constant_rule():
    reversed_hop = build_path(3.0, (0, 4, 3), (3, 4, 4), (4, 7, 0), (0, 12, 1))
    constant = build_path(2.0, (0, 14, 9), (9, 15, 4), (4, 2, 1), anchored=True)
    assert [item.group for item in select_paths([build_path(4.0, *INDEPENDENT.edges), reversed_hop, constant], 0)] == [
        1,
        1,
        2,
    ]


def test_paths_without_a_measured_effect_are_ordered_by_weight_and_all_kept():
    paths = [build_path(None, (0, 0, 1), weight=0.01), build_path(None, (0, 2, 1), weight=0.99)]
    assert [item[:2] for item in select_paths(paths, 5)] == [(paths[1], 1), (paths[0], 2)]
    assert select_opposing_paths(Evidence(paths)) == []


def test_the_evidence_against_is_the_path_or_link_with_the_largest_decrease():
    link = build_path(-2.0, (0, 12, 1))
    assert select_opposing_paths(Evidence(PATHS)) == [OPPOSING]
    assert select_opposing_paths(Evidence(PATHS, links=[link])) == [link]
    assert select_opposing_paths(Evidence([PROOF, build_path(-0.3, (0, 10, 1))])) == []
