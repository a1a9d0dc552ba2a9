"""Everything that a plugin imports from Mottle."""

from pydantic import Field

from mottle.arrays import Array, Bytes, Floats, Integers
from mottle.contracts.features import PatchExtractor
from mottle.contracts.local_priors import LocalPrior, Pairs, strongest
from mottle.contracts.plugin import API_VERSION, Plugin
from mottle.contracts.priors import Candidates, Prior, Sites
from mottle.contracts.samplers import Chain, Hyperparameters, Sampler, State, Tokens
from mottle.errors import InputError

__all__ = [
    "API_VERSION",
    "Array",
    "Bytes",
    "Candidates",
    "Chain",
    "Field",
    "Floats",
    "Hyperparameters",
    "InputError",
    "Integers",
    "LocalPrior",
    "Pairs",
    "PatchExtractor",
    "Plugin",
    "Prior",
    "Sampler",
    "Sites",
    "State",
    "Tokens",
    "strongest",
]
