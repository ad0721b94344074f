"""Times the report, and the explorer's responses over HTTP: python benchmarks/viewing.py RUN"""

import argparse
import http.client
import json
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import numpy as np

from reasoner.graph.triples import Triples
from reasoner.inference.vocabulary import GraphVocabulary
from reasoner.io.columns import ROLES
from reasoner.runs.dataset_storage import load_saved_dataset

CLI_COMMAND = [sys.executable, "-m", "reasoner.cli"]


def measure_requests(url: str, triples: list[list[str]]) -> dict[str, list[float]]:
    """Return the seconds of the requests that the page makes for each triple, by request type."""
    connection, seconds = http.client.HTTPConnection(urlsplit(url).netloc), defaultdict(list)

    def send_request(request_type: str, path: str, **parameters: object) -> bytes:
        start_time = time.perf_counter()
        connection.request("GET", f"{path}?{urlencode(parameters)}")
        response = connection.getresponse()
        body = response.read()
        if response.status != http.HTTPStatus.OK:
            sys.exit(f"GET {path} returned {response.status}: {body.decode()}")
        seconds[request_type].append(time.perf_counter() - start_time)
        return body

    for triple in triples:
        send_request("name search", "/api/names/entities", text=triple[0][-6:])
        for omitted_role in ROLES:
            query = {role: name for role, name in zip(ROLES, triple, strict=True) if role != omitted_role}
            send_request(f"{omitted_role} query", "/api/predict", **query, top=20)
            body = send_request("query with include_known", "/api/predict", **query, top=20, include_known=True)
        best_row = json.loads(body)["rows"][0]
        send_request("evidence", "/evidence", **{role: best_row[role] for role in ROLES})
    send_request("first suggestions", "/api/suggestions", paths=1)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("run")
    parser.add_argument("--facts", type=int, default=100, help="the number of test triples to query")
    options = parser.parse_args()
    dataset = load_saved_dataset(options.run)
    sample = Triples.from_array(np.random.default_rng(0).permutation(dataset.test)[: options.facts])
    triples = GraphVocabulary(dataset).decode_triples(sample)
    with tempfile.TemporaryDirectory() as directory:
        start_time, report_path = time.perf_counter(), Path(directory, "report.html")
        subprocess.run([*CLI_COMMAND, "report", options.run, "--out", report_path], check=True)
        print(f"report: {time.perf_counter() - start_time:.1f} s, {report_path.stat().st_size / 1e6:.2f} MB")
        command = [*CLI_COMMAND, "serve", options.run, "--port", "0", "--verdicts", f"{directory}/verdicts.csv"]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
            assert server.stdout
            try:
                if not (url := server.stdout.readline().strip()):
                    sys.exit("serve exited without printing its URL")
                seconds = measure_requests(url, triples)
            finally:
                server.terminate()
    for request_type, durations in seconds.items():
        median, percentile_95, maximum = 1000 * np.quantile(durations, [0.5, 0.95, 1])
        print(
            f"{request_type}: median {median:.0f} ms, 95th percentile {percentile_95:.0f} ms, maximum {maximum:.0f} ms"
        )


if __name__ == "__main__":
    main()
