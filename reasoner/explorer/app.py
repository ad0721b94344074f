"""The explorer's page and its JSON API."""

import json
import tempfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import pandas as pd
from fastapi import FastAPI, Query, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, Response
from fastapi.staticfiles import StaticFiles
from pydantic import BaseModel, Field

from reasoner.errors import ReasonerError
from reasoner.explorer.locking import FairLock
from reasoner.explorer.name_index import NameIndex
from reasoner.formatting import format_count, format_list
from reasoner.graph.triples import Triples
from reasoner.inference.notes import TruncationNote
from reasoner.inference.reasoner import DEFAULT_SUGGESTION_COUNT, Reasoner
from reasoner.inference.vocabulary import QUERY_PLACEHOLDER_ID
from reasoner.io.columns import ROLES
from reasoner.io.verdict_store import VerdictStore
from reasoner.io.writers import format_json, write_table
from reasoner.report.rendering import STATIC_DIRECTORY, render_template
from reasoner.report.rows import INTERACTIVE_MAX_QUERIES

MAX_DRAWN_PATHS, EXAMPLE_COUNT, MAX_SCORED_FACTS = 5, 3, 1000
Count = Annotated[int, Query(ge=0)]


class Fact(BaseModel):
    head: str
    relation: str
    tail: str


class ScoreRequest(BaseModel):
    facts: list[Fact] = Field(min_length=1, max_length=MAX_SCORED_FACTS)


class Verdict(Fact):
    verdict: Literal["accepted", "rejected"] | None


@dataclass
class SearchProgress:
    completed_count: int = 0
    query_count: int = 0


def build_app(model: Reasoner, store: VerdictStore, should_stop: Callable[[], bool] = lambda: False) -> FastAPI:
    """Return the app. A search for suggestions is cancelled once `should_stop` returns True."""
    app = FastAPI(title="reasoner", docs_url=None, redoc_url=None)  # those two pages load scripts from a CDN
    app.mount("/static", StaticFiles(directory=STATIC_DIRECTORY))
    vocabulary, labels, triples, lock = model.vocabulary, model.dataset.labels, model.graph.triples, FairLock()
    relation_ids = sorted(model.dataset.trained_relations, key=lambda relation: vocabulary.relations.labels[relation])
    relations = vocabulary.relations.names[relation_ids].tolist()
    entity_counts = _count_names(vocabulary.entities.names[np.column_stack([triples.head, triples.tail])])
    relation_counts = _count_names(vocabulary.relations.names[triples.relation]).filter(relations)
    name_indices = {
        "entities": NameIndex(entity_counts, labels.entities),
        "relations": NameIndex(relation_counts, labels.relations),
    }
    latest_search, latest_verdicts = SearchProgress(), store.read_verdicts()

    def read_latest_verdicts() -> pd.DataFrame:
        """Return the last readable verdicts. A query's error would hide the page's error that one was not saved."""
        nonlocal latest_verdicts
        with suppress(ReasonerError, OSError):
            latest_verdicts = store.read_verdicts()
        return latest_verdicts

    def add_labels(table: pd.DataFrame) -> pd.DataFrame:
        columns = {
            f"{role}_label": [names.label_by_name.get(name, name) for name in table[role]]
            for role, names in vocabulary.by_role.items()
        }
        return table.assign(**columns)

    def build_response(table: pd.DataFrame, **fields: Any) -> Response:
        rows = json.loads(format_json(add_labels(table)))
        return JSONResponse({"notes": table.attrs.get("notes", []), "rows": rows, **fields})

    @app.exception_handler(ReasonerError)
    def handle_reasoner_error(request: Request, error: ReasonerError) -> Response:
        return JSONResponse({"error": str(error)}, 400)

    @app.exception_handler(RequestValidationError)
    def handle_validation_error(request: Request, error: RequestValidationError) -> Response:
        return JSONResponse({"error": " ".join(f"{item['loc'][-1]}: {item['msg']}." for item in error.errors())}, 400)

    @app.exception_handler(OSError)
    def handle_os_error(request: Request, error: OSError) -> Response:
        return JSONResponse({"error": f"Cannot use {store.path}: {error.strerror or error}."}, 500)

    @app.get("/", response_class=HTMLResponse, include_in_schema=False)
    def render_page() -> str:
        examples = pd.DataFrame(vocabulary.decode_columns(select_example_triples(model)))
        return render_template(
            "explorer.html",
            model=model,
            run_name=model.folder.resolve().name,
            labels=labels,
            relations=relations,
            examples=add_labels(examples).to_dict("records"),
            max_queries=INTERACTIVE_MAX_QUERIES,
            verdicts_path=store.path,
        )

    @app.get("/evidence", response_class=HTMLResponse, include_in_schema=False)
    def render_evidence(head: str, relation: str, tail: str, at: str | None = None) -> str:
        with lock.acquire_lock():
            (row,) = model.explain(head, relation, tail, at=at, verdicts=read_latest_verdicts()).to_dict("records")
        return render_template("evidence.html", row=row, time=at or "", labels=labels, max_drawn_paths=MAX_DRAWN_PATHS)

    @app.get("/api/names/{kind}")
    def find_names(kind: Literal["entities", "relations"], text: str = "", top: Count = 12) -> dict[str, Any]:
        return {"notes": [], "rows": name_indices[kind].find_matches(text, top)}

    @app.get("/api/predict")
    def predict_answers(
        head: str | None = None,
        relation: str | None = None,
        tail: str | None = None,
        at: str | None = None,
        top: Count = 10,
        include_known: bool = False,
    ) -> Response:
        with lock.acquire_lock():
            table = model.predict(
                head, relation, tail, at=at, top=top, include_known=include_known, verdicts=read_latest_verdicts()
            )
        if not include_known:
            table.attrs["notes"] += _describe_known_answers(model, vocabulary.encode_triple(head, relation, tail))
        return build_response(table)

    @app.get("/api/explain")
    def explain_triple(head: str, relation: str, tail: str, at: str | None = None, paths: Count = 0) -> Response:
        with lock.acquire_lock():
            return build_response(
                model.explain(head, relation, tail, at=at, paths=paths, verdicts=read_latest_verdicts())
            )

    @app.post("/api/score")
    def score_triples(body: ScoreRequest) -> Response:
        facts = pd.DataFrame([fact.model_dump() for fact in body.facts])
        with lock.acquire_lock():
            return build_response(model.score(facts, verdicts=read_latest_verdicts()))

    @app.get("/api/suggestions")
    def find_suggestions(
        relation: str | None = None,
        top: Count = DEFAULT_SUGGESTION_COUNT,
        max_queries: Count = INTERACTIVE_MAX_QUERIES,
        paths: Count = 3,
    ) -> Response:
        nonlocal latest_search
        search = SearchProgress()

        def record_progress(completed_count: int, query_count: int) -> None:
            if should_stop() or search is not latest_search:
                raise ReasonerError("The search was cancelled by a newer search, or by the server's shutdown.")
            search.completed_count, search.query_count = completed_count, query_count
            lock.yield_lock()

        with lock.acquire_lock():
            latest_search, verdicts = search, store.read_verdicts()
            table = model.complete(
                relation, top=top, paths=paths, max_queries=max_queries, verdicts=verdicts, progress=record_progress
            )
            return build_response(table, truncation=_find_truncation(table.attrs["notes"]))

    @app.get("/api/progress")
    def get_search_progress() -> dict[str, int]:
        return {"asked": latest_search.completed_count, "questions": latest_search.query_count}

    @app.get("/api/verdicts")
    def get_verdicts() -> Response:
        return build_response(store.read_verdicts())

    @app.put("/api/verdicts")
    def set_verdict(body: Verdict) -> Response:
        names = [body.head, body.relation, body.tail]
        if body.verdict:  # a retraction is not validated, since its names may be of an earlier graph
            (names,) = vocabulary.decode_triples(vocabulary.encode_triple(*names))
        return build_response(store.set_verdict(names, body.verdict))

    @app.get("/api/accepted.{suffix}")
    def download_accepted_facts(suffix: Literal["csv", "tsv", "xlsx"]) -> Response:
        with tempfile.TemporaryDirectory() as directory:
            write_table(store.read_accepted_facts(), path := Path(directory, f"accepted.{suffix}"))
            headers = {"Content-Disposition": f'attachment; filename="{path.name}"'}
            return Response(path.read_bytes(), headers=headers, media_type="application/octet-stream")

    return app


