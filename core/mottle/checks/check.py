"""One check, and the rules that plugins of every kind share."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from mottle.arrays import Array
from mottle.errors import InputError, PluginError

A = TypeVar("A", bound=Array)


@dataclass(frozen=True)
class Check:
    """Call it to try a plugin on one input. It prints as its name."""

    name: str
    trial: Callable[[], object]
    optional: bool = False
    """The plugin may decline this input by raising `InputError`."""

    def __call__(self) -> str | None:
        """Raise `PluginError`, saying what to mend. Returns the reason if the input is declined."""
        try:
            self.trial()
        except PluginError as error:
            raise PluginError(f"{self}: {error}") from error
        except InputError as error:
            if self.optional:
                return str(error)
            raise PluginError(f"{self}: it must accept this input, but said: {error}") from error
        except Exception as error:
            raise PluginError(f"{self}: {_explain(error)}") from error
        return None

    def __str__(self) -> str:
        return self.name


def require(condition: object, advice: str) -> None:
    if not condition:
        raise PluginError(advice)


def read_only(array: A) -> A:
    array.flags.writeable = False
    return array


def require_repeatable(call: Callable[[], Array], other_call: Callable[[], object]) -> None:
    """`call` must give the same before and after `other_call`, which has another input."""
    first = call()
    kept = first.copy()
    other_call()
    require(
        np.array_equal(first, kept),
        "a later call changed an earlier result. Return new arrays, not a buffer that is reused.",
    )
    require(
        np.array_equal(call(), kept),
        "two calls on one input differ. Seed random numbers inside the call, and keep no state.",
    )


def close(found: Array, expected: Array) -> bool:
    """Equal but for the rounding that depends on how sums are batched."""
    tolerance = 1e-3 * np.abs(expected).max()
    return found.shape == expected.shape and np.allclose(found, expected, 0, tolerance)


def _explain(error: Exception) -> str:
    """The exception, and the last line of Python outside NumPy that led to it."""
    frames = traceback.extract_tb(error.__traceback__)
    last = [frame for frame in frames if "numpy" not in Path(frame.filename).parts][-1]
    text = f"{type(error).__name__} at {Path(last.filename).name}:{last.lineno}: {error}"
    if "read-only" in str(error):
        text += ". Inputs are shared: copy one before changing it."
    return text
