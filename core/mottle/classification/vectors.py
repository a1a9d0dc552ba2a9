"""Read what `train` and `apply` read, as plain vectors in memory, for the estimator."""

import re
from typing import Any

import numpy as np

from mottle.arrays import Array
from mottle.classification import file_samples, matrix_samples
from mottle.classification.extraction import is_matrix
from mottle.classification.form import Form
from mottle.classification.options import ClassifyOptions
from mottle.corpus import File
from mottle.errors import InputError
from mottle.inputs import as_corpus, labelled


def read_training(source: Any, labels: Any) -> tuple[Array, Array, Form]:
    """The vectors, their classes and their form. Classes that spell integers are integers."""
    corpus, attachments = labelled(source, labels)
    listed = attachments.get("labels")
    if is_matrix(corpus):
        samples = matrix_samples.training_samples(corpus.files[0], listed, ClassifyOptions(), ())
        form, truth, values = samples.form, samples.truth, samples.values
    else:
        form = file_samples.survey(corpus.files, ())
        truth = file_samples.training_classes(corpus.files, listed, None)
        files = [file for file, label in zip(corpus, truth, strict=True) if label]
        truth, values = [label for label in truth if label], _images(files, form)
    whole = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in set(truth))
    classes = np.array(truth).astype(int if whole else str)
    return values.reshape(len(values), -1), classes, form


def read_new(source: Any, form: Form | None, width: int) -> Array:
    corpus, form = as_corpus(source), form or Form(shape=(width,))
    if is_matrix(corpus):
        values = matrix_samples.new_samples(corpus.files[0], None, ClassifyOptions(), form).values
    else:
        values = _images(corpus.files, file_samples.image_form(form))
    return values.reshape(len(values), -1)


def _images(files: list[File], form: Form) -> Array:
    """A row for each file. An estimator has no way to report a skipped one, so none is."""
    rows = []
    for file in files:
        skipped: list[dict[str, str]] = []
        if (picture := next(file_samples.pictures(file, skipped), None)) is None:
            raise InputError(f"{file.name}: {skipped[0]['reason']}")
        rows.append(picture.sample(form))
    return np.array(rows)
