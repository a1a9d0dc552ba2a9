"""Model files: a bundle with a kind and a format version, never a pickle."""

import importlib
import io
import tempfile
import warnings
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, PositiveInt, ValidationError, field_validator

from mottle import limits
from mottle.bundle import Bundle
from mottle.corpus import File
from mottle.errors import InputError
from mottle.registry import GROUPS, lacking
from mottle.result import StrPath

FORMAT = 1

CLASSES = {
    "pictures": "mottle.discovery.pictures.model:PictureModel",
    "points": "mottle.discovery.points.model:PointModel",
    "topics": "mottle.text.topic_model:TopicModel",
    "index": "mottle.text.index_model:Index",
    "classifier": "mottle.classification.model:ClassifierModel",
}
"""The class of each kind of model. Only the one asked for is imported."""


class Model(ABC):
    """A subclass keeps `Plugins.describe()` in its bundle's note, as `plugins`."""

    kind: ClassVar[str]

    @abstractmethod
    def to_bundle(self) -> Bundle: ...

    @classmethod
    @abstractmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        """Raises `ValueError` or `KeyError` unless every shape and index is sound."""

    def to_bytes(self) -> bytes:
        bundle = self.to_bundle()
        stream = io.BytesIO()
        Bundle({"format": FORMAT, "kind": self.kind, **bundle.note}, bundle.arrays).write(stream)
        return stream.getvalue()

    def save(self, path: StrPath) -> None:
        """Write the model. A failure leaves whatever was at `path` as it was."""
        target = Path(path).resolve()
        with tempfile.TemporaryDirectory(prefix=".mottle-", dir=target.parent) as staging:
            Path(staging, "model").write_bytes(self.to_bytes())
            Path(staging, "model").replace(target)


def load(path: StrPath) -> Model:
    """Open a model file, or the model in a result folder. Warns of plugins that it would lack."""
    model = read_model(file := model_file(path))
    for advice in lacking(recorded_plugins(file)):
        warnings.warn(advice, stacklevel=2)
    return model


def model_file(model: Model | StrPath) -> File:
    if isinstance(model, Model):
        return File.from_bytes("model.mottle", model.to_bytes())
    path = Path(model)
    return File.from_path(path / "model.mottle" if path.is_dir() else path)


def read_model(file: File) -> Model:
    with _opened(file) as bundle:
        module, _, name = CLASSES[bundle.note["kind"]].partition(":")
        model: Model = getattr(importlib.import_module(module), name).from_bundle(bundle)
        return model


def kind_of(file: File) -> str:
    """Checks a model's note, and leaves its arrays, which may be large, to whoever uses it."""
    with _opened(file) as bundle:
        return str(bundle.note["kind"])


def recorded_plugins(file: File) -> dict[str, Any]:
    """The name, origin and options of each plugin that a model needs, by kind."""
    with _opened(file) as bundle:
        return dict(bundle.note["plugins"])


@contextmanager
def _opened(file: File) -> Iterator[Bundle]:
    if file.size > limits.MAX_MODEL_BYTES:
        raise InputError(f"{file.name}: a model may hold at most {limits.MAX_MODEL_BYTES:,} bytes")
    with file.open() as stream:
        with _blaming(file):
            bundle = Bundle.read(stream)
            version = _Version.model_validate(bundle.note)
        if version.format > FORMAT or version.kind not in CLASSES:
            raise InputError(f"{file.name} is from a newer Mottle; upgrade to open it")
        with _blaming(file):
            _Needs.model_validate(bundle.note)
            yield bundle


@contextmanager
def _blaming(file: File) -> Iterator[None]:
    """Altered bytes can make zipfile, JSON, NumPy or a model's own checks raise anything."""
    try:
        yield
    except (ImportError, MemoryError):
        raise
    except Exception as error:
        cause = str(error).partition("\n")[0][:200]
        if isinstance(error, ValidationError):
            problem = error.errors()[0]
            cause = f"{'.'.join(map(str, problem['loc'])) or 'note'}: {problem['msg']}"
        elif isinstance(error, KeyError):
            cause = f"it lacks {cause}"
        raise InputError(f"{file.name} is damaged or not a Mottle model: {cause}") from error


class _Part(BaseModel, strict=True, defer_build=True):
    """Part of a model's note."""


class _Version(_Part):
    format: PositiveInt
    kind: str


class _Plugin(_Part):
    name: str
    distribution: str | None
    options: dict[str, Any]


class _Needs(_Part):
    plugins: dict[str, _Plugin]

    @field_validator("plugins")
    @classmethod
    def _check_kinds(cls, plugins: dict[str, _Plugin]) -> dict[str, _Plugin]:
        if unknown := plugins.keys() - GROUPS.keys():
            raise ValueError(f"unknown kind {min(unknown)!r}")
        return plugins
