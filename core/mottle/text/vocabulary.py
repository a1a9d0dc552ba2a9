"""The terms that a model knows."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mottle.arrays import Array, Bytes, Floats
from mottle.bundle import Bundle


@dataclass(frozen=True)
class Vocabulary:
    terms: Sequence[str]
    """What the extractor counts: stems, as a rule."""
    words: Sequence[str]
    """Each term as it is most often written."""
    columns: int = 0
    """The width of a matrix that came without words. Its terms are `#0`, `#1` and so on."""

    def __post_init__(self) -> None:
        if len(self.terms) != len(self.words):
            raise ValueError("the terms do not match the words")

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {term: position for position, term in enumerate(self.terms)}

    def strongest(self, weights: Floats, count: int) -> list[str]:
        """The words with the largest of (W,) `weights`, the largest first."""
        return [self.words[position] for position in largest(weights, count)]

    def to_arrays(self) -> dict[str, Array]:
        columns = np.array(self.columns)
        return {"terms": packed(self.terms), "words": packed(self.words), "columns": columns}

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        arrays = bundle.arrays
        return cls(unpacked(arrays["terms"]), unpacked(arrays["words"]), int(arrays["columns"]))


def largest(values: Array, count: int) -> list[int]:
    """Where the `count` largest values are, the largest first, and of equals the earliest."""
    floor = np.partition(values, -count)[-count] if count < len(values) else -np.inf
    found = np.flatnonzero(values >= floor)
    positions: list[int] = found[np.argsort(-values[found], kind="stable")[:count]].tolist()
    return positions


def packed(strings: Sequence[str]) -> Bytes:
    """Strings as the bytes of a JSON array; NumPy's own would pad each to the longest."""
    return np.frombuffer(json.dumps(list(strings)).encode(), np.uint8)


def unpacked(array: Array) -> list[str]:
    strings = json.loads(array.tobytes())
    if not isinstance(strings, list) or set(map(type, strings)) - {str}:
        raise ValueError("expected a list of strings")
    return strings
