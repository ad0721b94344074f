import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from benchmarks.paper.claims import CLAIMS, evaluate_claim
from benchmarks.paper.experiments import (
    ALL_DATASETS,
    PUBLISHED,
    STUDIES,
    STUDY_BASE,
    build_experiment,
    list_experiments,
)
from benchmarks.paper.page import write_page
from benchmarks.paper.records import RecordStore, summarize_paths
from reasoner.config.composition import compose_config


def write_records(directory, task_maps):
    """`task_maps` has the `tasks` MAP of each seed, by experiment."""
    common_fields = {"seconds": 9, "cut": False, "cores": 2, "examples": []}
    records = [
        {"cell": experiment, "seed": seed, "tasks.map": value, **common_fields}
        for experiment, values in task_maps.items()
        for seed, value in enumerate(values)
    ]
    (directory / "runs.jsonl").write_text("".join(json.dumps(record) + "\n" for record in records))
    return RecordStore(directory / "runs.jsonl")


def test_every_experiment_is_a_valid_config():
    sources = {each: compose_config(each)["data"]["source"] for each in list_experiments(ALL_DATASETS)}
    assert set(sources.values()) == set(ALL_DATASETS)
    assert all(f"data={source}" in experiment for experiment, source in sources.items())


@pytest.mark.parametrize(
    ("baseline_values", "expected"),
    [
        ([0.7, 0.71, 0.72], "yes"),
        ([0.79, 0.8, 0.81], "not significant"),
        ([0.83], "not significant"),
        ([0.9], "no"),
        ([], "not measured"),
    ],
)
def test_a_claim_is_tested_against_the_variance_over_seeds(tmp_path, baseline_values, expected):
    published, baseline = (build_experiment(label, "nell995") for label in (PUBLISHED, "MINERVA"))
    records = write_records(tmp_path, {published: [0.8, 0.81, 0.82], baseline: baseline_values})
    assert evaluate_claim(next(iter(CLAIMS.values())), records).verdict == expected


def test_the_page_has_means_missing_experiments_and_a_chart(tmp_path):
    records = write_records(tmp_path, {STUDY_BASE: [0.8, 0.81, 0.82], STUDIES["length"].experiments["2"]: [0.5]})
    page = write_page(records, tmp_path, ["nell995"], is_quick=False).read_text(encoding="utf-8")
    assert "| 3 | 0.810 ± 0.010 |" in page
    assert "Not run: 1; 4." in page
    assert "| Paths of length 3 are best | not fully measured |" in page
    assert len(ElementTree.parse(tmp_path / "paper/length.svg").findall(".//{*}circle")) == 2


def test_example_paths_start_at_the_head_and_end_at_the_tail():
    summary = summarize_paths(Path(__file__).parents[1] / "runs" / "format1" / "attconvbilstm", example_count=1)
    [((head, _, tail), paths)] = summary["examples"]
    assert 0 < summary["reached"] <= 1
    assert [head in triples[0] and tail in triples[-1] for _, triples in paths] == [True] * 3
