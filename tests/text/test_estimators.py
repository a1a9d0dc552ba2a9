"""LDA and LSA among scikit-learn's own estimators."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linear_sum_assignment
from sklearn.feature_extraction.text import CountVectorizer, TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from mottle import LDA, LSA, InputError
from tests.text.corpora import json_lines, subject, write


def planted(topics=6, words=400, documents=600):
    rng = np.random.default_rng(0)
    truth = rng.dirichlet(np.full(words, 0.05), topics)
    mixes = rng.dirichlet(np.full(topics, 0.1), documents)
    return sparse.csr_array(rng.multinomial(60, mixes @ truth)), truth, mixes


@pytest.mark.parametrize("estimator", [LDA(3, max_iter=5), LSA()], ids=repr)
def test_conventions(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("steps", [(CountVectorizer(), LDA(4)), (TfidfVectorizer(), LSA(4))])
def test_pipelines(steps):
    known, new = write(60), write(30, seed=1)
    pipeline = make_pipeline(*steps, LogisticRegression())
    pipeline.fit(list(known.values()), list(map(subject, known)))
    assert list(pipeline.predict(list(new.values()))) == list(map(subject, new))


def test_planted_topics_are_recovered():
    counts, truth, mixes = planted()
    lda = LDA(6).fit(counts)
    found = lda.components_ / lda.components_.sum(axis=1, keepdims=True)
    distances = np.abs(truth[:, None] - found).sum(axis=2) / 2
    rows, matched = linear_sum_assignment(distances)
    assert distances[rows, matched].max() < 0.08
    assert np.abs(lda.transform(counts)[:, matched] - mixes).mean() < 0.02
    assert (lda.components_ - 0.01).sum(axis=0) == pytest.approx(counts.sum(axis=0), abs=0.01)


def test_the_score_prefers_enough_topics():
    search = GridSearchCV(LDA(max_iter=20), {"n_components": [1, 2, 6]}, cv=2)
    assert search.fit(planted()[0]).best_params_ == {"n_components": 6}


@pytest.mark.parametrize("make", [lambda **k: LDA(40, max_iter=5, **k), lambda **k: LSA(20, **k)])
def test_only_the_seed_changes_the_result(make):
    counts = planted(words=3000, documents=2500)[0]
    one, three = (make(n_jobs=jobs).fit(counts).components_ for jobs in (1, 3))
    assert np.array_equal(one, three)
    assert not np.array_equal(one, make(random_state=1).fit(counts).components_)


def test_a_mix_does_not_depend_on_its_company():
    counts = planted()[0]
    lda = LDA(6, max_iter=5).fit(counts)
    assert np.array_equal(lda.transform(counts)[[77]], lda.transform(counts[[77]]))
    assert lda.transform(np.zeros((1, 400))) == pytest.approx(1 / 6)


def test_paths_and_frames(tmp_path):
    (path := tmp_path / "texts.jsonl").write_text(json_lines(write(30)), "utf-8")
    lda = LDA(3).fit(path)
    assert {"NASA", "rockets"} < set(lda.words_)
    assert len(set(lda.transform(path).argmax(axis=1)[::3])) == 1
    frame = pd.DataFrame(np.eye(3), columns=list("abc"))
    assert list(LSA().set_output(transform="pandas").fit_transform(frame)) == [
        f"lsa{n}" for n in range(3)
    ]
    with pytest.raises(InputError, match="knows no words"):
        LSA().fit(frame).transform(path)


@pytest.mark.parametrize(
    ("estimator", "matrix", "cause"),
    [
        (LDA(), -np.eye(3), "Negative values"),
        (LDA(), np.zeros((3, 3)), "no tokens"),
        (LDA(), np.full((1, 1), 1e12), "too many"),
        (LDA(10_000), sparse.eye_array(10**5), "at most 5,368 topics"),
        (LDA(0), np.eye(3), "n_components"),
        (LDA(doc_topic_prior=0), np.eye(3), "doc_topic_prior"),
        (LSA(4), np.eye(3), "at most n_samples=3"),
        (LSA(n_jobs=0), np.eye(3), "n_jobs"),
        (LSA(), sparse.csr_array(([1.0], [9], [0, 1]), (1, 3)), "indices"),
    ],
)
def test_refusals(estimator, matrix, cause):
    with pytest.raises(ValueError, match=cause):
        estimator.fit(matrix)


@settings(derandomize=True, deadline=None, max_examples=12)
@given(
    shape=st.sampled_from([(1, 9), (40, 7), (520, 700), (700, 520)]),
    inner=st.sampled_from([1, 5, 40]),
    rank=st.integers(1, 30),
    scale=st.sampled_from([1e-20, 1, 1e20]),
)
def test_a_matrix_of_low_rank_is_factored_exactly(shape, inner, rank, scale):
    rng, rank = np.random.default_rng(inner), min(rank, *shape)
    matrix = rng.normal(size=(shape[0], inner)) @ rng.normal(size=(inner, shape[1]))
    lsa, exact = LSA(rank).fit(matrix * scale), np.linalg.svdvals(matrix)[:rank]
    assert lsa.singular_values_ / scale == pytest.approx(exact, abs=1e-4 * exact[0])
    overlaps = lsa.components_ @ lsa.components_.T
    assert overlaps == pytest.approx(np.diag(exact > 1e-6).astype(float), abs=1e-4)


def test_a_flat_spectrum_loses_little():
    matrix = sparse.random_array((900, 700), density=0.02, rng=0)
    exact = np.square(np.linalg.svdvals(matrix.toarray())[:50]).sum()
    assert np.square(LSA(50).fit_transform(matrix)).sum() > 0.98 * exact


def test_repeated_singular_values_are_all_found():
    assert LSA(60).fit(sparse.eye_array(800)).singular_values_ == pytest.approx(1, abs=1e-4)
