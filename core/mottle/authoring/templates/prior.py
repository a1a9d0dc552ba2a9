"""A spatial prior for Mottle."""

from mottle.plugin_api import Field, Floats, LocalPrior, Pairs


class Template(LocalPrior):
    """A document's weight falls as a power of its distance."""

    api_version = 1

    power: float = Field(4.0, gt=0, le=20)
    """How steeply the weight falls."""

    def weight(self, pairs: Pairs) -> Floats:
        """The weight of each site (rows) for each of the documents around it (columns)."""
        return 1 / (1 + pairs.distance**self.power)
