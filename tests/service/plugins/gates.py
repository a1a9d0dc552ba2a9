"""A plugin whose import lets a test hold a worker inside any stage.

While the file `$GATES/STAGE` exists, steps of that stage wait, each leaving a file that holds its
process id. The stage `checkpoint` is just after a step's second checkpoint.
"""

import os
import time
import uuid
from pathlib import Path

from mottle.plugins.features.filterbank import FilterBank
from mottle.steps import Step

FOLDER = Path(os.environ["GATES"])


class Costly(FilterBank):
    """The filter bank under another name."""

    costly = True


class Watched:
    def __init__(self, context):
        self.context, self.checkpoints = context, 0

    def __getattr__(self, name):
        return getattr(self.context, name)

    def checkpoint(self, snapshot):
        self.context.checkpoint(snapshot)
        self.checkpoints += 1
        if self.checkpoints == 2:
            wait("checkpoint", self.context)

    def resume(self):
        if (saved := self.context.resume()) is not None:
            (FOLDER / "resumed").touch()
        return saved


def wait(stage, context):
    if (FOLDER / stage).exists():
        (FOLDER / f"{stage}.{uuid.uuid4().hex}.{os.getpid()}").touch()
        while (FOLDER / stage).exists():
            context.advance(0.5)
            time.sleep(0.02)


def execute(step, context, original=Step.execute):
    wait(step.stage, context)
    return original(step, Watched(context))


Step.execute = execute
