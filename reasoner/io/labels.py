"""Resolves the relation labels in a setting to ids."""

from collections.abc import Collection, Iterable, Mapping

from reasoner.errors import ReasonerError, find_closest, format_suggestion
from reasoner.formatting import format_list

MAX_LISTED_RELATIONS = 30


def match_relation_names(
    names: Iterable[str], relations: Collection[str], labels: Mapping[str, str]
) -> dict[str, list[str]]:
    """Return, for each name, the relation with that id, or else all relations with that label."""
    return {
        name: [name] if name in relations else [relation for relation in relations if labels.get(relation) == name]
        for name in names
    }


def require_relations(
    setting: str, names: Iterable[str], relations: Collection[str], labels: Mapping[str, str]
) -> list[str]:
    """Return the relation of each of the `names` in `setting`. Raise if a name is unknown or ambiguous."""
    matches_by_name = match_relation_names(names, relations, labels)
    for name, matches in matches_by_name.items():
        if not matches:
            choices = {*relations, *(labels[relation] for relation in relations if relation in labels)}
            can_suggest = len(choices) <= MAX_LISTED_RELATIONS or find_closest(name, choices) is not None
            suggestion = format_suggestion(name, choices) if can_suggest else " `reasoner inspect` lists them."
            raise ReasonerError(f'{setting}={name}: the facts have no relation "{name}".{suggestion}')
        if len(matches) > 1:
            raise ReasonerError(f"{setting}={name}: that is the label of {format_list(matches, 20)}. Pass the ids.")
    return [matches[0] for matches in matches_by_name.values()]
