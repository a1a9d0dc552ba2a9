"""The things that Mottle can be asked to do, in the form that every interface shares."""

import importlib
import json
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

import mottle
from mottle.bundle import Bundle
from mottle.contracts.plugin import Plugin
from mottle.corpus import Corpus, File
from mottle.errors import InputError
from mottle.models import recorded_plugins
from mottle.options import TaskOptions
from mottle.registry import Plugins, chosen
from mottle.steps import Context, Notes, Plan, Step, key_of

O = TypeVar("O", bound=TaskOptions)  # noqa: E741

MODULES = {
    "discover": "mottle.discovery.task",
    "topics": "mottle.text.topics",
    "index": "mottle.text.index",
    "train": "mottle.classification.task",
    "apply": "mottle.applying",
}
"""Where each task's `TASK` is defined. Only the one asked for is imported."""


@dataclass(frozen=True)
class Request(Generic[O]):
    """A task with its inputs and options."""

    task: str
    corpus: Corpus
    options: O
    attachments: Mapping[str, File] = field(default_factory=dict)
    """Single files beside the corpus, by role: `model` or `labels`."""
    instances: Mapping[str, Plugin] = field(default_factory=dict)
    """Plugins handed over as objects, by kind. Only the library has these."""


@dataclass(frozen=True)
class Task(Generic[O]):
    options: type[O]
    resolve: Callable[[Request[O]], O]
    """Checks the request quickly, without plugins, and fills in defaults that follow the input."""
    plan: Callable[[Request[O], Plugins, Notes], Plan]
    attachments: frozenset[str] = frozenset()
    """The roles that it accepts."""


def find(name: str) -> Task[Any]:
    if name not in MODULES:
        raise InputError(f"unknown task {name!r}; known: {', '.join(MODULES)}")
    task: Task[Any] = importlib.import_module(MODULES[name]).TASK
    return task


def prepare(
    name: str,
    corpus: Corpus,
    options: Mapping[str, Any],
    attachments: Mapping[str, File] | None = None,
) -> Request[Any]:
    """Validate a request and settle its options. Preparing settled options changes nothing."""
    task = find(name)
    attachments = attachments or {}
    if unexpected := attachments.keys() - task.attachments:
        raise InputError(f"{name} takes no {min(unexpected)}")
    instances = {kind: value for kind, value in options.items() if isinstance(value, Plugin)}
    names = {kind: type(instance).__name__ for kind, instance in instances.items()}
    request = Request(
        name, corpus, task.options.parse({**options, **names}), attachments, instances
    )
    return replace(request, options=task.resolve(request))


def needs(request: Request[Any]) -> dict[str, str]:
    """The name of each plugin that a prepared request calls, by kind. Loads none of them."""
    if model := request.attachments.get("model"):
        return {kind: each["name"] for kind, each in recorded_plugins(model).items()}
    return chosen(request.options)


def plan(request: Request[Any], notes: Notes) -> Plan:
    """The task's own steps, and then one that writes run.json.

    Steps speak to the user through three entries of their notes: `skipped`, a list of
    `{"name", "reason"}`; `notices`, a list of sentences; and `summary`, an object of figures.
    """
    if model := request.attachments.get("model"):
        plugins = Plugins.restore(recorded_plugins(model), request.instances)
    else:
        plugins = Plugins.of(request.options, request.instances)
    finished: list[Step] = []
    batches = find(request.task).plan(request, plugins, notes)
    while True:
        try:
            batch = next(batches)
        except StopIteration as end:
            results = end.value
            break
        yield batch
        finished += batch

    def write_record(_: Context) -> Bundle:
        record = {
            "task": request.task,
            "versions": {"mottle": mottle.__version__, **plugins.versions()},
            "options": request.options.model_dump(mode="json"),
            "plugins": plugins.describe(),
            "outputs": sorted({name for step in results for name in notes(step)["outputs"]}),
            **_gather(finished, notes),
        }
        return Bundle(files={"run.json": json.dumps(record, indent=2).encode()})

    keys = [step.key for step in finished]
    record = Step("record", key_of("record", keys, request.options.model_dump_json()), write_record)
    yield [record]
    return [*results, record]


def _gather(steps: Sequence[Step], notes: Notes) -> dict[str, Any]:
    seconds: dict[str, float] = defaultdict(float)
    summary: dict[str, Any] = {}
    skipped, notices = [], []
    for step in steps:
        note = notes(step)
        seconds[step.stage] += note["seconds"]
        skipped += note.get("skipped", [])
        notices += note.get("notices", [])
        summary |= note.get("summary", {})
    return {
        "summary": summary,
        "timings": {stage: round(total, 3) for stage, total in seconds.items()},
        "notices": list(dict.fromkeys(notices)),
        "skipped": skipped,
    }
