"""What `train` learns."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from pydantic import Field

from mottle import limits
from mottle.bundle import Bundle
from mottle.classification.form import Form
from mottle.contracts.classifiers import Fitted
from mottle.models import Model
from mottle.options import Options


class Description(Options):
    classes: tuple[str, ...] = Field(min_length=2, max_length=limits.MAX_CLASSES)
    form: Form
    features: int = Field(ge=1)
    """The length of the extractor's rows."""
    rank: int | None = Field(ge=0, le=limits.MAX_RANK)
    """None for a classifier that has none."""
    give_up: float = Field(ge=0, le=1)
    plugins: dict[str, Any]
    """The name, origin and options of each plugin, by kind."""


@dataclass(frozen=True)
class ClassifierModel(Model):
    kind = "classifier"

    about: Description
    fitted: Fitted
    """The classifier's own arrays."""

    def __post_init__(self) -> None:
        if self.about.plugins.keys() != {"features", "classifier"}:
            raise ValueError("a classifier's model names an extractor and a classifier")
        for name, array in self.fitted.items():
            if array.dtype.kind not in "biuf" or not np.isfinite(array).all():
                raise ValueError(f"the classifier's {name} must be finite numbers")

    def to_bundle(self) -> Bundle:
        return Bundle(self.about.model_dump(mode="json") | {"arrays": self._shapes()}, self.fitted)

    def _shapes(self) -> dict[str, list[int]]:
        return {name: list(array.shape) for name, array in self.fitted.items()}

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        about = Description.model_validate(
            {key: bundle.note[key] for key in Description.model_fields}
        )
        model = cls(about, dict(bundle.arrays))
        if model._shapes() != bundle.note["arrays"]:
            raise ValueError("its arrays are not the ones that it lists")
        return model
