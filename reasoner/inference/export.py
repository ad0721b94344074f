"""A model's embeddings and rules, as tables with names."""

import numpy as np
import pandas as pd

from reasoner.evaluation.scorer import Rule, TripleScorer
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.paths.rules import compute_rule_score

RULE_COLUMNS = ["relation", "path", "right", "cases", "confidence"]
RULE_LABEL_COLUMNS = ["relation_label", "path_label"]


def build_export_tables(scorer: TripleScorer, vocabulary: GraphVocabulary) -> dict[str, pd.DataFrame]:
    """Return those of `entities`, `relations` and `rules` that the scorer has."""
    tables = {}
    for key, vectors in scorer.get_embeddings().items():
        names = vocabulary.entities if key == "entities" else vocabulary.relations
        table = pd.DataFrame(vectors.detach().float().cpu().numpy()).add_prefix("d")
        table.insert(0, names.item_type, names.names[: len(table)])
        if names.label_by_name:
            table.insert(1, "label", names.labels[: len(table)])
        tables[key] = table
    if rules := scorer.get_rules():
        tables["rules"] = _build_rule_table(rules, vocabulary)
    return tables


def _build_rule_table(rules: list[Rule], vocabulary: GraphVocabulary) -> pd.DataFrame:
    rows, relations = [], vocabulary.relations
    for head, body, support, body_support in sorted(rules, key=lambda rule: rule.head & 1):
        if head & 1:  # a rule that predicts heads is also listed from head to tail
            body = [relation ^ 1 for relation in reversed(body)]
        path, label = (
            " → ".join(vocabulary.format_directed_relation(relation, use_label) for relation in body)
            for use_label in (False, True)
        )
        statistics = support, body_support, support / max(body_support, 1)
        rows.append((relations.names[head >> 1], path, *statistics, relations.labels[head >> 1], label))
    table = pd.DataFrame(rows, columns=RULE_COLUMNS + RULE_LABEL_COLUMNS)
    # Each direction has its own counts. The forward rule comes first, and has those that explanations show.
    table = table.drop_duplicates(["relation", "path"])
    # By confidence alone, the narrow specialisations of a good rule would precede the rule itself.
    order = np.argsort(-compute_rule_score(table["right"].to_numpy(), table["cases"].to_numpy()), kind="stable")
    table = table.iloc[order].sort_values("relation", kind="stable", ignore_index=True)
    return table if relations.label_by_name else table[RULE_COLUMNS]
