"""Tiny runs of every model and data layout, and the outputs that they are compared on.

To record a released run format, run this file with that release installed: `python released_runs.py formatN`.
"""

import json
import sys
import tempfile
from contextlib import chdir
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from reasoner import Reasoner, train
from reasoner.graph.loading import load_dataset

EMBEDDING = {"model.dim": 8, "model.epochs": 6}
RERANKER = {"model.dim": 8, "model.epochs": 2, "model.paths.rules": 12}
NETWORK = RERANKER | {"model.filters": 4, "model.lstm": 4, "model.hidden": 8}
HYBRID = NETWORK | {"model.rounds": 2, "model.embedding.dim": 8, "model.embedding.epochs": 6}
CONVOLUTION = EMBEDDING | {"model.filters": 2, "model.rerank": 10, "model.guide.epochs": 4}
STATIC = {"data": "facts.csv", "data.types": "types.csv"}
DATED = {"data": "dated.csv", "data.bin": 30}
RUN_SETTINGS = {
    "attconvbilstm": STATIC | NETWORK,
    "complex": STATIC | EMBEDDING,
    "conve": STATIC | EMBEDDING | {"model.filters": 2},
    "convkb": STATIC | CONVOLUTION,
    "distmult": STATIC | EMBEDDING,
    "hybrid": STATIC | NETWORK,
    "hyte": DATED | EMBEDDING,
    "minerva": STATIC | {"model.dim": 8, "model.epochs": 2, "model.batches": 3},
    "pathrnn": STATIC | RERANKER,
    "pra": STATIC | {"model.dim": 12, "model.epochs": 2},
    "ptranse": STATIC | EMBEDDING,
    "transe": STATIC | EMBEDDING,
    "transh": STATIC | EMBEDDING,
    "tskgc": DATED | CONVOLUTION,
    "ttranse": DATED | EMBEDDING,
    "hybrid-dated": DATED | HYBRID,
    "hybrid-inductive": HYBRID,
    "hybrid-sheet": {"data": "records.xlsx", "data.key": "name", "data.columns": "works_for,lives_in"} | HYBRID,
    "hybrid-target": STATIC | HYBRID | {"target": "lives_in"},
}
SCORED_FACTS = [
    *((f"person{index}", "lives_in", f"city{city}") for index in (0, 7, 21) for city in (0, 1, 3)),
    ("person2", "works_for", "firm2"),
    ("person2", "works_for", "firm5"),
]


def generate_facts(prefix=""):
    """Return facts in which people live in the city of their firm, and `knows` is noise."""
    rng = np.random.default_rng(len(prefix))
    facts = [
        *((f"person{index}", "works_for", f"firm{index % 8}") for index in range(40)),
        *((f"firm{index}", "based_in", f"city{index % 4}") for index in range(8)),
        *((f"person{index}", "lives_in", f"city{index % 4}") for index in range(40) if index % 7),
        *((f"person{head}", "knows", f"person{tail}") for head, tail in rng.integers(40, size=(40, 2))),
    ]
    rows = [(prefix + head, relation, prefix + tail) for head, relation, tail in facts]
    return pd.DataFrame(rows, columns=["head", "relation", "tail"]).drop_duplicates()


def write_inputs():
    """Write the input files of `RUN_SETTINGS` into the working directory."""
    facts = generate_facts()
    facts.to_csv("facts.csv", index=False)
    entities = pd.concat([facts["head"], facts["tail"]]).drop_duplicates()
    pd.DataFrame({"entity": entities, "type": entities.str.rstrip("0123456789")}).to_csv("types.csv", index=False)
    start = 1990 + np.arange(len(facts)) * 7 % 20
    facts.assign(start=start, end=start + np.arange(len(facts)) % 4).to_csv("dated.csv", index=False)
    cells = facts[facts["relation"].isin(["works_for", "lives_in"])]
    records = cells.pivot(index="head", columns="relation", values="tail").rename_axis(index="name")
    records.assign(remark="unread").to_excel("records.xlsx")


def train_run(name, output_directory):
    """Train one of `RUN_SETTINGS` on the files of `write_inputs`."""
    settings = dict(RUN_SETTINGS[name])
    if name == "hybrid-inductive":
        settings["data"] = replace(load_dataset("facts.csv"), inductive=load_dataset(generate_facts("new ")))
    return train(model=name.partition("-")[0], out=output_directory, **settings)


def compute_outputs(model):
    """Return the tables of each inference method, as lists of JSON rows."""
    tables = {
        "score": model.score(SCORED_FACTS, ["head", "relation", "tail"]),
        "tails": model.predict(head="person7", relation="lives_in", top=3, include_known=True),
        "heads": model.predict(relation="lives_in", tail="city1", top=3),
        "explain": model.explain("person7", "lives_in", "city3", paths=2),
    }
    if not model.dataset.targets:
        tables["relations"] = model.predict(head="person7", tail="city3", top=2)
    if model.has_time:
        tables["at"] = model.predict(head="person7", relation="works_for", at="1995..1997", top=3)
    return {name: json.loads(table.to_json(orient="records")) for name, table in tables.items()}


def main():
    root = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as directory, chdir(directory):
        write_inputs()
        for name in RUN_SETTINGS:
            train_run(name, name)
            outputs = compute_outputs(Reasoner.load(name))
            root.mkdir(exist_ok=True)
            Path(name).move(root / name)
            (root / f"{name}.json").write_text(json.dumps(outputs) + "\n")


if __name__ == "__main__":
    main()
