"""What a check reports."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from reasoner.graph.triples import Columns

NO_ALTERNATIVE = -1


@dataclass(frozen=True, eq=False)
class Findings(Columns):
    row: np.ndarray  # (n,) into the check's input; a row may have several findings
    doubt: np.ndarray  # (n,) in nats
    reason: np.ndarray  # (n,) a sentence
    alternative: np.ndarray  # (n,) the entity that probably belongs in the tail, or `NO_ALTERNATIVE`


def create_findings(
    row: np.ndarray, doubt: np.ndarray | float, reasons: Iterable[str], alternative: np.ndarray | int = NO_ALTERNATIVE
) -> Findings:
    return Findings(
        row, np.full(len(row), doubt, float), np.array(list(reasons), object), np.full(len(row), alternative)
    )


def concatenate_findings(parts: Iterable[Findings]) -> Findings:
    return Findings.concatenate([create_findings(np.empty(0, np.int64), 0, []), *parts])
