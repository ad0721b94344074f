"""A synthetic biomedical graph of a million triples, whose sparse relation "treats" follows planted rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from operator import matmul

import numpy as np
import pandas as pd
from scipy import sparse

type RuleBody = tuple[str, ...]  # relation ids; the prefix "~" marks an inverse
type RelationPairs = Mapping[str, np.ndarray]  # by relation id, the heads and tails (n, 2) of its triples

ENTITY_COUNTS = {"Compound": 1500, "Disease": 300, "Gene": 20_000, "Pathway": 2000, "Tissue": 400, "Effect": 5000}
# Id, label, head type, tail type and triple count. With the target relation, the counts sum to a million.
BACKGROUND_RELATIONS = [
    ("CbG", "binds", "Compound", "Gene", 4000),
    ("CiG", "inhibits", "Compound", "Gene", 1500),
    ("CuG", "upregulates", "Compound", "Gene", 20_000),
    ("CdG", "downregulates", "Compound", "Gene", 20_000),
    ("CrC", "resembles", "Compound", "Compound", 1500),
    ("CcE", "causes", "Compound", "Effect", 100_000),
    ("DaG", "is associated with", "Disease", "Gene", 1500),
    ("DmG", "is marked by", "Disease", "Gene", 600),
    ("DuG", "raises", "Disease", "Gene", 8000),
    ("DdG", "lowers", "Disease", "Gene", 8000),
    ("DlT", "localises to", "Disease", "Tissue", 3600),
    ("DpE", "presents", "Disease", "Effect", 3300),
    ("GiG", "interacts with", "Gene", "Gene", 150_000),
    ("GrG", "regulates", "Gene", "Gene", 200_000),
    ("GpP", "takes part in", "Gene", "Pathway", 177_500),
    ("TeG", "expresses", "Tissue", "Gene", 300_000),
]
TARGET_RELATION, TARGET_LABEL = "CtD", "treats"
# The number of target triples that are sampled from the pairs that each rule body connects.
PLANTED_RULES = {("CbG", "~DaG"): 225, ("CiG", "GiG", "~DmG"): 150, ("CrC", TARGET_RELATION): 75}
RANDOM_TARGET_COUNT = 50
LOG_WEIGHT_STD = 0.8  # of the log-normal entity weights, whose heavy tail creates hubs
OVERSAMPLING_FACTOR = 3  # compensates for the duplicates and self-loops that are dropped
QUERY_COMPOUND_COUNT = 50


@dataclass(frozen=True, eq=False)
class DrugSample:
    files: dict[str, bytes]  # by file name
    rule_confidence: dict[RuleBody, float]  # the fraction of each body's pairs that were sampled as target triples


def generate_drug_sample(seed: int = 0, scale: float = 1.0) -> DrugSample:
    """Generate the graph. `scale` multiplies both the entity counts and the triple counts."""
    rng, nodes = np.random.default_rng(seed), _build_node_table(scale)
    weights = rng.lognormal(0, LOG_WEIGHT_STD, len(nodes))

    def sample_pairs(head_type: str, tail_type: str, count: int) -> np.ndarray:
        domains = [np.flatnonzero(nodes["kind"] == entity_type) for entity_type in (head_type, tail_type)]
        heads, tails = (
            rng.choice(domain, OVERSAMPLING_FACTOR * count, p=weights[domain] / weights[domain].sum())
            for domain in domains
        )
        return pd.DataFrame(np.column_stack([heads, tails])[heads != tails]).drop_duplicates().to_numpy()[:count]

    pairs = {
        relation: sample_pairs(head_type, tail_type, int(count * scale))
        for relation, _, head_type, tail_type, count in BACKGROUND_RELATIONS
    }
    pairs[TARGET_RELATION] = sample_pairs("Compound", "Disease", int(RANDOM_TARGET_COUNT * scale))
    rule_confidence: dict[RuleBody, float] = {}
    for body, count in PLANTED_RULES.items():
        known = compute_body_matrix((TARGET_RELATION,), pairs, len(nodes))
        candidates = np.column_stack((compute_body_matrix(body, pairs, len(nodes)) > known).nonzero())
        sampled = rng.permutation(candidates)[: int(count * scale)]
        pairs[TARGET_RELATION] = np.concatenate([pairs[TARGET_RELATION], sampled])
        rule_confidence[body] = len(sampled) / len(candidates)
    return DrugSample(_format_files(nodes, pairs, seed), rule_confidence)


def compute_body_matrix(body: RuleBody, pairs: RelationPairs, entity_count: int) -> sparse.csr_array:
    """Return (entity_count, entity_count): 1 for each pair that `body` connects."""
    hops = (pairs[relation[1:]][:, ::-1] if relation.startswith("~") else pairs[relation] for relation in body)
    matrices = (sparse.csr_array((np.ones(len(hop)), tuple(hop.T)), (entity_count, entity_count)) for hop in hops)
    return reduce(matmul, matrices).sign()


def _build_node_table(scale: float) -> pd.DataFrame:
    rows = [
        (f"{entity_type[0]}{index:05}", f"{entity_type} {index}", entity_type)
        for entity_type, count in ENTITY_COUNTS.items()
        for index in range(int(count * scale))
    ]
    return pd.DataFrame(rows, columns=["id", "label", "kind"])


def _format_files(nodes: pd.DataFrame, pairs: RelationPairs, seed: int) -> dict[str, bytes]:
    ids = nodes["id"].to_numpy()
    triples = pd.concat(
        pd.DataFrame({"head": ids[rows[:, 0]], "relation": relation, "tail": ids[rows[:, 1]]})
        for relation, rows in pairs.items()
    )
    labels = [*(row[:2] for row in BACKGROUND_RELATIONS), (TARGET_RELATION, TARGET_LABEL)]
    tables = {
        "edges.tsv": triples.sample(frac=1, random_state=seed),
        "nodes.tsv": nodes,
        "relations.tsv": pd.DataFrame(labels, columns=["id", "label"]),
    }
    files = {name: table.to_csv(sep="\t", index=False).encode() for name, table in tables.items()}
    return files | {"compounds.txt": nodes["label"][:QUERY_COMPOUND_COUNT].to_csv(index=False, header=False).encode()}
