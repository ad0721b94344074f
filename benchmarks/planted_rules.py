"""Measures how often a planted rule is the first evidence for the held-out triples that it generated.

python -m benchmarks.planted_rules [--facts 20000] [--seed 0] [--out DIRECTORY]

It trains the default model on a graph of `benchmarks.synthetic`, unless `--out` already has that run. It explains each
validation and test triple of a rule's relation, masked, on the whole graph, which contains the rule's body.
The generator may give two relations the same body, or its inverse. Each then proves the other as well as the body does,
so those relations are also left out in a second column.
"""

import argparse
import tempfile
from pathlib import Path

import pandas as pd

from benchmarks.synthetic import Rules, generate_graph
from reasoner import Reasoner, train


def compare_orders(model: Reasoner, rules: Rules) -> pd.DataFrame:
    """Return, for each held-out triple of `rules`, whether its rule is among its paths, and first in each order."""
    held_out = pd.concat(
        pd.DataFrame(model.vocabulary.decode_columns(model.dataset.get_triples(split))) for split in ("valid", "test")
    )
    table = model.score(held_out[held_out["relation"].isin(rules)], explain=True, paths=0)
    rows = []
    for relation, paths in zip(table["relation"], table["paths"], strict=True):
        expected = [name + ("⁻¹" if is_inverse else "") for name, is_inverse in rules[relation]]
        by_weight = sorted(paths, key=lambda path: -path["weight"])
        rows.append(
            {
                "among the paths": any(path["pattern"] == expected for path in paths),
                "first evidence": any(path["pattern"] == expected and path["group"] == 1 for path in paths[:1]),
                "first by attention weight": any(path["pattern"] == expected for path in by_weight[:1]),
            }
        )
    return pd.DataFrame(rows, index=table["relation"])


def find_redundant_relations(rules: Rules) -> list[str]:
    """Return the relations whose body, or its inverse, is also that of another relation."""
    bodies = {
        name: (body, [(relation, not is_inverse) for relation, is_inverse in body[::-1]])
        for name, body in rules.items()
    }
    return [name for name, body in rules.items() if sum(body in forms for forms in bodies.values()) > 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--facts", dest="triple_count", type=int, default=20_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    triples, rules = generate_graph(options.triple_count, options.seed)
    with tempfile.TemporaryDirectory() as directory:
        out = options.out or Path(directory, "run")
        model = (
            Reasoner.load(out) if out.exists() else train(triples, out=out, seed=options.seed, protocols=["relation"])
        )
        results = compare_orders(model, rules)
    subsets = {"all": results, "not redundant": results.drop(find_redundant_relations(rules), errors="ignore")}
    summary = pd.DataFrame({f"{name} ({len(rows)} facts)": rows.mean() for name, rows in subsets.items()})
    print(summary.to_string(float_format="{:.1%}".format))


if __name__ == "__main__":
    main()
