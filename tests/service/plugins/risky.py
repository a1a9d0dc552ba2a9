"""Priors that misbehave, and one whose option names a file."""

import os
import signal

import numpy as np

from mottle.plugin_api import Candidates, Field, Prior


class Halves(Prior):
    """The left and the right half of an image."""

    share: float = Field(0.5, gt=0, lt=1)
    model: str = Field("none", json_schema_extra={"restricted": True})

    def assign(self, sites):
        x = sites.positions[:, :1]
        return Candidates((x > self.share * x.max()).astype(int), np.ones_like(x))


class Raises(Prior):
    """Fails with a secret in its message."""

    def assign(self, sites):
        raise RuntimeError(f"no luck with {os.environ['MOTTLE_S3_SECRET_KEY']}")


class Crashes(Prior):
    """Takes its process down."""

    def assign(self, sites):
        os.kill(os.getpid(), signal.SIGKILL)
