"""`topics`, and `apply` with its model."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pytest

import mottle
from mottle import InputError
from mottle.plugins.samplers.blocked import Blocked
from mottle.text.counts import as_counts
from mottle.text.lda import Fit
from mottle.text.mixes import coherence, held_out_perplexity
from tests.text.corpora import SUBJECTS, json_lines, parts_subjects, rows, write

TEXTS = write(90)


@pytest.fixture(scope="module")
def result():
    return mottle.topics(TEXTS, topics=3)


def test_topics_are_the_subjects_in_their_own_spelling(result):
    assert parts_subjects(result)
    found = sorted(map(sorted, result.model.top_words(12)))
    assert found == sorted(sorted(words.split()) for words in SUBJECTS.values())


def test_the_report_has_words_documents_and_measures(result):
    summary, page = result.run["summary"], (result.folder / "report.html").read_text("utf-8")
    assert 10 < summary["perplexity"] < 15  # a subject has 12 equally likely words
    assert summary["coherence"] > 0.4
    assert all(each in page for each in ("rockets", "sailing-0-", "Held-out perplexity"))


def test_mixes_agree_with_labels(result):
    totals, shares = Counter(), {}
    for row in rows(result.folder / "mixes.csv"):
        totals[row["document"]] += float(row["share"])
        shares[row["document"], row["topic"]] = row["share"]
    assert list(totals.values()) == pytest.approx([1] * 90, abs=0.02)
    labels = rows(result.folder / "labels.csv")
    assert [row["document"] for row in labels] == list(TEXTS)
    assert all(shares[row["document"], row["topic"]] == row["confidence"] for row in labels)


def test_the_command_and_apply_give_the_same_labels(result, cli, tmp_path):
    (source := tmp_path / "texts.jsonl").write_text(json_lines(TEXTS), "utf-8")
    assert cli("topics", source, "--topics", 3, "--threads", 3, "--out", tmp_path / "a")[0] == 0
    assert cli("apply", tmp_path / "a", source, "--out", tmp_path / "b")[0] == 0
    for folder in "ab":
        assert rows(tmp_path / folder / "labels.csv") == rows(result.folder / "labels.csv")


def test_unseen_words_are_counted_and_empty_documents_keep_their_rows(result):
    applied = mottle.apply(result.model, ["a comet among zebras", "", None, "giraffes"])
    assert applied.table["topic"].isna().tolist() == [False, True, True, True]
    summary = applied.run["summary"]
    assert (summary["tokens"], summary["ignored_tokens"], summary["empty_documents"]) == (1, 2, 3)
    assert mottle.apply(result.model, ["giraffes"]).table["topic"].isna().all()


def test_documents_may_share_an_id():
    result = mottle.topics([{"id": "a", "text": "comet"}, {"id": "a", "text": "mast"}], topics=2)
    assert len(result.table) == 2
    assert "share an id" in result.run["notices"][0]


def test_a_sample_is_fitted_and_everything_labelled():
    result = mottle.topics(TEXTS, topics=3, sample=360)
    assert result.run["summary"]["fitted_documents"] == 30
    assert parts_subjects(result)


def test_perplexity_leaves_out_words_that_the_fit_never_saw():
    texts = [f"comet comet comet comet only{number}x" for number in range(100)]
    assert mottle.topics(texts, topics=1).run["summary"]["perplexity"] == pytest.approx(1.25, 0.01)


def test_the_plain_sampler():
    assert parts_subjects(mottle.topics(TEXTS, topics=3, sampler="collapsed"))


@pytest.mark.parametrize("topics", [1, 300])
def test_any_number_of_topics_on_one_word(topics):
    assert mottle.topics(["comet"], topics=topics).model.topics.shape == (topics, 1)


def test_only_stop_words():
    with pytest.raises(InputError, match="no words that count"):
        mottle.topics(["the", "of"])


@pytest.mark.parametrize("task", [mottle.topics, mottle.index])
def test_markup_and_formulas_stay_text(task):
    texts = {"<img src=x>": "</title><script>comet</script>", "=1+1": "mast", "-5": "oven"}
    result = task(texts, topics=3)
    page = (result.folder / "report.html").read_text("utf-8")
    assert "&lt;img src=x&gt;" in page
    assert "<img src=x" not in page
    assert "<script>comet" not in page
    assert [row["document"] for row in rows(result.folder / "labels.csv")] == [
        "<img src=x>",
        "'=1+1",
        "-5",
    ]


@dataclass
class Checkpoints:
    saved: object = None
    offered: list = field(default_factory=list)

    def advance(self, fraction):
        pass

    def checkpoint(self, snapshot):
        self.offered.append(snapshot())

    def resume(self):
        return self.saved


@pytest.mark.parametrize("stopped", [0, 7, 9])
def test_a_resumed_fit_ends_the_same(stopped):
    counts = as_counts(np.random.default_rng(0).poisson(0.2, (50, 200)))
    fit, first = Fit(Blocked(), 4, 0.1, 0.01, sweeps=10, seed=0, threads=1), Checkpoints()
    whole, second = fit.mean_counts(counts, first), Checkpoints(first.offered[stopped])
    assert np.array_equal(fit.mean_counts(counts, second), whole)
    assert len(second.offered) == 9 - stopped


def test_coherence_of_words_that_always_meet_by_chance_and_never():
    counts = as_counts([[1, 5, 1, 0], [1, 1, 0, 0], [0, 0, 1, 1], [0, 0, 0, 1]])
    assert coherence(counts, np.array([[0, 1], [0, 2], [0, 3]])) == pytest.approx([1, 0, -1])


def test_a_blind_guess_has_the_perplexity_of_the_vocabulary():
    counts, even = as_counts(np.full((5, 8), 3)), np.full((2, 8), 1 / 8, np.float32)
    assert held_out_perplexity(counts, even, 0.1, np.random.default_rng(0)) == pytest.approx(8)


def test_a_stored_model_still_opens():
    assert parts_subjects(
        mottle.apply(Path(__file__).parents[1] / "fixtures/topics-1.mottle", TEXTS)
    )
