"""Gather the checks that apply to a plugin."""

import json
from functools import partial

from mottle.checks.check import Check, require
from mottle.checks.classifiers import classifier_checks
from mottle.checks.features import patch_checks, sample_checks, text_checks
from mottle.checks.priors import prior_checks
from mottle.checks.samplers import check_sampler
from mottle.errors import PluginError
from mottle.plugin_api import (
    Classifier,
    PatchExtractor,
    Plugin,
    Prior,
    SampleExtractor,
    Sampler,
    TextExtractor,
)


def check_plugin(plugin: Plugin) -> None:
    """Raise `PluginError`, saying what to mend, unless `plugin` keeps its contract."""
    for check in checks_for(plugin):
        check()


def checks_for(plugin: Plugin) -> list[Check]:
    """The checks one by one, as for `pytest.mark.parametrize("check", ..., ids=str)`."""
    checks: list[Check] = []
    if isinstance(plugin, Prior):
        checks += prior_checks(plugin)
    if isinstance(plugin, PatchExtractor):
        checks += patch_checks(plugin)
    if isinstance(plugin, SampleExtractor):
        checks += sample_checks(plugin)
    if isinstance(plugin, TextExtractor):
        checks += text_checks(plugin)
    if isinstance(plugin, Classifier):
        checks += classifier_checks(plugin)
    if isinstance(plugin, Sampler):
        checks.append(Check("exact posterior", partial(check_sampler, plugin)))
    if not checks:
        raise PluginError(
            f"expected an instance of a prior, extractor, sampler or classifier, got {plugin!r}"
        )
    return [Check("options", partial(_check_options, plugin)), *checks]


def _check_options(plugin: Plugin) -> None:
    """Options reach workers and model files as JSON."""
    advice = "options must come back from JSON as they were. Use numbers, text, lists and None."
    try:
        plugin.model_json_schema()
        restored = plugin.parse(json.loads(plugin.model_dump_json()))
    except Exception as error:
        raise PluginError(f"{advice} ({error})") from error
    require(dict(restored) == dict(plugin), advice)
