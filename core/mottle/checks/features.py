"""Check the three kinds of extractor: of patches, of whole samples and of text."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial

import numpy as np

from mottle.arrays import Array, Bytes, Floats
from mottle.checks.check import Check, close, read_only, require, require_repeatable
from mottle.contracts.classifiers import SampleExtractor, checked_rows
from mottle.contracts.features import PatchExtractor, checked_grid
from mottle.contracts.text import TextExtractor, checked_terms
from mottle.errors import InputError, PluginError

_SHAPES = ("grey images", (16, 16, 1)), ("colour images", (20, 28, 3)), ("vectors", (30,))
_TEXTS = {
    "prose": "The cells divide. Dividing cells form tissue,\nand tissue forms organs (in 3 weeks).",
    "an empty text": "",
    "only punctuation": " ... \t!? \r\n",
    "other scripts": "Straße café Ελληνικά ткань 细胞分裂 خلية 🙂 \0",
}


def patch_checks(extractor: PatchExtractor) -> Iterator[Check]:
    def extract(image: Array) -> Floats:
        image = image.astype(np.float32) if extractor.raw else image
        return checked_grid(extractor.extract(read_only(image)), "extract()")

    photo = _stripes(96, 128)

    def check_photo() -> None:
        require_repeatable(partial(extract, photo), partial(extract, 255 - photo))
        grid = extract(photo)
        require(
            np.ptp(grid, axis=(0, 1)).any(),
            "all patches of a varied picture have the same features. Describe each by its pixels.",
        )

    def check_width(image: Bytes) -> None:
        found, expected = extract(image).shape[2], extract(photo).shape[2]
        require(
            found == expected,
            f"extract() gave {found} features here and {expected} for another picture. "
            "Give the same number at any size.",
        )

    yield Check("a picture", check_photo)
    for name, image in {
        "an odd size": _stripes(71, 53),
        "one pixel": _stripes(1, 1),
        "a thin strip": _stripes(2, 300),
        "a black picture": np.zeros_like(photo),
    }.items():
        yield Check(name, partial(check_width, image))


def sample_checks(extractor: SampleExtractor) -> Iterator[Check]:
    def extract(samples: Floats) -> Floats:
        return checked_rows(extractor.extract(read_only(samples)), len(samples), "extract()")

    def check(samples: Floats) -> None:
        require_repeatable(partial(extract, samples), partial(extract, 255 - samples))
        alone = [extract(sample[None]) for sample in samples]
        rows = extract(samples)
        require(
            all(row.shape[1] == rows.shape[1] for row in alone) and close(np.vstack(alone), rows),
            "a sample's row depends on the others in its batch. Take no statistic across samples.",
        )
        require(np.ptp(rows, axis=0).any(), "all samples have the same row. Describe each one.")

    def check_any() -> None:
        for samples in batches.values():
            with suppress(InputError):
                extract(samples)
                return
        raise PluginError("it declines images and vectors alike, so nothing can be checked.")

    random = np.random.default_rng(0)
    batches = {name: random.uniform(0, 255, (6, *shape)).astype("f") for name, shape in _SHAPES}
    for name, samples in batches.items():
        samples[-1] = 0
        yield Check(name, partial(check, samples), optional=True)
    yield Check("some kind of sample", check_any)


def text_checks(extractor: TextExtractor) -> Iterator[Check]:
    def words_of(text: str) -> list[str]:
        separated = extractor.separate(text)
        require(
            isinstance(separated, str),
            f"separate() must return one string, got {type(separated).__name__}. Join by spaces.",
        )
        return separated.split()

    def terms_of(text: str) -> Array:
        return np.array(checked_terms(extractor, words_of(text)), str)

    def check(text: str) -> None:
        require_repeatable(partial(terms_of, text), partial(terms_of, "Some other words"))
        alone = [checked_terms(extractor, [word])[0] for word in words_of(text)]
        require(
            alone == terms_of(text).tolist(),
            "a word's term depends on the words beside it. terms() gets them in any order.",
        )

    for name, text in _TEXTS.items():
        yield Check(name, partial(check, text))


def _stripes(height: int, width: int) -> Bytes:
    """A colour ramp, with noise on every other band."""
    y, x = np.indices((height, width))
    ramp = np.dstack([x / width, y / height, 1 - x / width])
    noise = np.random.default_rng(0).random((height, width, 1)) * (x // 24 % 2)[..., None]
    return np.asarray(200 * ramp + 55 * noise, np.uint8)
