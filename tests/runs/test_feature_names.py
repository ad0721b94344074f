"""Feature names are part of the run format, and of the documentation."""

import json
import re
from pathlib import Path

from reasoner.features.embedding import EmbeddingSource
from reasoner.features.structural import StructuralSource
from reasoner.features.temporal import TemporalSource
from reasoner.paths.sampler import PATH_FEATURE_NAMES, RULE_SUMMARY_NAMES

ROOT = Path(__file__).parents[2]
PAIR_FEATURE_NAMES = [*EmbeddingSource.feature_names, *StructuralSource.feature_names, *TemporalSource.feature_names]


def test_every_feature_of_format_1_still_exists():
    saved = json.loads((ROOT / "reasoner/runs/format1_features.json").read_bytes())
    assert {name for names in saved.values() for name in names} <= set(PAIR_FEATURE_NAMES)


def test_the_architecture_page_names_every_feature():
    documented = set(re.findall(r"`(\w+?)_?`", (ROOT / "docs/architecture.md").read_text(encoding="utf-8")))
    documented |= {f"{prefix}_{suffix}" for prefix in documented for suffix in documented}
    assert {*PAIR_FEATURE_NAMES, *PATH_FEATURE_NAMES, *RULE_SUMMARY_NAMES} - documented == set()
