import re
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from reasoner import Reasoner, ReasonerError, train
from reasoner.cli import main
from reasoner.report.document import compute_dataset_digest, write_report


def test_a_report_groups_runs_by_data_and_accepts_missing_results(markup_model, ring_directory, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "wandb", None)  # without logger=wandb, nothing may import it
    ring_model = train(ring_directory, "complex", model__dim=8, model__epochs=2, out=tmp_path / "ring-run")
    (ring_model.folder / "metrics.json").unlink()
    (ring_model.folder / "curves" / "metrics.csv").unlink()
    write_report([ring_model, markup_model, Reasoner.load(ring_model.folder)], path := tmp_path / "report.html", top=2)
    html = path.read_text(encoding="utf-8")
    data_name = Path(markup_model.run.config["data"]["source"]).name
    assert re.findall("<h1>(.*)</h1>", html) == ["All runs", "Missing facts in ring", f"Missing facts in {data_name}"]
    assert html.count('<article class="evidence">') == 6
    assert all(text in html for text in ("ring-run (3)", "has no path patterns", "No curves were recorded"))
    assert "30 entities" not in html  # the summary's line of sizes, which the report shows separately
    assert str(tmp_path.parent) not in html


def test_the_dataset_digest_depends_on_the_splits_and_the_intervals(markup_model):
    dataset = markup_model.dataset
    variants = [
        dataset,
        replace(dataset, valid=dataset.test, test=dataset.valid),
        *(replace(dataset, intervals={"test": np.full((len(dataset.test), 2), time)}) for time in (1, 2)),
    ]
    assert len(set(map(compute_dataset_digest, variants))) == len(variants)
    assert compute_dataset_digest(replace(dataset, notes=[])) == compute_dataset_digest(dataset)


def test_a_report_overwrites_only_an_earlier_report(tmp_path):
    (user_file := tmp_path / "index.html").write_text("<h1>Mine</h1>")
    for path, message in (
        (user_file, "not an earlier output"),
        (tmp_path / "facts.csv", "html"),
        (user_file / "a.html", "cannot write"),
    ):
        with pytest.raises(ReasonerError, match=message):
            write_report([], path)
    assert user_file.read_text() == "<h1>Mine</h1>"
    for _ in range(2):
        write_report([], tmp_path / "new" / "report.html")


def test_the_report_opens_offline_and_shows_metrics_and_paths(page, markup_model, markup_graph, tmp_path):
    path, requested_urls = tmp_path / "report.html", []
    assert main(["report", str(markup_model.folder), "--out", str(path), "--top", "60"]) == 0
    page.on("request", lambda request: requested_urls.append(request.url))
    page.goto(path.as_uri())
    assert requested_urls == [path.as_uri()]
    assert page.locator(".chart").count() == 3
    first_row = page.locator(".results").first.locator("tr").nth(1).locator("td").all_text_contents()
    assert first_row[:2] == ["a <i>run", f"{markup_model.metrics['test']['entity']['mrr']:.3f}"]
    assert "works for → based in" in " ".join(page.locator(".rules").inner_text().split())
    headings = {" ".join(text.split()) for text in page.locator(".evidence h3").all_text_contents()}
    assert set(map(" ".join, markup_graph.missing)) <= headings
    assert page.locator("script, .fact b, .run i").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    width_ratios = "(texts) => texts.map(text => text.getBBox().width / text.previousElementSibling.getBBox().width)"
    assert max(page.locator(".drawing text.entity").evaluate_all(width_ratios)) < 1.05  # each name fits its node
