"""What all plugins share."""

from typing import ClassVar

from mottle.options import Options

API_VERSION = 1


class Plugin(Options):
    """A small class whose fields are its options and whose docstring is its summary."""

    api_version: ClassVar[int] = API_VERSION
    """The version of `mottle.plugin_api` that the plugin was written for."""
