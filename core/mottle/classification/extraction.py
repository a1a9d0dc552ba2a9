"""The steps that turn a corpus into rows of features, for `train` and `apply` alike.

Each output holds, sample by sample, the arrays `names`, `truth`, `features` and, for images,
`thumbnails`. Its note has the samples' `form`, their `count` and the `heading` of the names.
"""

import itertools
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from mottle.arrays import Array
from mottle.bundle import Bundle
from mottle.classification import file_samples, matrix_samples
from mottle.classification.form import Form
from mottle.classification.model import Description
from mottle.contracts.classifiers import SampleExtractor, checked_rows
from mottle.corpus import Corpus, File
from mottle.parallel import thread_map
from mottle.readers.images import image_format
from mottle.readers.matrices import check_size
from mottle.registry import Plugins
from mottle.steps import Context, Notes, Step, key_of
from mottle.tasks import Request

_CHUNK_VALUES = 2**21
_CHUNK_SAMPLES = 64


def is_matrix(corpus: Corpus) -> bool:
    return len(corpus) == 1 and image_format(corpus.files[0]) in {None, "NPY"}


@dataclass(frozen=True)
class Extraction:
    request: Request[Any]
    plugins: Plugins
    model: Description | None = None
    """What new data is held to. Training has none."""

    def plan(self, notes: Notes) -> Generator[Sequence[Step], None, Sequence[Step]]:
        files, options = self.request.corpus.files, self.request.options
        given = {role: file.sha256 for role, file in self.request.attachments.items()}
        reading = (options.layout, options.label_column, self.model or options.shape)
        source = key_of(repr(reading), given, [(file.name, file.sha256) for file in files])
        extractor = self.plugins.describe("features")

        def step(part: int, run: Callable[[Context], Bundle]) -> Step:
            key = key_of("describe", source, extractor, part)
            return Step("extract", key, run, (self.plugins.label("features"),))

        if is_matrix(self.request.corpus):
            steps = [step(0, self._read_matrix)]
            yield steps
            return steps
        size = min(max(len(files) // 32, 32), 1024)
        shards = [files[start : start + size] for start in range(0, len(files), size)]
        survey = Step("survey", key_of("survey", source), partial(self._survey, size))
        yield [survey]
        steps = [step(i, partial(self._read_files, survey, i, s)) for i, s in enumerate(shards)]
        yield steps
        if not any(notes(each)["count"] for each in steps):
            raise file_samples.nothing_readable(notes(steps[0])["skipped"])
        return [each for each in steps if notes(each)["count"]]

    def _read_matrix(self, context: Context) -> Bundle:
        file, options = self.request.corpus.files[0], self.request.options
        labels = self.request.attachments.get("labels")
        if self.model:
            samples = matrix_samples.new_samples(file, labels, options, self.model.form)
        else:
            samples = matrix_samples.training_samples(file, labels, options, options.sides)
        form, count = samples.form, len(samples.values)
        size = _chunk_size(form)

        def describe(start: int) -> dict[str, Array]:
            context.advance(start / count)
            return self._describe(samples.values[start : start + size], form)

        check_size((count, describe(0)["features"].shape[1]), "the features")
        arrays = _joined(thread_map(describe, range(0, count, size), context.threads))
        names = np.array(samples.ids) if samples.ids else np.arange(1, count + 1)
        heading = "id" if samples.ids else "sample"
        note = {"form": form.model_dump(), "count": count, "heading": heading}
        arrays |= {"names": names, "truth": np.array(samples.truth)}
        return Bundle(note | {"notices": samples.notices}, arrays)

    def _survey(self, size: int, context: Context) -> Bundle:
        """Settle the form, and the true classes of each shard of `size` files."""
        files, options = self.request.corpus.files, self.request.options
        labels, column = self.request.attachments.get("labels"), options.label_column
        if self.model is None:
            form = file_samples.survey(files, options.sides)
            truth = file_samples.training_classes(files, labels, column)
        else:
            form = file_samples.image_form(self.model.form)
            truth = file_samples.true_classes(files, labels, column, self.model.classes)
        parts = (np.array(truth[start : start + size]) for start in range(0, len(files), size))
        return Bundle({"form": form.model_dump()}, {str(i): part for i, part in enumerate(parts)})

    def _read_files(
        self, survey: Step, index: int, files: Sequence[File], context: Context
    ) -> Bundle:
        with context.load(survey) as settled:
            form, classes = Form.parse(settled.note["form"]), settled.arrays[str(index)]
        skipped: list[dict[str, str]] = []
        names, truth = [], []

        def samples() -> Iterator[Array]:
            for done, (file, label) in enumerate(zip(files, classes, strict=True)):
                for picture in file_samples.pictures(file, skipped):
                    context.advance(done / len(files))
                    if label or self.model:
                        names.append(_writable(picture.name))
                        truth.append(_writable(label))
                        yield picture.sample(form)
                    else:
                        skipped.append({"name": picture.name, "reason": "it has no class"})

        stream, size = samples(), _chunk_size(form)
        chunks = iter(lambda: list(itertools.islice(stream, size)), [])
        arrays = _joined(self._describe(np.stack(chunk), form) for chunk in chunks)
        if names and not self.model:
            check_size((len(self.request.corpus), arrays["features"].shape[1]), "the features")
        note = {"form": form.model_dump(), "count": len(names), "heading": "file"}
        arrays |= {"names": np.array(names, str), "truth": np.array(truth, str)}
        return Bundle(note | {"skipped": skipped}, arrays)

    def _describe(self, samples: Array, form: Form) -> dict[str, Array]:
        samples = np.ascontiguousarray(samples, np.result_type(samples, np.float32))
        shown = {"thumbnails": form.thumbnails(samples)} if form.is_image else {}
        with self.plugins.use("features", SampleExtractor) as extractor:
            rows = extractor.extract(samples)
        name, width = self.plugins.label("features"), self.model.features if self.model else None
        return shown | {"features": checked_rows(rows, len(samples), name, width)}


def gather(steps: Iterable[Step], name: str, context: Context) -> Array:
    """One array from the outputs of several steps, end to end."""
    parts = []
    for step in steps:
        with context.load(step) as output:
            parts.append(output.arrays[name])
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _writable(name: str) -> str:
    """A name on disk need not be UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def _chunk_size(form: Form) -> int:
    return min(max(1, _CHUNK_VALUES // form.size), _CHUNK_SAMPLES if form.is_image else 4096)


def _joined(chunks: Iterable[dict[str, Array]]) -> dict[str, Array]:
    parts = list(chunks)
    return (
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]} if parts else {}
    )
