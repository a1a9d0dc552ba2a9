"""Features that the user has already computed."""

from mottle.plugin_api import Array, Floats, PatchExtractor


class Given(PatchExtractor):
    """Each input is a (rows, columns, features) array, and gets one label for each cell."""

    raw = True

    def extract(self, image: Array) -> Floats:
        return image
