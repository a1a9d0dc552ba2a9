"""The default sampler."""

from mottle.plugins.samplers.collapsed import Collapsed


class Blocked(Collapsed):
    """The default sampler, which runs the collapsed kernel."""
