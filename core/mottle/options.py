"""Typed options. Flags, checks at the gateway and listings all come from these models."""

from collections.abc import Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from mottle import limits
from mottle.errors import InputError


class Options(BaseModel):
    """A frozen set of named, typed and described values."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        allow_inf_nan=False,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        """Validate `values`; the error names the option, the rule and the value received."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            problem = error.errors()[0]
        rule = problem["msg"].removeprefix("Value error, ").removeprefix("Input ")
        if not problem["loc"]:
            raise InputError(rule)
        name = problem["loc"][0]
        if problem["type"] == "extra_forbidden":
            raise InputError(f"unknown option {name!r}; known: {', '.join(cls.model_fields)}")
        if problem["type"] == "missing":
            raise InputError(f"option {name} is required")
        raise InputError(f"option {name}: {rule}, got {problem['input']!r}")


class TaskOptions(Options):
    """What every task takes.

    A subclass names each plugin that it uses in a field called after the plugin's kind:
    `features`, `prior`, `sampler` or `classifier`.
    """

    seed: int = Field(0, ge=0, le=limits.MAX_SEED)
    """Seed of every random choice."""

    settings: dict[str, Any] = Field(default_factory=dict)
    """The plugins' own options, as KEY or KIND.KEY."""
