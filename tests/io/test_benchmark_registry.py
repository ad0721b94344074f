"""Benchmark downloads, and the sizes of the published data sets."""

import hashlib
import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from reasoner.errors import ReasonerError
from reasoner.graph.loading import extend_dataset, load_dataset
from reasoner.io import benchmarks
from reasoner.io.facts import read_facts

CONTENT = b"a\tr\tb\n"
needs_data = pytest.mark.skipif(not os.environ.get("REASONER_DATA"), reason="REASONER_DATA is not set")


@pytest.fixture
def served_file(tmp_path, monkeypatch):
    """Serve the only file of `umls` locally. It downloads into `tmp_path / "cache"`."""
    path = tmp_path / "train.txt"
    path.write_bytes(CONTENT)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/train.txt"
        manifest = tmp_path / "manifest.tsv"
        manifest.write_text(f"file\tsha256\turl\numls/train.txt\t{hashlib.sha256(CONTENT).hexdigest()}\t{url}\n")
        monkeypatch.setattr(benchmarks, "MANIFEST_PATH", manifest)
        monkeypatch.setenv("REASONER_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield path
        server.shutdown()


def test_a_benchmark_is_downloaded_once(served_file):
    assert load_dataset("umls").entities == ["a", "b"]
    served_file.unlink()
    assert load_dataset("umls").entities == ["a", "b"]


@pytest.mark.parametrize(
    ("corrupt", "cause"),
    [(lambda path: path.unlink(), "HTTPError"), (lambda path: path.write_bytes(b"other"), "its checksum differs")],
)
def test_failed_download_names_the_url_cause_and_target_path(served_file, tmp_path, corrupt, cause):
    corrupt(served_file)
    with pytest.raises(ReasonerError, match=rf"http://127.0.0.1:\d+/train.txt \({cause}\)") as error:
        load_dataset("umls")
    target = tmp_path / "cache" / "umls" / "train.txt"
    assert f"Put that file at {target}" in str(error.value) and not target.exists()


def test_modified_local_file_is_rejected(served_file):
    (benchmarks.fetch_benchmark("umls") / "train.txt").write_bytes(b"other")
    with pytest.raises(ReasonerError, match=r"train\.txt: not the published file \(its checksum differs\)"):
        load_dataset("umls")


def test_the_manifest_lists_the_directories_that_are_not_bundled():
    directories = {line.split("/")[0] for line in benchmarks.MANIFEST_PATH.read_text().splitlines()[1:]}
    registry = benchmarks.load_benchmark_registry()
    inductive_directories = {entry.inductive for entry in registry.values() if entry.inductive}
    own_directories = {entry.directory or name for name, entry in registry.items() if not entry.bundled}
    assert directories == own_directories | inductive_directories


def test_only_the_text_variant_needs_the_text_file(served_file, tmp_path):
    directory, text = tmp_path / "cache" / "wn18rr", b"a\tstool, a seat, with no back\nb\tchair\n"
    (tmp_path / "entity2text.txt").write_bytes(text)
    manifest = benchmarks.MANIFEST_PATH.read_text().replace("umls/", "wn18rr/")
    url = manifest.split()[-1].replace("train.txt", "entity2text.txt")
    benchmarks.MANIFEST_PATH.write_text(
        f"{manifest}wn18rr/entity2text.txt\t{hashlib.sha256(text).hexdigest()}\t{url}\n"
    )
    assert load_dataset("wn18rr").entity_attributes.names == ["a", "b"]
    assert [path.name for path in directory.iterdir()] == ["train.txt"]
    attributes = load_dataset("wn18rr_text").entity_attributes
    assert (attributes.names, attributes.descriptions) == (["stool", "chair"], ["a seat, with no back", ""])


@needs_data
def test_codex_has_types_relation_labels_and_false_facts():
    dataset = load_dataset("codex_s")
    assert {split: len(triples) for split, triples in dataset.false_triples.items()} == {"valid": 1827, "test": 1828}
    assert dataset.labels.relations["P509"] == "cause of death"
    assert dataset.types.type_set_ids.all()


@needs_data
def test_fb15k237_text_has_names_descriptions_and_dates():
    dataset = load_dataset("fb15k237_text")
    numbers = dataset.attributes.numbers
    assert (dataset.labels.entities["/m/06rf7"], len(dataset.attributes.descriptions)) == ("Schleswig-Holstein", 13_666)
    assert numbers["location.location.area"].values["/m/06rf7"] == 15763.18
    assert numbers["people.person.date_of_birth"].is_date and not numbers["location.location.area"].is_date


@needs_data
@pytest.mark.parametrize(
    ("name", "sizes"),
    [
        ("fb15k237", (237, 272_115, 17_535, 20_466)),
        ("wn18rr", (11, 86_835, 3034, 3134)),
        ("umls", (46, 5216, 652, 661)),
        ("yago11k", (10, 16_408, 2050, 2051)),
        ("three_kingdoms", (43, 173 - 17, 17, 32)),
    ],
)
def test_a_benchmark_has_its_published_size(name, sizes):
    dataset = load_dataset(name)
    assert tuple(map(len, (dataset.relations, dataset.train, dataset.valid, dataset.test))) == sizes


@needs_data
def test_nell_has_types_and_its_true_task_pairs_are_the_test_facts():
    dataset = load_dataset("nell995")
    assert (len(dataset.types.names), (dataset.types.type_set_ids == 0).sum()) == (268, 5317)
    assert sorted(dataset.tasks.triples[dataset.tasks.is_true].to_array().tolist()) == sorted(dataset.test.tolist())
    extended, _ = extend_dataset(dataset, read_facts([("concept_city_newtown", "near", "concept_city_paris")]))
    type_set_id = extended.types.type_set_ids[extended.entities.index("concept_city_newtown")]
    assert extended.types.names[extended.types.type_sets[type_set_id, 0]] == "city"


@needs_data
@pytest.mark.parametrize("name", ["countries_s1", "countries_s2", "countries_s3"])
def test_every_test_answer_of_countries_is_one_of_five_regions(name):
    dataset = load_dataset(name)
    assert len(dataset.regions) == 5 and set(dataset.test[:, 2]) <= set(dataset.regions)


@needs_data
@pytest.mark.parametrize("name", ["fb237_v1", "wn18rr_v1", "nell_v1"])
def test_an_inductive_dataset_has_new_entities_and_the_same_relations(name):
    dataset = load_dataset(name)
    assert dataset.inductive.relations == dataset.relations
    assert not set(dataset.inductive.entities) & set(dataset.entities)
