"""Each task as one Python function. All take the keywords of `run`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from mottle import local, tasks
from mottle.corpus import File
from mottle.inputs import as_corpus, labelled
from mottle.models import Model, kind_of, model_file
from mottle.progress import Watcher
from mottle.result import Result, StrPath
from mottle.text.sources import as_text_corpus


def run(
    task: str,
    source: Any,
    out: StrPath | None = None,
    *,
    attachments: Mapping[str, File] | None = None,
    exclude: Sequence[str] = (),
    overwrite: bool = False,
    threads: int | None = None,
    progress: Watcher | None = None,
    **options: Any,
) -> Result:
    """Run any task in this process.

    `out` is the folder for the result; without it the files last as long as the returned object.
    `exclude` holds patterns of input files to leave out. `overwrite` lets the result replace an
    earlier one. `threads` defaults to all cores and changes no label. `progress` is called
    several times a second. The other keywords are the task's options, named as its flags are;
    a plugin may be given by name or as an object.
    """
    request = tasks.prepare(task, as_corpus(source, exclude), options, attachments)
    return local.run(request, out=out, overwrite=overwrite, threads=threads, progress=progress)


def discover(source: Any, out: StrPath | None = None, **options: Any) -> Result:
    """Find the recurring things in images, video or points, and label all of them."""
    return run("discover", source, out, **options)


def topics(
    source: Any,
    out: StrPath | None = None,
    *,
    vocabulary: Iterable[str] | None = None,
    **options: Any,
) -> Result:
    """Find the topics of texts, or of a document-term matrix whose columns `vocabulary` names."""
    return run("topics", as_text_corpus(source, vocabulary), out, **options)


def index(
    source: Any,
    out: StrPath | None = None,
    *,
    vocabulary: Iterable[str] | None = None,
    add_to: Model | StrPath | None = None,
    **options: Any,
) -> Result:
    """Build a semantic search index of texts, or make one of the index `add_to` and these."""
    attachments = {} if add_to is None else {"model": model_file(add_to)}
    return run("index", as_text_corpus(source, vocabulary), out, attachments=attachments, **options)


def train(source: Any, out: StrPath | None = None, *, labels: Any = None, **options: Any) -> Result:
    """Train a classifier on a folder for each class, or on samples and their `labels`."""
    corpus, attachments = labelled(source, labels)
    return run("train", corpus, out, attachments=attachments, **options)


def apply(
    model: Model | StrPath,
    source: Any,
    out: StrPath | None = None,
    *,
    labels: Any = None,
    **options: Any,
) -> Result:
    """Label new data with a model of any kind, given as an object, a file or a result folder.

    A classifier's answers are scored against `labels`, if there are any.
    """
    file = model_file(model)
    source, truth = suited(kind_of(file), source, labels)
    return run("apply", source, out, attachments={"model": file, **truth}, **options)


def suited(kind: str, source: Any, labels: Any) -> tuple[Any, dict[str, File]]:
    """The source as a model of `kind` takes it, and the attachment of its labels."""
    if kind in {"topics", "index"}:
        source = as_text_corpus(source)
    return labelled(source, labels) if kind == "classifier" or labels is not None else (source, {})
