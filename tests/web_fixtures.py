"""Fixtures of the report and explorer tests: a run on names with special characters, a server and a browser."""

import os
import shutil
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import pandas as pd
import pytest

import reasoner

SCRIPT_NAME, LONG_IRI = "<script>alert(1)</script>", "https://example.org/people/" + "x" * 168 + "/last"
CITIES = ["北京市", "<img src=x onerror=alert(2)>", "Lyon", "=1+1"]
FIRMS = ["A & B", 'Say "hi", Ltd', "Café Noël", "Silk House"]
LIVES_IN = "lives <b>in</b>"
BROWSER_EXECUTABLES = ["chromium-headless-shell", "chromium", "chromium-browser", "google-chrome"]


@pytest.fixture(scope="session")
def markup_graph():
    """People live where their firm is based. The graph lacks that triple for the first eight."""
    people = [SCRIPT_NAME, LONG_IRI, *(f"Person {index}" for index in range(2, 80))]
    residences = [(person, LIVES_IN, CITIES[index % 4]) for index, person in enumerate(people)]
    triples = [(firm, "based in", city) for firm, city in zip(FIRMS, CITIES, strict=True)]
    triples += [(person, "works for", FIRMS[index % 4]) for index, person in enumerate(people)]
    return SimpleNamespace(
        known=triples + residences[8:],
        missing=residences[:8],
        script_name=SCRIPT_NAME,
        long_iri=LONG_IRI,
        lives_in=LIVES_IN,
    )


@pytest.fixture(scope="session")
def markup_model(markup_graph, tmp_path_factory):
    """A path model of `markup_graph`, opened from its run directory."""
    data_directory, known = tmp_path_factory.mktemp("markup"), markup_graph.known
    for split, triples in ("train", known[:-30]), ("valid", known[-30:-15]), ("test", known[-15:]):
        pd.DataFrame(triples, columns=["head", "relation", "tail"]).to_csv(data_directory / f"{split}.csv", index=False)
    run_directory = tmp_path_factory.mktemp("runs") / "a <i>run"
    reasoner.train(data_directory, "attconvbilstm", model__dim=16, model__epochs=6, model__hops=2, out=run_directory)
    return reasoner.Reasoner.load(run_directory)


@pytest.fixture(scope="session")
def serve_explorer():
    """A context manager that serves a model on a free loopback port, and yields the URL."""
    # Imported here, since every test session loads this module.
    from reasoner.explorer.server import build_explorer_server, create_listener
    from reasoner.io.verdict_store import VerdictStore

    @contextmanager
    def run_server(model, verdicts_path):
        server = build_explorer_server(model, VerdictStore(verdicts_path))
        with create_listener(0) as listener:
            url = "http://{}:{}".format(*listener.getsockname())
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield url
            finally:
                server.should_exit = True
                thread.join()

    return run_server


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    executable = os.environ.get("REASONER_BROWSER") or next(filter(None, map(shutil.which, BROWSER_EXECUTABLES)), None)
    if not executable:
        pytest.skip("no Chromium on the PATH; install it, or set REASONER_BROWSER")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser):
    """A page that fails its test on a console error, a dialog, or a request to another host, which it blocks."""
    context = browser.new_context()
    page, errors = context.new_page(), []

    def filter_request(route):
        if route.request.url.startswith(("http://127.0.0.1:", "file://")):
            return route.continue_()
        errors.append(route.request.url)
        return route.abort()

    context.route("**/*", filter_request)
    page.on("console", lambda message: message.type in ("error", "warning") and errors.append(message.text))
    page.on("pageerror", errors.append)
    page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    page.recorded_errors = errors
    yield page
    context.close()
    assert not errors
