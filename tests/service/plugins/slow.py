"""A prior for workers with little patience."""

import time

from mottle.plugin_api import Prior


class Hangs(Prior):
    """Never returns."""

    def assign(self, sites):
        time.sleep(3600)
