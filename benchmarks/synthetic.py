"""A seeded graph of any size, with heavy-tailed degrees and planted rules.

python -m benchmarks.synthetic FILE --facts 3000000 [--hub 0] [--seed 0]
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from reasoner.io.columns import ROLES

TRIPLES_PER_ENTITY = 10
BASE_RELATION_COUNT, RULE_COUNT = 20, 20
ZIPF_EXPONENT = 0.75
MAX_DERIVED_FRACTION = 0.25  # of all triples
RULE_CONFIDENCE = 0.8
MAX_PAIRS_PER_HEAD = 50  # a rule derives nothing for a head with more

type Rules = dict[str, list[tuple[str, bool]]]  # each head relation's body: a relation and `is_inverse` for each hop


def generate_graph(triple_count: int, seed: int = 0, hub_degree: int = 0) -> tuple[pd.DataFrame, Rules]:
    """Return `triple_count` distinct triples, of which `hub_degree` share one tail, and the planted rules.

    Tails follow a Zipf distribution. A rule has 2 or 3 hops, and applies to a random subset of the heads.
    """
    rng, entity_count = np.random.default_rng(seed), triple_count // TRIPLES_PER_ENTITY
    triples_per_rule = int((triple_count - hub_degree) * MAX_DERIVED_FRACTION / RULE_COUNT)
    cumulative_weight = np.cumsum(np.arange(1, entity_count + 1) ** -ZIPF_EXPONENT)

    def sample_pairs(count: int) -> pd.DataFrame:
        heads, entities_by_rank = rng.integers(entity_count, size=count), rng.permutation(entity_count)
        ranks = np.searchsorted(cumulative_weight, cumulative_weight[-1] * rng.random(count))
        return pd.DataFrame({"head": heads, "tail": entities_by_rank[ranks]})

    base_size = (triple_count - hub_degree - triples_per_rule * RULE_COUNT) // BASE_RELATION_COUNT
    base_pairs = [sample_pairs(base_size).query("head != tail").drop_duplicates() for _ in range(BASE_RELATION_COUNT)]
    tables, rules = [], {}
    for index in range(RULE_COUNT):
        first, *others = rng.choice(BASE_RELATION_COUNT, 2 + index % 2, replace=False).tolist()
        body = [(first, index % 4 >= 2), *((relation, False) for relation in others)]
        pairs = _join_body(base_pairs, body)
        pairs = pairs.iloc[np.argsort(rng.permutation(entity_count)[pairs["head"]], kind="stable")]
        tables.append(
            pairs[rng.random(len(pairs)) < RULE_CONFIDENCE][:triples_per_rule].assign(relation=f"rule{index}")
        )
        rules[f"rule{index}"] = [(f"r{relation}", is_inverse) for relation, is_inverse in body]
    members = rng.permutation(max(entity_count, hub_degree))[:hub_degree] + 1
    tables.append(pd.DataFrame({"head": members, "tail": 0, "relation": "member of"}))
    tables += [pairs.assign(relation=f"r{index}") for index, pairs in enumerate(base_pairs)]
    noise_count = 2 * (triple_count - sum(map(len, tables)))  # oversampled, since some are duplicates
    tables.append(sample_pairs(noise_count).drop_duplicates().assign(relation="noise"))
    triples = pd.concat(tables)[:triple_count].sample(frac=1, random_state=seed, ignore_index=True)
    return triples.assign(**{role: "e" + triples[role].astype(str) for role in ("head", "tail")})[ROLES], rules


def _join_body(base_pairs: list[pd.DataFrame], body: list[tuple[int, bool]]) -> pd.DataFrame:
    """Return the distinct pairs that `body` connects, other than self-loops and those of heads with too many."""
    pairs, *hops = (
        base_pairs[relation].set_axis(["tail", "head"], axis=1) if is_inverse else base_pairs[relation]
        for relation, is_inverse in body
    )
    for hop in hops:
        pairs = pairs.rename(columns={"tail": "via"}).merge(hop.rename(columns={"head": "via"}))
        pairs = pairs[["head", "tail"]].drop_duplicates()
    pair_count = pairs.groupby("head")["tail"].transform("size")
    return pairs[(pairs["head"] != pairs["tail"]) & (pair_count <= MAX_PAIRS_PER_HEAD)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--facts", type=int, default=300_000)
    parser.add_argument("--hub", type=int, default=0)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    generate_graph(options.facts, options.seed, options.hub)[0].to_csv(options.file, sep="\t", index=False)


if __name__ == "__main__":
    main()
