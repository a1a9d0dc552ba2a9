"""`train`, and `apply` for a classifier: extract, fit, label, report."""

import re
import unicodedata
from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from mottle import limits
from mottle.arrays import Array, Floats, Integers
from mottle.bundle import Bundle
from mottle.classification import fitting
from mottle.classification.extraction import Extraction, gather, is_matrix
from mottle.classification.form import Form
from mottle.classification.model import ClassifierModel, Description
from mottle.classification.options import TrainOptions
from mottle.classification.report import write_report
from mottle.contracts.classifiers import Classifier
from mottle.corpus import natural_order
from mottle.errors import InputError
from mottle.readers.matrices import holds_stack
from mottle.registry import Plugins
from mottle.steps import Context, Notes, Plan, Step, key_of
from mottle.tasks import Request, Task

_FRACTION = re.compile(r"[+-]?\d*[.,]\d+(e[+-]?\d+)?", re.IGNORECASE)


def resolve(request: Request[TrainOptions]) -> TrainOptions:
    options, corpus = request.options, request.corpus
    if options.features:
        return options
    images = options.shape or not is_matrix(corpus) or holds_stack(corpus.files[0])
    return options.model_copy(update={"features": "gradients" if images else "pixels"})


def plan(request: Request[TrainOptions], plugins: Plugins, notes: Notes) -> Plan:
    options = request.options
    extracts = yield from Extraction(request, plugins).plan(notes)
    key = key_of("train", [step.key for step in extracts], options.model_dump(), plugins.describe())
    run = partial(_fit, extracts, notes(extracts[0])["form"], options, plugins)
    fit = Step("fit", key, run, (plugins.label("classifier"),))
    yield [fit]
    about = Description.parse(notes(fit)["model"])
    run = partial(write_report, about, extracts, [fit], about.give_up)
    report = Step("report", key_of("report", key), run)
    yield [report]
    return [fit, report]


def apply(model: ClassifierModel, request: Request[Any], plugins: Plugins, notes: Notes) -> Plan:
    extracts = yield from Extraction(request, plugins, model.about).plan(notes)
    labelled = [
        Step(
            "label",
            key_of("classify", step.key, plugins.describe()),
            partial(_label, step, model, plugins),
            (plugins.label("classifier"),),
        )
        for step in extracts
    ]
    yield labelled
    give_up = model.about.give_up if request.options.give_up is None else request.options.give_up
    key = key_of("report", [step.key for step in labelled], give_up)
    report = Step("report", key, partial(write_report, model.about, extracts, labelled, give_up))
    yield [report]
    return [report]


def _fit(
    extracts: Sequence[Step],
    form: dict[str, Any],
    options: TrainOptions,
    plugins: Plugins,
    context: Context,
) -> Bundle:
    names, classes = _number_classes(gather(extracts, "truth", context))
    samples, sizes = gather(extracts, "features", context), np.bincount(classes)
    with plugins.use("classifier", Classifier) as classifier:
        validation = fitting.cross_validate(
            classifier,
            samples,
            classes,
            options.rank,
            seed=options.seed,
            threads=context.threads,
            advance=lambda share: context.advance(0.8 * share),
        )
        trained = fitting.train(classifier, samples, classes, validation.rank)
        ranked = bool(classifier.ranks(sizes, samples.shape[1]))
        judged = _judge(trained, samples, validation.rank, lambda s: context.advance(0.8 + 0.2 * s))
        about = Description(
            classes=tuple(names),
            form=Form.parse(form),
            features=samples.shape[1],
            rank=validation.rank if ranked else None,
            give_up=options.give_up or 0,
            plugins=plugins.describe(),
        )
        model = ClassifierModel(about, trained.fitted)
    note = {
        "model": about.model_dump(mode="json"),
        "accuracies": list(validation.accuracies.items()),
        "notices": _notices(names, sizes),
    }
    held = {
        "held_out": validation.held_out.labels,
        "held_confidence": validation.held_out.confidence,
    }
    return Bundle(note, judged | held, {"model.mottle": model.to_bytes()})


def _notices(names: Sequence[str], sizes: Integers) -> list[str]:
    notices = []
    if single := [name for name, size in zip(names, sizes, strict=True) if size == 1]:
        count = f"{len(single):,} of the classes, such as {single[0]!r}"
        notices.append(f"cross-validation cannot judge {count}, for having only one sample")
    first: dict[str, str] = {}
    for name in names:
        plain = unicodedata.normalize("NFKC", name).casefold().rstrip(".")
        if (other := first.setdefault(plain, name)) != name:
            return [*notices, f"{other!r} and {name!r} are spelled differently, so are two classes"]
    return notices


def _number_classes(truth: Array) -> tuple[list[str], Integers]:
    """The classes in natural order, and each sample's number among them."""
    found, classes = np.unique(truth, return_inverse=True)
    fitting.check_classes(found)
    if len(found) > limits.MAX_CLASSES:
        raise InputError(f"there may be at most {limits.MAX_CLASSES:,} classes, got {len(found):,}")
    if len(found) > len(truth) / 2 > 5 and all(_FRACTION.fullmatch(name) for name in found):
        raise InputError(f"the labels look like measurements, such as {found[0]}, and not classes")
    order = sorted(range(len(found)), key=lambda index: natural_order(found[index]))
    return found[order].tolist(), np.argsort(order)[classes]


def _label(extract: Step, model: ClassifierModel, plugins: Plugins, context: Context) -> Bundle:
    samples = gather([extract], "features", context)
    with plugins.use("classifier", Classifier) as classifier:
        trained = fitting.Trained(classifier, model.fitted, len(model.about.classes))
        return Bundle({}, _judge(trained, samples, model.about.rank or 0, context.advance))


def _judge(
    trained: fitting.Trained, samples: Floats, rank: int, advance: fitting.Advance
) -> dict[str, Array]:
    labels, distance, confidence = (each[0] for each in trained.judge(samples, [rank], advance))
    residual = fitting.relative(distance, np.sqrt(np.einsum("ij,ij->i", samples, samples)))
    return {"labels": labels, "confidence": confidence, "residual": residual}


TASK = Task(TrainOptions, resolve, plan, frozenset({"labels"}))
