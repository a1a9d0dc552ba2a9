"""`topics`: read texts, fit LDA on a bounded sample of them, and label them all."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mottle import gibbs
from mottle.arrays import Floats, Integers
from mottle.bundle import Bundle
from mottle.contracts.samplers import Sampler
from mottle.errors import InputError
from mottle.readers.tables import to_csv
from mottle.registry import Plugins
from mottle.steps import Context, Notes, Plan, Step, key_of
from mottle.tasks import Request, Task
from mottle.text.collection import Collection, read_step
from mottle.text.counts import Counts, as_counts
from mottle.text.lda import Fit
from mottle.text.mixes import Mixer, coherence, held_out_perplexity
from mottle.text.options import TopicsOptions
from mottle.text.reports import topics_report
from mottle.text.topic_model import TopicModel
from mottle.text.vocabulary import largest

_HELD_OUT = 500
"""Documents kept from the fit, to measure it by: one in twenty, up to this many."""
_LEAST_SHARE = 0.01
"""Smaller parts of a document are left out of mixes.csv."""
_TOP_WORDS = 20
_COHERENT_WORDS = 10


def plan(request: Request[TopicsOptions], plugins: Plugins, notes: Notes) -> Plan:
    read = read_step(request, plugins)
    yield [read]
    key = key_of("topics", read.key, request.options.model_dump(), plugins.describe())
    run = partial(_fit, read, request.options, plugins)
    fit = Step("fit", key, run, (plugins.label("sampler"),))
    yield [fit]

    def label(context: Context) -> Bundle:
        with context.load(fit) as bundle:
            model = TopicModel.from_bundle(bundle)
        return _label(model, read, notes(fit)["summary"]["perplexity"], context)

    labels = Step("label", key_of("label", key), label)
    yield [labels]
    return [fit, labels]


def apply(model: TopicModel, request: Request[Any], plugins: Plugins, notes: Notes) -> Plan:
    read = read_step(request, plugins)
    yield [read]
    key = key_of("label", read.key, request.attachments["model"].sha256)
    labels = Step("label", key, partial(_label, model, read, None))
    yield [labels]
    return [labels]


def _fit(read: Step, options: TopicsOptions, plugins: Plugins, context: Context) -> Bundle:
    documents = Collection.load(read, context).pruned(plugins, options.words)
    if (documents.counts.data % 1).any():
        raise InputError("topics need whole counts, and the matrix has fractions, as tf-idf does")
    rng, vocabulary = np.random.default_rng(options.seed), documents.vocabulary
    fitted, held_out = _split(documents, options.sample, rng)
    del documents  # the sampler needs the room
    with plugins.use("sampler", Sampler) as sampler:
        settings = options.model_dump(include={"alpha", "beta", "sweeps", "seed"})
        fit = Fit(sampler, options.topics, threads=context.threads, **settings)
        topics = gibbs.normalised(fit.mean_counts(fitted, context) + options.beta)
    model = TopicModel(plugins.describe("features"), vocabulary, topics, options.alpha)
    summary = {
        "fitted_documents": fitted.shape[0],
        "held_out_documents": held_out.shape[0],
        "perplexity": held_out_perplexity(held_out, topics, options.alpha, rng),
    }
    bundle, files = model.to_bundle(), {"model.mottle": model.to_bytes()}
    return Bundle(bundle.note | {"summary": summary}, bundle.arrays, files)


def _split(documents: Collection, tokens: int, rng: np.random.Generator) -> tuple[Counts, Counts]:
    """The documents to fit on, and others to measure the fit by, in the words that it has seen."""
    order = rng.permutation(documents.filled)
    held_out, rest = np.split(order, [min(_HELD_OUT, len(order) // 20)])
    enough = np.searchsorted(documents.counts.sum(axis=1)[rest].cumsum(dtype=float), tokens) + 1
    fitted, measured = documents.counts[np.sort(rest[:enough])], documents.counts[held_out]
    measured.data *= fitted.sum(axis=0)[measured.indices] > 0
    return fitted, as_counts(measured)


def _label(model: TopicModel, read: Step, perplexity: float | None, context: Context) -> Bundle:
    documents = Collection.load(read, context).within(model.vocabulary)
    lengths = documents.counts.sum(axis=1)
    topics, confidences = np.empty(len(documents), int), np.empty(len(documents), np.float32)
    sizes = np.zeros(len(model.topics))
    parts: list[bytes] = []
    mixer = Mixer(model.topics, model.alpha)
    for rows, mixes in mixer.batches(documents.counts, context.threads, context.advance):
        mixes[lengths[rows] == 0] = 0
        topics[rows] = np.where(lengths[rows] > 0, mixes.argmax(axis=1), -1)
        confidences[rows] = mixes.max(axis=1)
        sizes += np.einsum("d,dk->k", lengths[rows], mixes, dtype=float)
        parts.append(_mix_rows(documents.ids[rows], mixes, header=not parts))
    top_terms = np.array([largest(topic, _TOP_WORDS) for topic in model.topics])
    coherences = coherence(documents.counts, top_terms[:, :_COHERENT_WORDS])
    note = documents.account(topics)
    note["summary"] |= {"topics": len(model.topics), "coherence": coherences.mean()}
    if (name := documents.first_duplicate()) is not None:
        note["notices"].append(f"some documents share an id, such as {name!r}; each has its row")
    shares = sizes / max(sizes.sum(), 1e-30)
    files = {
        "labels.csv": documents.labels(topics, confidences),
        "mixes.csv": b"".join(parts),
        "topics.csv": _word_rows(model, top_terms),
        "report.html": topics_report(
            model, documents, topics, confidences, shares, coherences, perplexity, note
        ),
    }
    return Bundle(note, files=files)


def _mix_rows(ids: Sequence[str], mixes: Floats, *, header: bool) -> bytes:
    rows, topics = np.nonzero(mixes >= _LEAST_SHARE)
    names, shares = [ids[row] for row in rows.tolist()], mixes[rows, topics].astype(float).round(4)
    return to_csv({"document": names, "topic": topics, "share": shares}, header=header)


def _word_rows(model: TopicModel, top_terms: Integers) -> bytes:
    topics, terms = np.indices(top_terms.shape)[0].ravel(), top_terms.ravel()
    words = [model.vocabulary.words[term] for term in terms.tolist()]
    return to_csv({"topic": topics, "word": words, "probability": model.topics[topics, terms]})


TASK = Task(TopicsOptions, lambda request: request.options, plan)
