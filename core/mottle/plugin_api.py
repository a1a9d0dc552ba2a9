"""Everything that a plugin imports from Mottle."""

from pydantic import Field

from mottle.arrays import Array, Bytes, Floats, Integers
from mottle.contracts.plugin import API_VERSION, Plugin
from mottle.contracts.samplers import Chain, Hyperparameters, Sampler, State, Tokens
from mottle.errors import InputError

__all__ = [
    "API_VERSION",
    "Array",
    "Bytes",
    "Chain",
    "Field",
    "Floats",
    "Hyperparameters",
    "InputError",
    "Integers",
    "Plugin",
    "Sampler",
    "State",
    "Tokens",
]
