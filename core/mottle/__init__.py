"""Find the recurring things in photos, video, tissue and text, without training labels."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from mottle.errors import InputError as InputError
    from mottle.errors import MottleError as MottleError
    from mottle.estimators.lda import LDA as LDA
    from mottle.estimators.lsa import LSA as LSA
    from mottle.estimators.spatial_lda import SpatialLDA as SpatialLDA
    from mottle.estimators.svd_classifier import SVDClassifier as SVDClassifier
    from mottle.evaluation import evaluate as evaluate
    from mottle.library import apply as apply
    from mottle.library import discover as discover
    from mottle.library import index as index
    from mottle.library import topics as topics
    from mottle.library import train as train
    from mottle.models import load as load
    from mottle.result import Result as Result

__version__ = "0.1.0"

# Names load on first use, so that the command and the client start without NumPy.
_HOMES = {
    "InputError": "errors",
    "MottleError": "errors",
    "Result": "result",
    "apply": "library",
    "discover": "library",
    "LDA": "estimators.lda",
    "LSA": "estimators.lsa",
    "SpatialLDA": "estimators.spatial_lda",
    "SVDClassifier": "estimators.svd_classifier",
    "evaluate": "evaluation",
    "index": "library",
    "topics": "library",
    "train": "library",
    "load": "models",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'mottle' has no attribute {name!r}")
    return getattr(importlib.import_module(f"mottle.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_HOMES)
