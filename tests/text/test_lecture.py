"""The figures of Kang's lecture, and the quality of the defaults on real collections."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import mottle
from tests.text.corpora import LECTURE

KEYWORDS = "eigenvalue,England,FIFA,Google,Internet,link,matrix,page,rank,Web"
COUNTS = np.array(
    [
        [0, 0, 0, 1, 1, 0, 1, 0, 0, 0],
        [0, 0, 0, 0, 0, 1, 0, 1, 0, 1],
        [0, 0, 0, 1, 0, 0, 1, 1, 1, 1],
        [1, 0, 0, 0, 0, 0, 1, 0, 1, 0],
        [0, 1, 1, 0, 0, 0, 0, 0, 1, 0],
    ]
)
QUERY = np.array([[0, 0, 0, 0, 0, 0, 0, 1, 1, 1]])
SINGULAR_VALUES = [2.8546460, 1.8822858, 1.7320508, 1.2603301, 0.8482714]
COSINES = [0.7856726, 0.8331890, 0.9670101, 0.4872887, 0.1818875]


def test_singular_values():
    assert mottle.LSA(5).fit(COUNTS).singular_values_.round(7).tolist() == SINGULAR_VALUES


def test_cosines_at_rank_two():
    lsa = mottle.LSA(2).fit(COUNTS)
    found = cosine_similarity(lsa.transform(QUERY), lsa.transform(COUNTS))[0]
    assert found.round(7).tolist() == COSINES


def test_the_sentences_give_the_same_through_the_index():
    options = {"weights": "raw", "settings": {"keywords": KEYWORDS}}
    index = mottle.index(LECTURE, rank=2, **options).model
    scores = {hit.name: hit.score for hit in index.search(["ranking of Web pages"])[0].hits}
    assert [scores[name] for name in LECTURE] == pytest.approx(COSINES, abs=2e-7)
    whole = mottle.index(LECTURE, **options).model
    assert whole.singular_values == pytest.approx(SINGULAR_VALUES, abs=2e-7)


def test_cosines_without_lsa():
    """With a document for each word as well, the space is the whole space of words."""
    texts = LECTURE | {word: word for word in KEYWORDS.split(",")}
    index = mottle.index(texts, weights="raw", settings={"keywords": KEYWORDS}).model
    scores = {hit.name: hit.score for hit in index.search(["ranking of Web pages"], 15)[0].hits}
    expected = [0, 0.6666667, 0.7745967, 0.3333333, 0.3333333]
    assert [scores[name] for name in LECTURE] == pytest.approx(expected, abs=2e-7)


@pytest.mark.parametrize(("name", "least"), [("med", 0.70), ("cran", 0.36)])
def test_mean_average_precision(data, name, least):
    folder = data / "text" / name
    index = mottle.index(folder / "documents.jsonl").model
    queries = pd.read_json(folder / "queries.jsonl", lines=True, dtype=str).set_index("id")["text"]
    precisions = []
    for query, judged in pd.read_csv(folder / "relevant.csv", dtype=str).groupby("query"):
        hits = index.search([queries[query]], len(index))[0].hits
        places = np.flatnonzero(np.isin([hit.name for hit in hits], judged["document"])) + 1
        precisions.append(np.sum(np.arange(1, len(places) + 1) / places) / len(judged))
    assert np.mean(precisions) >= least


def test_chinese_news(data):
    result = mottle.index(data / "text/chinese")
    assert (result.run["summary"]["documents"], result.run["skipped"]) == (90, [])
    hits = result.model.search(["导弹和军队的演习"], 5)[0].hits
    assert {hit.name.partition("/")[0] for hit in hits} == {"C000024"}
