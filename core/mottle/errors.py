"""The failures that a user can act on. Each message is one line that names the cause."""


class MottleError(Exception):
    """A failure that trying again will not mend."""


class InputError(MottleError, ValueError):
    """An input or an option cannot be used."""


class NotFoundError(InputError):
    """A path, a plugin or a stored resource does not exist."""


class PluginError(MottleError):
    """A plugin failed to load, raised, or broke its contract."""
