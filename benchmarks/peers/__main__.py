"""Times this package against TorchKGE and PyKEEN (pip install ".[peers]"), and against AnyBURL if given its jar."""

import argparse
import logging
from collections.abc import Iterator
from pathlib import Path

import torch

from benchmarks.peers.anyburl import run_anyburl
from benchmarks.peers.libraries import (
    LEARNING_RATES,
    NORMS,
    PyKEENAdapter,
    ReasonerAdapter,
    TorchKGEAdapter,
    build_embedding_model,
    fit_without_validation,
)
from benchmarks.running import measure_seconds, train_in_subprocess
from reasoner.evaluation.ranking import compute_entity_metrics
from reasoner.evaluation.scorer import TripleScorer
from reasoner.evaluation.split import build_test_split, build_validation_split
from reasoner.graph.dataset import Dataset
from reasoner.graph.loading import load_dataset
from reasoner.paths.pattern_statistics import compute_pattern_statistics
from reasoner.paths.pcra import PCRA
from reasoner.runs.serialization import load_run
from reasoner.training.datamodule import GraphDataModule
from reasoner.training.system import build_system

TIMED_EPOCHS = 3  # after one warm-up epoch
BASELINE_TEST_SIZE = 500  # triples that another library ranks; this package ranks the whole test split
BASELINE_EPOCHS, VALIDATION_INTERVAL = 50, 5
VALIDATION_SIZE = 2000
MIN_RELIABILITY = 0.01
BUDGET_FRACTION = 0.36  # of AnyBURL's time, so that calibration and the test end within half of it


def compare_throughput(dataset: Dataset) -> Iterator[str]:
    for model_name in NORMS:
        for optimizer in LEARNING_RATES:
            epoch_seconds, query_rates = {}, {}
            for adapter_class in ReasonerAdapter, TorchKGEAdapter, PyKEENAdapter:
                adapter = adapter_class(dataset, model_name, optimizer)
                adapter.train_epochs(1)
                epoch_seconds[adapter.library_name] = measure_seconds(adapter.train_epochs, TIMED_EPOCHS) / TIMED_EPOCHS
                if (model_name, optimizer) == ("transe", "adam"):
                    triple_count = len(dataset.test[: None if adapter_class is ReasonerAdapter else BASELINE_TEST_SIZE])
                    with torch.no_grad():
                        adapter.prepare_evaluation(10)()  # warm-up
                        seconds = measure_seconds(adapter.prepare_evaluation(triple_count))
                    query_rates[adapter.library_name] = 2 * triple_count / seconds
            own_seconds, *baselines = epoch_seconds.values()
            values, speedup = _format_values(epoch_seconds, 2), min(baselines) / own_seconds
            yield f"{model_name}, {optimizer}, seconds per epoch: {values}; {speedup:.1f}× as fast"
            if query_rates:
                own_rate, *baselines = query_rates.values()
                values, speedup = _format_values(query_rates, 0), own_rate / max(baselines)
                yield f"{model_name}, filtered queries per second: {values}; {speedup:.0f}× as fast"


