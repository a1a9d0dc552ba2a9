"""`apply`: label new data with a saved model of any kind."""

import importlib

from mottle.classification.options import ClassifyOptions
from mottle.discovery.pictures.options import FrameOptions
from mottle.discovery.points.options import PointColumns
from mottle.errors import InputError
from mottle.models import read_model
from mottle.options import TaskOptions
from mottle.registry import Plugins, chosen
from mottle.steps import Notes, Plan
from mottle.tasks import Request, Task
from mottle.text.options import TextReading

MODULES = {
    "pictures": "mottle.discovery.pictures.plans",
    "points": "mottle.discovery.points.plans",
    "topics": "mottle.text.topics",
    "index": "mottle.text.index",
    "classifier": "mottle.classification.task",
}
"""Where `apply(model, request, plugins, notes) -> Plan` is defined for each kind of model."""


class ApplyOptions(ClassifyOptions, TextReading, PointColumns, FrameOptions, TaskOptions):
    """How to read the new data. Everything else comes from the model."""

    features: str | None = None
    """Only for a model whose extractor was passed as an object in Python: that object."""

    prior: str | None = None
    """The same for its prior."""

    sampler: str | None = None
    """The same for its sampler."""

    classifier: str | None = None
    """The same for its classifier."""


def resolve(request: Request[ApplyOptions]) -> ApplyOptions:
    if "model" not in request.attachments:
        raise InputError("apply needs a model")
    options = request.options
    if options.settings or chosen(options).keys() - request.instances.keys():
        raise InputError("apply takes its plugins and their settings from the model")
    return options


def plan(request: Request[ApplyOptions], plugins: Plugins, notes: Notes) -> Plan:
    model = read_model(request.attachments["model"])
    batches: Plan = importlib.import_module(MODULES[model.kind]).apply(
        model, request, plugins, notes
    )
    return batches


TASK = Task(ApplyOptions, resolve, plan, frozenset({"model", "labels"}))