def select_example_triples(model: Reasoner) -> Triples:
    """Return one known triple for each of the `EXAMPLE_COUNT` most frequent trained relations."""
    dataset = model.dataset
    triples = dataset.get_triples("valid" if len(dataset.valid) else "train").with_interval(None)
    triples = triples[np.isin(triples.relation, dataset.trained_relations) & model.graph.contains(triples)]
    _, first_index, counts = np.unique(triples.relation, return_index=True, return_counts=True)
    return triples[first_index[np.argsort(-counts, kind="stable")[:EXAMPLE_COUNT]]]


def _describe_known_answers(model: Reasoner, query: Triples) -> list[str]:
    """Return a note that lists the known answers of one query, if any. Ranking them is slow: each must be masked."""
    (open_role,) = [role for role in ROLES if getattr(query, role)[0] == QUERY_PLACEHOLDER_ID]
    triples = model.graph.triples
    is_match = np.all([getattr(triples, role) == getattr(query, role) for role in ROLES if role != open_role], axis=0)
    labels = model.vocabulary.by_role[open_role].labels[getattr(triples, open_role)[is_match]]
    if not len(labels):
        return []
    return [f"The graph already states {format_count(len(labels), 'answer')}: {format_list(labels, 3)}"]


def _find_truncation(notes: list[str]) -> dict[str, Any] | None:
    """Return the index and the summary of the note that `max_queries` limited the search, or None if it did not."""
    for index, note in enumerate(notes):
        if isinstance(note, TruncationNote):
            return {"note_index": index, "summary": note.summary}
    return None


def _count_names(names: np.ndarray) -> pd.Series:
    return pd.Series(names.ravel()).value_counts(sort=False)
