"""Orders a triple's paths by their effect, groups those that share a triple, and selects the ones to show."""

from typing import NamedTuple

from reasoner.evaluation.scorer import Evidence, Path

MIN_RELATIVE_EFFECT = 0.1  # of the largest effect; a path below it adds nothing
MIN_COMPARABLE_RATIO = 0.75  # of two effects, for the simpler path to be shown first
MIN_OPPOSING_EFFECT = 0.25  # in log-odds; a smaller decrease is within the variation between equivalent paths


class GroupedPath(NamedTuple):
    path: Path
    group: int | None  # from 1; None if the path adds nothing to the score
    is_representative: bool = False  # whether it is the first path of its group


def group_paths(paths: list[Path]) -> list[GroupedPath]:
    """Return the paths of each group, strongest group first, and then those that add nothing.

    The strongest remaining path starts a group. Its representative is the simplest path of comparable strength that
    shares a triple with it, and its other members are the paths that share a triple with the representative. So the
    representatives are independent proofs, and removing the triples of one breaks every path of its group.
    """
    paths, min_effect = sorted(paths, key=_get_strength, reverse=True), _compute_min_effect(paths)
    negligible = [path for path in paths if path.effect is not None and path.effect <= min_effect]
    premises = {path: _get_premises(path) for path in paths if path not in negligible}
    grouped, group = [], 0
    while premises:
        strongest, group = next(iter(premises)), group + 1
        min_strength = MIN_COMPARABLE_RATIO * _get_strength(strongest)
        variants = [path for path in premises if premises[path] & premises[strongest]]
        comparable = [strongest, *(path for path in variants if _get_strength(path) >= min_strength)]
        representative = min(comparable, key=lambda path: (len(path.edges), path.anchored))
        shared = premises.pop(representative)
        grouped.append(GroupedPath(representative, group, is_representative=True))
        grouped += [GroupedPath(path, group) for path in premises if premises[path] & shared]
        premises = {path: triples for path, triples in premises.items() if not triples & shared}
    return grouped + [GroupedPath(path, None) for path in negligible]


def select_paths(paths: list[Path], max_paths: int) -> list[GroupedPath]:
    """Return up to `max_paths` paths that add to the score, representatives before others, or for 0 all paths."""
    grouped = group_paths(paths)
    if not max_paths:
        return grouped
    supporting = [index for index, item in enumerate(grouped) if item.group]
    selected = sorted(supporting, key=lambda index: not grouped[index].is_representative)[:max_paths]
    return [grouped[index] for index in sorted(selected)]


def select_opposing_paths(evidence: Evidence) -> list[Path]:
    """Return the path or link that lowers the score most, or nothing if none lowers it substantially."""
    max_effect = -max(MIN_OPPOSING_EFFECT, _compute_min_effect(evidence.paths))
    opposing = [path for path in (*evidence.paths, *evidence.links) if (path.effect or 0) <= max_effect]
    return sorted(opposing, key=lambda path: path.effect or 0)[:1]


def _get_strength(path: Path) -> float:
    return path.weight if path.effect is None else path.effect


def _compute_min_effect(paths: list[Path]) -> float:
    return MIN_RELATIVE_EFFECT * max([0, *(path.effect or 0 for path in paths)])


def _get_premises(path: Path) -> set[tuple[int, int, int]]:
    """Return the triples that a path depends on. The later hops of a constant rule are only one example of it."""
    return {
        (target, relation >> 1, source) if relation & 1 else (source, relation >> 1, target)
        for source, relation, target in path.edges[: 1 if path.anchored else None].tolist()
    }
