"""Prints the probabilities of the example graph's plain gaps, and the largest sum over the answers of one query.

    python -m benchmarks.example_gaps RUN_DIRECTORY

A *plain gap* is a person without a value of a relation, where all teammates who have values share one. The run is
trained with default settings unless it exists.
"""

import argparse
from pathlib import Path

import pandas as pd

from reasoner import Reasoner, train
from reasoner.io.columns import ROLES
from reasoner.resources import DATA_DIRECTORY

FACTS_PATH = DATA_DIRECTORY / "example" / "facts.csv"
README_TRIPLE = "Ada Moreau", "lives in", "Lyon"
RELATIONS = ["works in", "lives in", "uses", "reports to", "speaks"]
ONE_VALUED_RELATIONS = RELATIONS[:-1]


def find_gaps(facts: pd.DataFrame) -> pd.DataFrame:
    """Return `ROLES` for each missing value, with the team's most frequent tail, and `is_plain`."""
    teams = facts[facts["relation"] == "member of"].set_index("head")["tail"]
    rows = []
    for relation in RELATIONS:
        known = facts[facts["relation"] == relation]
        for person in teams.index.difference(known["head"].unique()):
            values = known[known["head"].map(teams) == teams[person]]
            tail_counts = values["tail"].value_counts()
            if tail_counts.index[0] != person:  # a lead reports to nobody
                rows.append((person, relation, tail_counts.index[0], tail_counts.iloc[0] == values["head"].nunique()))
    return pd.DataFrame(rows, columns=[*ROLES, "is_plain"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run_directory", type=Path)
    run_directory = parser.parse_args().run_directory
    model = Reasoner.load(run_directory) if run_directory.exists() else train(data=FACTS_PATH, out=run_directory)
    gaps = find_gaps(pd.read_csv(FACTS_PATH))
    gaps["probability"] = model.score(gaps[ROLES])["probability"]
    summary = gaps[gaps["is_plain"]].groupby("relation")["probability"]
    print(summary.agg(count="size", at_least_90=lambda values: (values >= 0.9).sum(), minimum="min", mean="mean"))
    print(*README_TRIPLE, model.score([README_TRIPLE])["probability"][0].round(3))
    queries = gaps.loc[gaps["relation"].isin(ONE_VALUED_RELATIONS), ROLES].assign(tail="?")
    sums = model.predict(queries=queries, top=0).groupby("query")["probability"].sum()
    print(f"Largest sum of a one-valued query: {sums.max():.3f}")
    print(model.predict("Vera Dubois", "lives in", top=2)[[*ROLES, "probability"]])


if __name__ == "__main__":
    main()
