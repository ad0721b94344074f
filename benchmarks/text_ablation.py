"""Measures what each group of text features adds to a trained run: python -m benchmarks.text_ablation RUN

It ranks the validation triples with one source at a time disabled: its features are 0, and it generates no candidates.
The network is not trained again, so this overstates what a source adds where others could replace it.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import torch

from benchmarks.running import format_markdown_table
from reasoner.evaluation.ranking import compute_entity_metrics
from reasoner.evaluation.split import build_validation_split
from reasoner.features.text_observations import TEXT_PART
from reasoner.models.hybrid import Hybrid
from reasoner.runs.serialization import load_run

TRIPLE_COUNT = 2000


@torch.inference_mode()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("run_directory", type=Path)
    run = load_run(parser.parse_args().run_directory)
    scorer, split = run.scorer, build_validation_split(run.dataset, TRIPLE_COUNT, run.config["seed"])
    if not isinstance(scorer, Hybrid):
        parser.error("expected a run of the hybrid")
    sources, rows = scorer.sources, []
    for disabled in [None, *(each.source for each in sources if each.source.name == TEXT_PART)]:
        scorer.sources = [replace(each, is_enabled=each.source is not disabled) for each in sources]
        metrics = compute_entity_metrics(scorer, split, breakdown=False)
        rows.append([type(disabled).__name__ if disabled else "None", f"{metrics['mrr']:.3f}"])
    print(format_markdown_table(["Disabled", "Validation MRR"], rows))


if __name__ == "__main__":
    main()
