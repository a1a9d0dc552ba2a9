"""Choose the build of the tuned kernel that suits this processor."""

import os
from importlib import import_module
from typing import Any

from mottle.plugin_api import InputError
from mottle.plugins.samplers._processor import instruction_sets

VARIABLE = "MOTTLE_INSTRUCTIONS"


def load_kernel(name: str | None = None) -> Any:
    """The `Kernel` class built for `name`, for the set that `VARIABLE` names, or for the best."""
    usable = instruction_sets()
    name = name or os.environ.get(VARIABLE) or usable[-1]
    if name not in usable:
        raise InputError(f"{VARIABLE} is {name!r}; this processor runs {', '.join(usable)}")
    return import_module(f"{__package__}._blocked_{name}").Kernel
