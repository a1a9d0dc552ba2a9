"""The options of `train`, and those that `apply` shares for a classifier."""

import re
from typing import Any, Literal

from pydantic import Field, field_validator

from mottle import limits
from mottle.options import Options, TaskOptions

Layout = Literal["rows", "columns"]


class ClassifyOptions(Options):
    layout: Layout | None = None
    """For a classifier: whether a matrix has its samples in rows or in columns. Only a square
    one needs this."""

    label_column: str | None = None
    """For a classifier: the column of a table that holds the labels. Default: label, class or
    target."""

    give_up: float | None = Field(None, ge=0, le=1)
    """For a classifier: leave a sample unlabelled if its confidence is below this."""


class TrainOptions(ClassifyOptions, TaskOptions):
    classifier: str = "svd"
    """The classifier: svd, centroid, eigenfaces or a plugin."""

    features: str | None = None
    """The feature extractor. Default: gradients for images, pixels for vectors."""

    rank: int | None = Field(None, ge=0, le=limits.MAX_RANK)
    """Vectors in a basis. Default: the best in cross-validation."""

    shape: str | None = None
    """HEIGHTxWIDTH, with x3 for colour: marks a matrix's samples as images, or sets the size that
    image files are brought to."""

    @field_validator("shape", mode="before")
    @classmethod
    def _spell_shape(cls, value: Any) -> str | None:
        if value is None:
            return None
        text = "x".join(map(str, value)) if isinstance(value, list | tuple) else str(value)
        text = re.sub(r"\s*[xX×,]\s*", "x", text.strip())
        if not re.fullmatch(r"[1-9]\d{0,3}x[1-9]\d{0,3}(x[13])?", text, re.ASCII):
            raise ValueError("should be HEIGHTxWIDTH, as in 16x16, or HEIGHTxWIDTHx3")
        return text

    @property
    def sides(self) -> tuple[int, ...]:
        return tuple(map(int, self.shape.split("x"))) if self.shape else ()
