"""`index`, `search`, and adding documents."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mottle
from mottle import InputError
from mottle.text.counts import as_counts
from mottle.text.nearest import Neighbours, unit_rows
from mottle.text.weights import global_weights
from tests.text.corpora import SUBJECTS, json_lines, parts_subjects, rows, subject, write

TEXTS = write(60)


@pytest.fixture(scope="module")
def result():
    return mottle.index(TEXTS, rank=4, topics=3)


def names(matches):
    return [hit.name for hit in matches[0].hits]


@pytest.mark.parametrize("weights", ["log-entropy", "tf-idf", "raw"])
def test_a_search_finds_documents_that_lack_its_word(weights):
    found = names(mottle.index(TEXTS, rank=3, weights=weights).model.search(["Rocket"], 20))
    assert list(map(subject, found)) == ["space"] * 20
    assert any("rockets" not in TEXTS[name] for name in found)


def test_global_weights():
    counts = as_counts([[4, 1], [0, 1], [0, 1]])
    assert global_weights(counts, "tf-idf") == pytest.approx(np.log([4, 4 / 3]))
    assert global_weights(counts, "log-entropy") == pytest.approx([1, 1 - np.log(3) / np.log(4)])


def test_clusters_and_their_map(result):
    assert parts_subjects(result)
    assert (result.folder / "report.html").read_text("utf-8").count("</title></circle>") >= 60
    assert parts_subjects(mottle.apply(result.model, write(9, seed=1)))


def test_similar_documents_and_terms(result):
    found = names(result.model.similar_documents(["sailing-0-1"], 19))
    assert set(found) == {name for name in TEXTS if subject(name) == "sailing"} - {"sailing-0-1"}
    found = names(result.model.similar_terms(["rocket"], 11))
    assert set(found) == set(SUBJECTS["space"].split()) - {"rockets"}


def test_unknown_words_are_named(result):
    partly, unknown, empty = result.model.search(["the comet Zebra", "zebra", ""], 2)
    assert (len(partly.hits), partly.unknown) == (2, ["Zebra"])
    assert (unknown, empty) == (([], ["zebra"]), ([], []))


def test_an_empty_document_is_like_nothing():
    index = mottle.index({"a": "comet", "empty": "", "b": "mast"}).model
    scores = {hit.name: hit.score for hit in index.search(["comet"])[0].hits}
    assert scores == pytest.approx({"a": 1, "empty": 0, "b": 0})
    assert names(index.similar_documents(["empty"])) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("words", "comet"), "list of strings"),
        (("words", ["comet"], 0), "at least 1"),
        (("documents", ["nobody"]), "no document 'nobody'"),
        (("pictures", ["comet"]), "kind should be"),
    ],
)
def test_refusals_of_a_search(result, arguments, cause):
    with pytest.raises(InputError, match=cause):
        result.model.find(*arguments)


def test_added_documents_are_found_and_the_space_stays(result):
    new = {"copy": TEXTS["space-0-2"], "zoo": "zebras"}
    added = mottle.index(new, add_to=result.folder)
    assert list(added.table["document"]) == list(new)
    assert added.run["summary"]["ignored_tokens"] == 1
    assert np.array_equal(added.model.term_vectors, result.model.term_vectors)
    assert np.array_equal(added.model.vectors[:60], result.model.vectors)
    best = added.model.similar_documents(["space-0-2"])[0].hits[0]
    assert (best.name, best.score) == ("copy", pytest.approx(1))


def test_added_documents_without_ids_are_numbered_on():
    first = mottle.index(["comet", "mast"]).model
    assert mottle.index(["comet"], add_to=first).model.ids == ["0", "1", "2"]


def test_refusals_of_an_index(result):
    with pytest.raises(InputError, match="two documents have the id 'a'"):
        mottle.index([{"id": "a", "text": "comet"}] * 2)
    with pytest.raises(InputError, match="id 'space-0-2' already"):
        mottle.index({"space-0-2": "comet"}, add_to=result.model)
    with pytest.raises(InputError, match="option rank: an index keeps its own"):
        mottle.index(["comet"], add_to=result.model, rank=7)
    with pytest.raises(InputError, match="not a model of topics"):
        mottle.index(["comet"], add_to=mottle.topics(["comet"]).model)
    with pytest.raises(InputError, match="fitted on words, and this input has a matrix"):
        mottle.apply(result.model, np.eye(2))


def test_the_search_command(cli, tmp_path):
    (tmp_path / "a.jsonl").write_text(json_lines(TEXTS), "utf-8")
    (tmp_path / "b.jsonl").write_text(json_lines({"=new": "comet\x1b[2J"}))
    first, index, out = tmp_path / "first", tmp_path / "index", tmp_path / "found.csv"
    assert cli("index", tmp_path / "a.jsonl", "--out", first)[0] == 0
    assert cli("index", tmp_path / "b.jsonl", "--add-to", first, "--out", index)[0] == 0
    assert cli("search", index, "comets", "--top", 1)[1] == " 1.000  =new  comet\\x1b[2J\n"
    assert subject(cli("search", index, "--like", "=new")[1].split()[1]) == "space"
    assert cli("search", index, "--terms", "mast")[1].split()[1] in SUBJECTS["sailing"]
    status, _, errors = cli("search", index, "zebra")
    assert (status, "has no known word; not in the index: zebra" in errors) == (1, True)

    (queries := tmp_path / "queries.txt").write_text("zebra\n\ncomet\n")
    for _ in range(2):
        status, _, errors = cli("search", index, "--queries", queries, "--top", 1, "--out", out)
        assert (status, "query '1' has no known word" in errors) == (0, True)
    assert [(row["query"], row["document"]) for row in rows(out)] == [("3", "'=new")]
    assert "use --overwrite" in cli("search", index, "comet", "--out", queries)[2]
    assert queries.read_text().startswith("zebra")


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.integers(1, 600), st.integers(1, 70), st.integers(1, 20), st.sampled_from([0, 1e-3, 1]))
def test_the_quick_scan_is_exact(count, rank, top, scatter):
    rng = np.random.default_rng(count)
    centres = rng.normal(size=(3, rank))[rng.integers(3, size=count)]
    vectors = unit_rows((centres + scatter * rng.normal(size=centres.shape)).astype(np.float32))
    query = unit_rows(rng.standard_normal((1, rank), np.float32))[0]
    vectors[1::7] = 0
    scores = np.einsum("ij,j->i", vectors, query)
    best = np.argsort(-scores, kind="stable")[:top].tolist()
    assert Neighbours(vectors).find(query, top)[0].tolist() == best


@pytest.mark.parametrize(
    "change",
    [{"ids": ["one"]}, {"taper": np.full(4, np.nan)}, {"weights": "bm25"}, {"centres": np.eye(2)}],
    ids=lambda change: next(iter(change)),
)
def test_an_altered_index_is_refused(result, tmp_path, change):
    replace(result.model, **change).save(tmp_path / "model.mottle")
    with pytest.raises(InputError, match="is damaged"):
        mottle.load(tmp_path)


def test_a_stored_index_still_opens():
    index = mottle.load(Path(__file__).parents[1] / "fixtures/index-1.mottle")
    assert set(map(subject, names(index.search(["rocket"], 4)))) == {"space"}
    assert parts_subjects(mottle.index(TEXTS, add_to=index))
