"""Each task as one Python function."""

from collections.abc import Mapping
from typing import Any

from mottle import local, tasks
from mottle.corpus import File
from mottle.inputs import as_corpus
from mottle.models import Model, model_file
from mottle.progress import Watcher
from mottle.result import Result, StrPath


def run(
    task: str,
    source: Any,
    out: StrPath | None = None,
    *,
    attachments: Mapping[str, File] | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Watcher | None = None,
    **options: Any,
) -> Result:
    """Run any task in this process.

    `out` is the folder for the result; without it the files last as long as the returned object.
    `overwrite` lets it replace an earlier result. `threads` defaults to all cores and changes
    no label. `progress` is called several times a second. The other keywords are the task's
    options, named as its flags are; a plugin may be given by name or as an object.
    """
    request = tasks.prepare(task, as_corpus(source), options, attachments)
    return local.run(request, out=out, overwrite=overwrite, threads=threads, progress=progress)


def discover(source: Any, out: StrPath | None = None, **options: Any) -> Result:
    """Find the recurring things in images, video or points, and label all of them.

    See `run` for the keywords.
    """
    return run("discover", source, out, **options)


def apply(
    model: Model | StrPath, source: Any, out: StrPath | None = None, **options: Any
) -> Result:
    """Label new data with a model of any kind, given as an object, a file or a result folder."""
    return run("apply", source, out, attachments={"model": model_file(model)}, **options)
