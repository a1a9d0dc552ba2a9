"""Samples as they are."""

from mottle.plugin_api import Floats, SampleExtractor


class Pixels(SampleExtractor):
    """For classifiers: the values of an image or a vector, unchanged."""

    def extract(self, samples: Floats) -> Floats:
        return samples.reshape(len(samples), -1)
