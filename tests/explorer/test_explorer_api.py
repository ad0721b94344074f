import io
import json
from concurrent.futures import ThreadPoolExecutor

import httpx
import openpyxl
import pytest

from reasoner.cli import main
from reasoner.explorer.server import create_listener
from reasoner.io.columns import ROLES
from reasoner.io.verdicts import read_verdicts
from reasoner.io.writers import format_json


@pytest.fixture
def client(serve_explorer, markup_model, tmp_path):
    with (
        serve_explorer(markup_model, tmp_path / "verdicts.csv") as url,
        httpx.Client(base_url=url, trust_env=False, timeout=120) as client,
    ):
        yield client


def send_verdict(client, triple, verdict, **options):
    return client.put("/api/verdicts", json=dict(zip(ROLES, triple, strict=True), verdict=verdict), **options)


def test_the_api_returns_the_rows_of_the_python_calls(client, markup_model, markup_graph):
    triple = dict(zip(ROLES, markup_graph.missing[0], strict=True))
    for endpoint, parameters, method in [
        ("predict", {"tail": "Lyon", "relation": markup_graph.lives_in, "top": 3}, markup_model.predict),
        ("explain", triple, markup_model.explain),
        ("suggestions", {"relation": markup_graph.lives_in, "top": 5}, markup_model.complete),
    ]:
        rows, expected = client.get(f"/api/{endpoint}", params=parameters).json()["rows"], method(**parameters)
        assert len(rows) == parameters.get("top", 1)
        assert [{column: row[column] for column in expected} for row in rows] == json.loads(format_json(expected))


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ({"head": "Café Noël", "relation": "based in"}, ["The graph already states 1 answer: Lyon"]),
        ({"relation": "based in", "tail": "Lyon"}, ["The graph already states 1 answer: Café Noël"]),
        ({"head": "Café Noël", "tail": "Lyon"}, ["The graph already states 1 answer: based in"]),
        ({"head": "Lyon", "relation": "based in"}, []),
    ],
)
def test_a_prediction_notes_the_known_answers(client, markup_model, query, expected):
    assert client.get("/api/predict", params=query).json()["notes"] == markup_model.notes + expected


def test_a_verdict_lowers_similar_facts_in_every_route_until_it_is_retracted(client, markup_graph):
    *rejected, fact = (dict(zip(ROLES, triple, strict=True)) for triple in markup_graph.missing)

    def get_probabilities():
        responses = [
            client.post("/api/score", json={"facts": [fact]}),
            client.get("/api/explain", params=fact),
            client.get("/api/predict", params={"head": fact["head"], "relation": fact["relation"]}),
            client.get("/api/suggestions", params={"relation": fact["relation"], "paths": 1}),
        ]
        rows = [row for response in responses for row in response.json()["rows"]]
        return [row["probability"] for row in rows if fact.items() <= row.items()]

    before = get_probabilities()
    for triple in rejected:
        send_verdict(client, triple.values(), "rejected")
    after = get_probabilities()
    assert after == pytest.approx([after[0]] * 4, abs=1e-4)
    assert after[0] < 0.9 * before[0]
    for triple in rejected:
        send_verdict(client, triple.values(), None)
    assert get_probabilities() == pytest.approx(before)


def test_a_search_reports_its_progress_and_whether_it_was_truncated(client):
    response = client.get("/api/suggestions", params={"max_queries": 3}).json()
    truncation = response["truncation"]
    assert response["notes"][truncation["note_index"]].startswith(truncation["summary"])
    assert client.get("/api/progress").json() == {"asked": 3, "questions": 3}
    assert client.get("/api/suggestions", params={"max_queries": 0, "top": 1}).json()["truncation"] is None


def test_other_hosts_and_origins_are_rejected_and_write_nothing(client, markup_graph, tmp_path):
    triple = markup_graph.missing[0]
    for headers in [
        {"Host": "example.org"},
        {"Host": "localhost.example.org"},
        {"Origin": "https://example.org"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ]:
        assert client.get("/api/verdicts", headers=headers).status_code == 403
        assert send_verdict(client, triple, "accepted", headers=headers).status_code == 403
    assert not (tmp_path / "verdicts.csv").exists()
    host = f"localhost:{client.base_url.port}"
    same_origin = {"Host": host, "Origin": f"http://{host}"}
    assert send_verdict(client, triple, "accepted", headers=same_origin).status_code == 200
    assert client.base_url.host == "127.0.0.1"


def test_an_invalid_request_gets_status_400_and_the_cause(client, markup_graph):
    for response, message in [
        (client.get("/api/predict", params={"head": "Lyon"}), "Give two of"),
        (client.get("/api/predict", params={"head": "Lyon", "relation": "based in", "top": -1}), "top"),
        (client.get("/api/suggestions", params={"relation": "based on"}), 'Did you mean "based in"'),
        (send_verdict(client, ("Nobody", markup_graph.lives_in, "Lyon"), "accepted"), 'No entity "Nobody"'),
        (send_verdict(client, markup_graph.missing[0], "maybe"), "verdict"),
        (client.post("/api/score", json={"facts": [dict.fromkeys(ROLES, "a")] * 1001}), "at most 1000"),
    ]:
        assert response.status_code == 400
        assert message in response.json()["error"]


def test_concurrent_verdicts_are_all_saved_and_download_as_text_cells(client, markup_graph, tmp_path):
    triples = markup_graph.missing
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda triple: send_verdict(client, triple, "accepted"), triples))
    send_verdict(client, triples[2], "rejected")
    send_verdict(client, triples[6], None)
    assert len(read_verdicts(tmp_path / "verdicts.csv")) == 7
    sheet = openpyxl.load_workbook(io.BytesIO(client.get("/api/accepted.xlsx").content)).active
    assert set(sheet.iter_rows(min_row=2, values_only=True)) == set(triples) - {triples[2], triples[6]}
    assert {cell.data_type for row in sheet for cell in row} == {"s"}
    csv_text = client.get("/api/accepted.csv").text
    assert "=1+1" in csv_text
    assert ",=1+1" not in csv_text


def test_a_port_in_use_prints_one_line(markup_model, capsys):
    with create_listener(0) as listener:
        assert main(["serve", str(markup_model.folder), "--port", str(listener.getsockname()[1])]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "Choose another --port" in line
