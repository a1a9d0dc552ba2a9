"""The built-ins pass the conformance checks, and each rule has a plugin that fails it."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pytest

from mottle import registry
from mottle.authoring.templates import classifier, sampler
from mottle.checks import check_plugin, checks_for
from mottle.errors import InputError, PluginError
from mottle.plugin_api import (
    Candidates,
    PatchExtractor,
    Prior,
    SampleExtractor,
    TextExtractor,
)
from mottle.plugins.priors.gaussian import Gaussian

BUILT_IN = [info for info in registry.catalogue() if info.distribution == "mottle"]
CALLS = itertools.count(1)
BUFFER = np.zeros((4, 4, 3), np.float32)


@pytest.mark.parametrize("info", BUILT_IN, ids=lambda info: f"{info.kind}.{info.name}")
def test_built_ins_pass(info):
    if info.name == "dinov2":
        pytest.importorskip("transformers")
    checks = checks_for(registry.configure(info.kind, info.name, {}))
    declined = [check.name for check in checks if check()]
    assert len(checks) > 1
    assert declined == (["vectors"] if info.name == "gradients" else [])


def plugin(base, **methods):
    """An instance of `base` whose methods are plain functions."""
    namespace = {name: staticmethod(method) for name, method in methods.items()}
    return type("Broken", (base,), {"__module__": __name__, **namespace})()


def assert_fails(broken, message):
    with pytest.raises(PluginError, match=message):
        check_plugin(broken)


def column(sites, value):
    return np.full((len(sites), 1), value)


def whole(sites, document=0, weight=1.0):
    return Candidates(column(sites, document), column(sites, weight))


def refuse(*_):
    raise InputError("not for me")


def centred(sites):
    np.subtract(sites.positions, sites.positions.mean(axis=0), out=sites.positions)
    return whole(sites)


def by_extent(sites):
    return whole(sites, weight=1 / float(np.ptp(sites.positions) or len(sites) == 1))


BROKEN_PRIORS = {
    r"a picture: assign\(\) must return Candidates": lambda sites: column(sites, 0),
    r"must return two \(864, C\) arrays": lambda sites: whole(sites.positions[1:]),
    "1 to 256 candidates": lambda sites: Candidates(*np.ones((2, len(sites), 300), int)),
    "number documents by integers": lambda sites: whole(sites, document=0.0),
    "number documents from 0": lambda sites: whole(sites, document=-1),
    "from 0 to below 864": lambda sites: whole(sites, document=10**6),
    "finite, non-negative": lambda sites: whole(sites, weight=np.nan),
    "non-negative weights": lambda sites: whole(sites, weight=-1),
    "every site a document": lambda sites: whole(sites, weight=0),
    "two calls on one input differ. Seed": lambda sites: whole(sites, document=next(CALLS) % 3),
    r"test_checks.py:\d+: .* copy one before changing it": centred,
    "one site: IndexError": lambda sites: whole(sites, weight=sites.positions[1, 1]),
    "coincident sites: ZeroDivisionError": by_extent,
    "points: AttributeError": lambda sites: whole(sites, weight=sites.appearance.std()),
    "points in 3-D: ValueError": lambda sites: whole(sites.positions @ (1, 1)),
    "a picture: it must accept this input, but said: not for me": refuse,
}


@pytest.mark.parametrize("message", BROKEN_PRIORS)
def test_broken_priors_fail(message):
    assert_fails(plugin(Prior, assign=BROKEN_PRIORS[message]), message)


def test_a_prior_may_decline_tables():
    picky = plugin(Prior, assign=lambda s: refuse() if s.appearance is None else whole(s))
    verdicts = {check.name: check() for check in checks_for(picky)}
    assert (verdicts["a picture"], verdicts["points"]) == (None, "not for me")


def into_buffer(image):
    BUFFER[:] = image[:4, :4]
    return BUFFER


BROKEN_PATCHES = {
    r"\(rows, columns, features\) array": lambda image: image[..., 0],
    "finite features": lambda image: image * 1e6,
    "two calls on one input differ": lambda image: image + float(next(CALLS)),
    "changed an earlier result": into_buffer,
    "all patches .* have the same features": lambda image: np.ones((4, 4, 2)),
    "an odd size: .* same number at any size": lambda image: image.transpose(0, 2, 1),
    "one pixel: .* must return": lambda image: image[4::8, 4::8],
    "a black picture: ZeroDivisionError": lambda image: image * (1 / int(image.max())),
    "copy one before changing it": lambda image: np.negative(image, out=image),
}


@pytest.mark.parametrize("message", BROKEN_PATCHES)
def test_broken_patch_extractors_fail(message):
    assert_fails(plugin(PatchExtractor, extract=BROKEN_PATCHES[message]), message)


def flat(samples):
    return samples.reshape(len(samples), -1)


BROKEN_SAMPLES = {
    r"must return a \(6, features\) array": lambda samples: samples,
    "not finite": lambda samples: np.where(flat(samples) == 0, np.inf, 1),
    "two calls on one input differ": lambda samples: flat(samples) + next(CALLS),
    "depends on the others in its batch": lambda samples: flat(samples - samples.mean(axis=0)),
    "all samples have the same row": lambda samples: np.ones((len(samples), 3)),
    "declines images and vectors alike": refuse,
}


@pytest.mark.parametrize("message", BROKEN_SAMPLES)
def test_broken_sample_extractors_fail(message):
    assert_fails(plugin(SampleExtractor, extract=BROKEN_SAMPLES[message]), message)


BROKEN_TEXT = {
    "must return one string, got list": {"separate": str.split},
    "a string as its term": {"terms": lambda words: [None] * len(words)},
    "depends on the words beside it": {"terms": sorted},
    "two calls on one input differ": {"separate": lambda text: f"{text} {next(CALLS)}"},
    "an empty text: IndexError": {"separate": lambda text: text[0] + text[1:]},
    "other scripts: UnicodeEncodeError": {"separate": lambda text: text.encode("ascii").decode()},
}


@pytest.mark.parametrize("message", BROKEN_TEXT)
def test_broken_text_extractors_fail(message):
    methods = {"separate": str.lower, "terms": list} | BROKEN_TEXT[message]
    assert_fails(plugin(TextExtractor, **methods), message)


MEDIANS = classifier.Template()


def altered(change):
    return {"distances": lambda *arguments: change(MEDIANS.distances(*arguments))}


def whitened(samples, classes, rank):
    spread = min(float(samples[classes == each].std(axis=0).sum()) for each in set(classes))
    return MEDIANS.fit(samples, classes, rank) | {"scale": np.array(1 / spread)}


BROKEN_CLASSIFIERS = {
    "dict of NumPy arrays": {"fit": lambda *_: {"model": object()}},
    r"must return a \(6, 3\) array": altered(np.transpose),
    "must not be negative": altered(np.negative),
    "two calls on one input differ": altered(lambda found: found + next(CALLS)),
    "depend on the others in its batch": altered(lambda found: found / found.max()),
    "smaller for a better match": altered(np.reciprocal),
    "distances_by_rank.. must yield": {"distances_by_rank": lambda *_: iter([])},
    "a class of one sample: ZeroDivisionError": {"fit": whitened},
}


@pytest.mark.parametrize("message", BROKEN_CLASSIFIERS)
def test_broken_classifiers_fail(message):
    assert_fails(plugin(classifier.Template, **BROKEN_CLASSIFIERS[message]), message)


def test_a_classifier_that_keeps_what_it_learned_to_itself_fails():
    class Hoarder(classifier.Template):
        _learned: Any = None

        def fit(self, samples, classes, rank):
            self._learned = super().fit(samples, classes, rank)
            return {}

        def distances(self, fitted, samples, rank):
            return super().distances(self._learned, samples, rank)

    assert_fails(Hoarder(), "three classes: TypeError")


def test_a_sampler_of_the_wrong_posterior_fails():
    def start(tokens, model, state, *, seed, threads):
        return sampler.TemplateChain(tokens, replace(model, alpha=5), state, seed)

    assert_fails(plugin(sampler.Template, start=start), "of the exact posterior")


@pytest.mark.parametrize(("annotation", "default"), [(Callable, abs), (Any, (1, 2))])
def test_options_that_json_cannot_carry_fail(annotation, default):
    class Odd(Gaussian):
        shape: annotation = default

    assert_fails(Odd(), "options must come back from JSON")


def test_a_class_is_not_taken_for_an_instance():
    assert_fails(Gaussian, "expected an instance")
