"""The explorer's page, in headless Chromium."""

import shutil
import subprocess
import sys

import pandas as pd
from playwright.sync_api import expect

from reasoner import Reasoner, train
from reasoner.io.columns import ROLES
from reasoner.io.facts import read_facts
from reasoner.io.verdicts import read_verdicts

expect.set_options(timeout=60_000)  # for a loaded machine; a passing test never reaches it


def select_name(page, role, search_text, name):
    page.fill(f"#{role}", search_text)
    page.locator(f"#{role}-options").get_by_text(name, exact=True).click()
    expect(page.locator(f"#{role}")).to_have_value(name)


def get_triples(table):
    return [tuple(row) for row in table[ROLES].to_numpy()]


def test_names_are_text_in_searches_predictions_and_evidence(
    page, serve_explorer, markup_model, markup_graph, tmp_path
):
    script_name, long_iri, lives_in = markup_graph.script_name, markup_graph.long_iri, markup_graph.lives_in
    with serve_explorer(markup_model, tmp_path / "verdicts.csv") as url:
        page.goto(url)
        select_name(page, "head", "SCRIPT", script_name)
        select_name(page, "relation", "live", lives_in)
        page.get_by_role("button", name="Ask", exact=True).click()
        expected = markup_model.predict(script_name, lives_in, top=20)["tail"].tolist()
        expect(page.locator("#rows .entity")).to_have_text(expected)
        page.locator("#rows li", has_text="北京市").click()
        expect(page.locator(".evidence h3")).to_have_text(f"{script_name} {lives_in} 北京市")
        drawing_text = "".join(page.locator(".drawing tspan").all_text_contents())
        assert all(name in drawing_text for name in (script_name, "A & B", "北京市", "based in"))

        page.fill("#relation", "")
        select_name(page, "head", "xxx last", long_iri)
        select_name(page, "tail", "hi", 'Say "hi", Ltd')
        page.keyboard.press("Enter")
        expect(page.locator("#notes")).to_contain_text("The graph already states 1 answer: works for")
        page.check("#include-known")
        expect(page.locator("#rows .relation")).to_have_count(3)
        page.locator("#rows li", has_text="known").click()
        expect(page.locator(".evidence h3")).to_have_text(f'{long_iri} works for Say "hi", Ltd')
        assert page.evaluate("[...document.querySelectorAll('html, .card')].every(e => e.scrollWidth <= e.clientWidth)")

        page.fill("#head", "")
        select_name(page, "relation", "based", "based in")
        select_name(page, "tail", "京", "北京市")
        page.keyboard.press("Enter")
        page.locator("#rows li", has_text="known").click()
        expect(page.locator(".evidence h3")).to_have_text("A & B based in 北京市")
        assert page.locator("body script, body img, .fact b").count() == 0


