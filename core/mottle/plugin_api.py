"""Everything that a plugin imports from Mottle."""

from pydantic import Field

from mottle.arrays import Array, Bytes, Floats, Integers
from mottle.contracts.classifiers import Classifier, Fitted, SampleExtractor
from mottle.contracts.features import PatchExtractor
from mottle.contracts.local_priors import LocalPrior, Pairs, strongest
from mottle.contracts.plugin import API_VERSION, Plugin
from mottle.contracts.priors import Candidates, Prior, Sites
from mottle.contracts.samplers import Chain, Hyperparameters, Sampler, State, Tokens
from mottle.contracts.text import TextExtractor
from mottle.errors import InputError
from mottle.kmeans import kmeans
from mottle.resampling import resample

__all__ = [
    "API_VERSION",
    "Array",
    "Bytes",
    "Candidates",
    "Chain",
    "Classifier",
    "Field",
    "Fitted",
    "Floats",
    "Hyperparameters",
    "InputError",
    "Integers",
    "LocalPrior",
    "Pairs",
    "PatchExtractor",
    "Plugin",
    "Prior",
    "SampleExtractor",
    "Sampler",
    "Sites",
    "State",
    "TextExtractor",
    "Tokens",
    "kmeans",
    "resample",
    "strongest",
]
