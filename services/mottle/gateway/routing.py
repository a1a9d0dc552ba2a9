"""Choose the workers for a job, and check its plugins' options, from what the workers advertise."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

from jsonschema import Draft202012Validator
from jsonschema.exceptions import best_match
from pydantic import TypeAdapter, ValidationError

from mottle import registry
from mottle.errors import InputError, NotFoundError, PluginError
from mottle.jobs.backend import Backend
from mottle.jobs.errors import UnavailableError
from mottle.jobs.records import Pool
from mottle.jobs.settings import DEFAULT_QUEUE
from mottle.options import TaskOptions
from mottle.registry import PluginInfo

_SCALARS: dict[str, TypeAdapter[Any]] = {
    "integer": TypeAdapter(int),
    "number": TypeAdapter(float),
    "boolean": TypeAdapter(bool),
}


def known_pools(backend: Backend) -> list[Pool]:
    """Best first: those with live workers, the default queue, those with the fewest plugins."""
    records = (Pool.read(backend.store, entry.key) for entry in backend.store.scan("pools/"))
    pools = list(filter(None, records))
    live = set()
    with suppress(UnavailableError):
        workers = backend.board.read(*(f"workers/{pool.queue}" for pool in pools))
        live = {pool.queue for pool, present in zip(pools, workers, strict=True) if present}
    return sorted(
        pools, key=lambda p: (p.queue not in live, p.queue != DEFAULT_QUEUE, len(p.plugins))
    )


def choose_queue(
    pools: Sequence[Pool], names: Mapping[str, str], settings: Mapping[str, Any] | None
) -> str:
    """The first queue whose workers have the plugins called `names`, by kind.

    `settings` is None for plugins that take their options from a model.
    """
    if not pools:
        return DEFAULT_QUEUE  # no worker has ever started; the first will do the checking
    pool, plugins = _offers(pools, names)[0]
    if settings is not None:
        _check_settings(plugins, settings)
    return pool.queue


def check_unsettled(pools: Sequence[Pool], options: TaskOptions) -> None:
    """Refuse what no input could make right, though the input may yet choose some plugins."""
    if not pools:
        return None
    names = registry.chosen(options)
    open_kinds = (registry.GROUPS.keys() & type(options).model_fields.keys()) - names.keys()
    errors = []
    for pool, plugins in _offers(pools, names):
        choices = [[None, *(p for p in pool.plugins if p.kind == kind)] for kind in open_kinds]
        for others in product(*choices):
            try:
                return _check_settings([*plugins, *filter(None, others)], options.settings)
            except InputError as error:
                errors.append(error)
    raise next((error for error in errors if isinstance(error, _BadValueError)), errors[-1])


class _BadValueError(InputError):
    """A setting was understood, and its value refused."""


def _offers(pools: Sequence[Pool], names: Mapping[str, str]) -> list[tuple[Pool, list[PluginInfo]]]:
    """Each pool that has all of the plugins, with its account of them."""
    everything = [plugin for pool in pools for plugin in pool.plugins]
    for kind, name in names.items():
        known = {plugin.name for plugin in everything if plugin.kind == kind}
        if name not in known:
            raise registry.unknown_plugin(kind, name, known)
    offers = [(pool, _named(pool, names)) for pool in pools]
    complete = [(pool, plugins) for pool, plugins in offers if len(plugins) == len(names)]
    if not complete:
        wanted = ", ".join(f"{kind} {name}" for kind, name in names.items())
        raise NotFoundError(f"no worker has all of these plugins: {wanted}")
    sound = [(pool, plugins) for pool, plugins in complete if not any(p.error for p in plugins)]
    if not sound:
        raise PluginError(next(plugin.error for plugin in complete[0][1] if plugin.error))
    return sound


def _named(pool: Pool, names: Mapping[str, str]) -> list[PluginInfo]:
    """Of two plugins with one name, the first is the one that counts."""
    found = {p.kind: p for p in reversed(pool.plugins) if names.get(p.kind) == p.name}
    return [found[kind] for kind in names if kind in found]


def _check_settings(plugins: Sequence[PluginInfo], settings: Mapping[str, Any]) -> None:
    schemas = {plugin.kind: plugin.schema or {} for plugin in plugins}
    fields = {kind: schema.get("properties", {}) for kind, schema in schemas.items()}
    for kind, given in registry.route(settings, fields).items():
        values = {key: _coerced(value, fields[kind][key]) for key, value in given.items()}
        if error := best_match(Draft202012Validator(schemas[kind]).iter_errors(values)):
            where = "".join(f"option {key}: " for key in list(error.absolute_path)[:1])
            raise _BadValueError(where + error.message)


def _coerced(value: Any, schema: Mapping[str, Any]) -> Any:
    """Read a value as leniently as the plugin will: "4" and "yes" have their meanings."""
    types = [option.get("type") for option in schema.get("anyOf", [schema])]
    if not (isinstance(value, str) and "string" in types):
        for adapter in filter(None, map(_SCALARS.get, types)):
            with suppress(ValidationError):
                return adapter.validate_python(value)
    return value