def test_keyboard_verdicts_persist_after_a_kill_and_download_as_facts(page, serve_explorer, markup_model, tmp_path):
    run_directory = shutil.copytree(markup_model.folder, tmp_path / "run")
    suggestions, verdicts_path = get_triples(markup_model.complete()), run_directory / "verdicts.csv"
    command = [sys.executable, "-m", "reasoner.cli", "serve", run_directory, "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page.goto(server.stdout.readline().strip() + "#review")
            expect(page.locator("#rows .fact")).to_have_text(list(map(" ".join, suggestions)))
            for key in "a", "r", "Control+a", "ArrowDown", "a", "a", "u":
                page.keyboard.press(key)
            expect(page.locator("#row-4")).to_have_attribute("aria-selected", "true")
            expect(page.locator("#verdict-counts")).to_have_text("2 accepted, 1 rejected")
            expect(page.locator(".evidence h3")).to_have_text(" ".join(suggestions[4]))
        finally:
            server.kill()
    table = read_verdicts(verdicts_path)
    verdicts = dict(zip(get_triples(table), table["verdict"], strict=True))
    assert verdicts == {suggestions[0]: "accepted", suggestions[1]: "rejected", suggestions[3]: "accepted"}

    with serve_explorer(markup_model, verdicts_path) as url:
        page.goto(f"{url}/#review")
        remaining = get_triples(markup_model.complete(verdicts=verdicts_path))
        assert suggestions[2] in remaining
        assert not verdicts.keys() & set(remaining)
        expect(page.locator("#rows .fact")).to_have_text(list(map(" ".join, remaining)))
        page.get_by_role("link", name="Verdicts").click()
        expect(page.locator("#rows .badge")).to_have_text(["accepted", "rejected", "accepted"])
        with page.expect_download() as download:
            page.click("#download")
        download.value.save_as(accepted_path := tmp_path / download.value.suggested_filename)
    assert get_triples(read_facts(accepted_path).frame) == [suggestions[0], suggestions[3]]
    scored = Reasoner.load(run_directory, add_facts=accepted_path).score(suggestions[:4])
    assert scored["known"].tolist() == [True, False, False, True]
    assert not verdicts.keys() & set(get_triples(markup_model.complete(verdicts=verdicts_path)))


def test_a_truncated_search_can_be_extended(page, serve_explorer, markup_model, tmp_path, monkeypatch):
    monkeypatch.setattr("reasoner.explorer.app.INTERACTIVE_MAX_QUERIES", 2)
    with serve_explorer(markup_model, tmp_path / "verdicts.csv") as url:
        page.goto(f"{url}/#review")
        expect(page.locator("#notes")).to_contain_text("Ran the 2 queries")
        expect(page.locator("#notes")).not_to_contain_text("--max-queries")
        page.get_by_role("button", name="Search further").click()
        expect(page.locator("#notes")).to_contain_text("Ran the 8 queries")
        expect(page.locator("#evidence")).to_have_attribute("aria-busy", "false")


def test_the_page_reports_an_unknown_name_and_an_unsaved_verdict(page, serve_explorer, markup_model, tmp_path):
    with serve_explorer(markup_model, verdicts_path := tmp_path / "verdicts.csv") as url:
        page.goto(url)
        page.fill("#head", "Silk Huose")
        select_name(page, "relation", "based", "based in")
        page.keyboard.press("Enter")
        expect(page.locator("#error")).to_contain_text('Did you mean "Silk House"')
        page.locator(".example").first.click()
        expect(page.locator(".drawing")).to_be_visible()
        verdicts_path.write_text("my own notes\n")
        page.keyboard.press("a")
        expect(page.locator("#error")).to_contain_text("The verdict was not saved")
        expect(page.locator("#evidence")).to_have_attribute("aria-busy", "false")
    assert page.locator("[data-state=accepted]").count() == 0
    assert verdicts_path.read_text() == "my own notes\n"
    assert [error for error in page.recorded_errors if "400" not in error] == []
    page.recorded_errors.clear()


def test_a_dated_query_shows_the_answer_at_that_time_and_the_dates_of_its_paths(page, serve_explorer, tmp_path):
    rows = [(f"Firm {firm}", "based in", f"City {firm}", None, None) for firm in range(4)]
    for person in range(24):
        for firm, interval in (person % 4, (1990, 1999)), ((person + 1) % 4, (2000, 2009)):
            rows += [
                (f"P{person}", "works for", f"Firm {firm}", *interval),
                (f"P{person}", "lives in", f"City {firm}", *interval),
            ]
    table = pd.DataFrame(rows, columns=[*ROLES, "start", "end"])
    model = train(table, "attconvbilstm", model__dim=8, model__epochs=1, protocols=["relation"], out=tmp_path / "run")
    with serve_explorer(model, tmp_path / "verdicts.csv") as url:
        page.goto(url)
        page.check("#include-known")
        select_name(page, "head", "p0", "P0")
        select_name(page, "relation", "lives", "lives in")
        for year, city, start in ("1995", "City 0", "1990"), ("2005", "City 1", "2000"):
            page.fill("#at", year)
            page.keyboard.press("Enter")
            expect(page.locator("[data-state=known] .entity")).to_have_text([city])
            page.click("[data-state=known]")
            expect(page.locator(".evidence h3")).to_have_text(f"P0 lives in {city} at {year}")
            expect(page.locator(".drawing .dates", has_text=start).first).to_be_visible()
