"""A data set with two planted rules of two hops."""

import numpy as np

from reasoner.graph.dataset import Dataset, EntityTypes

TRIANGLE_COUNT = 160
FIRST, SECOND, IMPLIED, NOISE = 0, 2, 4, 6  # relation ids
SOURCES = 4 * np.arange(TRIANGLE_COUNT)  # the first of each triangle's four entities
RULE_INDEX = np.arange(TRIANGLE_COUNT) % 2


def create_triangle_dataset(has_noise: bool) -> Dataset:
    """Return disjoint triangles. In one of rule k, FIRST + k followed by SECOND + k implies IMPLIED + k."""
    parts = [
        np.column_stack([SOURCES, FIRST + RULE_INDEX, SOURCES + 1]),
        np.column_stack([SOURCES + 1, SECOND + RULE_INDEX, SOURCES + 2]),
    ]
    implied = np.column_stack([SOURCES, IMPLIED + RULE_INDEX, SOURCES + 2])
    if has_noise:  # a second path of two hops, which also reaches four false targets
        targets = np.concatenate([SOURCES + 2, *np.random.default_rng(0).choice(SOURCES + 2, (4, TRIANGLE_COUNT))])
        parts += [
            np.column_stack([SOURCES, np.full_like(SOURCES, NOISE), SOURCES + 3]),
            np.column_stack([np.tile(SOURCES + 3, 5), np.full_like(targets, NOISE), targets]),
        ]
    train = np.unique(np.concatenate([*parts, implied[40:]]), axis=0)
    names = [str(index) for index in range(4 * TRIANGLE_COUNT)]
    relations = names[: NOISE + 1 if has_noise else NOISE]
    return Dataset(names, relations, EntityTypes.create_untyped(len(names)), train, implied[:20], implied[20:40])