def compare_time_to_accuracy(dataset: Dataset) -> Iterator[str]:
    """TorchKGE trains with Adam. This package then trains with its defaults, doubling the epochs until it matches."""
    split = build_validation_split(dataset, VALIDATION_SIZE, seed=0)

    @torch.no_grad()
    def compute_hits_at_10(scorer: TripleScorer) -> float:
        return compute_entity_metrics(scorer, split, breakdown=False)["hits@10"]

    for model_name in NORMS:
        baseline, elapsed_seconds, history = TorchKGEAdapter(dataset, model_name, "adam"), 0.0, []
        for _ in range(BASELINE_EPOCHS // VALIDATION_INTERVAL):
            elapsed_seconds += measure_seconds(baseline.train_epochs, VALIDATION_INTERVAL)
            history.append((compute_hits_at_10(baseline.to_scorer()), elapsed_seconds))
        baseline_hits, baseline_seconds = max(history)
        for epochs in 1, 2, 4, 8, 16:
            scorer = build_embedding_model(dataset, model_name, dim=baseline.model.emb_dim, epochs=epochs)
            seconds = measure_seconds(_train_scorer, scorer, dataset)
            if (hits := compute_hits_at_10(scorer)) >= baseline_hits:
                break
        yield (
            f"{model_name}, validation Hits@10: TorchKGE {baseline_hits:.3f} in {baseline_seconds:.0f} s, "
            f"reasoner {hits:.3f} in {seconds:.0f} s"
        )


def measure_pcra(dataset: Dataset) -> Iterator[str]:
    graph, edges = dataset.train_graph, dataset.get_triples("train").with_interval(None).to_bidirectional_edges()
    compute_pattern_statistics(graph, edges[:10], PCRA(2), MIN_RELIABILITY)  # compiles the kernels
    yield f"PCRA, 2 hops: {measure_seconds(compute_pattern_statistics, graph, edges, PCRA(2), MIN_RELIABILITY):.1f} s"


def compare_with_anyburl(
    data: str, dataset: Dataset, jar: Path, max_rule_length: int, run_directory: Path | None
) -> Iterator[str]:
    baseline = run_anyburl(jar, dataset, max_rule_length)
    baseline_seconds, query_count = baseline.learning_seconds + baseline.prediction_seconds, 2 * len(dataset.test)
    query_rate = query_count / baseline.prediction_seconds
    yield f"AnyBURL: MRR {baseline.mrr:.3f} in {baseline_seconds:.0f} s, {query_rate:,.0f} queries per second"
    budget = round(BUDGET_FRACTION * baseline_seconds)
    with train_in_subprocess(["model=hybrid", f"data={data}", f"budget={budget}", "protocols=entity"]) as (_, metrics):
        mrr, seconds = metrics["test"]["entity"]["mrr"], metrics["seconds"]
    yield (
        f"hybrid, budget={budget}: MRR {mrr:.3f} in {seconds['command']:.0f} s "
        f"({seconds['command'] / baseline_seconds:.2f} of AnyBURL's), "
        f"{query_count / seconds['test']:,.0f} queries per second"
    )
    if run_directory is not None:
        scorer, split = load_run(run_directory).scorer, build_test_split(dataset)
        with torch.inference_mode():
            query_rate = query_count / measure_seconds(compute_entity_metrics, scorer, split, breakdown=False)
        yield f"{run_directory}: {query_rate:,.0f} queries per second"


def _train_scorer(scorer: TripleScorer, dataset: Dataset) -> None:
    fit_without_validation(build_system(scorer), GraphDataModule(dataset, 0))


def _format_values(values: dict[str, float], digits: int) -> str:
    return ", ".join(f"{name} {value:,.{digits}f}" for name, value in values.items())


def main() -> None:
    benchmarks = {"epochs": compare_throughput, "accuracy": compare_time_to_accuracy, "pcra": measure_pcra}
    parser = argparse.ArgumentParser("python -m benchmarks.peers", description=__doc__)
    parser.add_argument("--data", default="fb15k237")
    parser.add_argument("--only", nargs="*", choices=benchmarks, default=benchmarks, help="if empty, only AnyBURL runs")
    parser.add_argument("--anyburl", type=Path, metavar="JAR")
    parser.add_argument("--longest", type=int, default=3, help="the maximum length of AnyBURL's rules")
    parser.add_argument("--run", type=Path, help="a run on the same data, whose query rate is compared with AnyBURL's")
    options = parser.parse_args()
    logging.getLogger("pykeen").setLevel(logging.ERROR)
    dataset = load_dataset(options.data)
    outputs = [benchmarks[name](dataset) for name in options.only]
    if options.anyburl:
        outputs.append(compare_with_anyburl(options.data, dataset, options.anyburl, options.longest, options.run))
    for lines in outputs:
        for line in lines:
            print(line, flush=True)


if __name__ == "__main__":
    main()
