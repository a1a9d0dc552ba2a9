"""Find plugins through entry points, and hand each its options."""

import inspect
import sys
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from importlib import metadata
from typing import Any, Self, TypeVar

from mottle.contracts.plugin import API_VERSION, Plugin
from mottle.errors import InputError, MottleError, NotFoundError, PluginError
from mottle.options import TaskOptions

P = TypeVar("P", bound=Plugin)

GROUPS = {
    "features": "mottle.features",
    "prior": "mottle.priors",
    "sampler": "mottle.samplers",
    "classifier": "mottle.classifiers",
}
"""The entry-point group of each kind of plugin."""

_allowed: frozenset[str] | None = None


@dataclass(frozen=True)
class PluginInfo:
    """What can be said of a plugin to someone who does not have it installed."""

    kind: str
    name: str
    distribution: str
    version: str
    summary: str = ""
    schema: dict[str, Any] | None = None
    """The JSON Schema of its options."""
    error: str | None = None
    """Why it cannot be used."""


def catalogue() -> list[PluginInfo]:
    """Every installed plugin, the broken ones too. Of two with one name, the usable comes first."""
    found = []
    for kind, group in GROUPS.items():
        installed = metadata.entry_points(group=group)
        described = [_describe(kind, entry, installed) for entry in installed]
        found += sorted(described, key=lambda info: (info.name, info.error or ""))
    return found


def load(kind: str, name: str) -> type[Plugin]:
    return _import(kind, _owner(kind, name, metadata.entry_points(group=GROUPS[kind])))


def restrict(allowed: Collection[str]) -> None:
    """From now on, let options marked `restricted` take only their default or an `allowed` value.

    Such options name files or downloads, which a server must not open at a caller's word.
    """
    global _allowed
    _allowed = frozenset(allowed)


def configure(kind: str, name: str, values: Mapping[str, Any]) -> Plugin:
    """Load a plugin and give it its options."""
    return _configured(f"{kind} {name}", load(kind, name), values)


def lacking(described: Mapping[str, Any]) -> list[str]:
    """What to do about each plugin that a model records and that is not installed."""
    advice = []
    for kind, each in described.items():
        needs = f"the model needs the {kind} {each['name']!r}"
        if not each["distribution"]:
            advice.append(f"{needs}, which was not in a package: in Python, pass it as {kind}=")
        elif each["name"] not in metadata.entry_points(group=GROUPS[kind]).names:
            advice.append(f"{needs}: install {each['distribution']}")
    return advice


def unknown_plugin(kind: str, name: str, known: Collection[str]) -> NotFoundError:
    return NotFoundError(f"unknown {kind} {name!r}; installed: {', '.join(sorted(known))}")


def chosen(options: TaskOptions) -> dict[str, str]:
    """The name of each plugin that settled options call for, by kind."""
    return {kind: name for kind in GROUPS if (name := getattr(options, kind, None))}


def route(
    settings: Mapping[str, Any], fields: Mapping[str, Collection[str]]
) -> dict[str, dict[str, Any]]:
    """Deal `KEY` and `KIND.KEY` settings to the plugins, given each kind's option names."""
    routed: dict[str, dict[str, Any]] = {kind: {} for kind in fields}
    for setting, value in settings.items():
        prefix, _, key = setting.rpartition(".")
        owners = [kind for kind in fields if key in fields[kind] and prefix in {"", kind}]
        if not owners:
            known = ", ".join(f"{kind}.{key}" for kind in fields for key in fields[kind])
            raise InputError(f"unknown setting {setting!r}; known: {known or 'none'}")
        if len(owners) > 1:
            spellings = " or ".join(f"{kind}.{key}" for kind in owners)
            raise InputError(f"setting {setting!r} is ambiguous; write {spellings}")
        routed[owners[0]][key] = value
    return routed


@contextmanager
def blame(plugin: str) -> Iterator[None]:
    """Name `plugin` in whatever it raises. A verdict on the input passes through."""
    try:
        yield
    except (MottleError, MemoryError):
        raise
    except Exception as error:
        raise PluginError(f"{plugin} failed: {_cause(error)}") from error


@dataclass(frozen=True)
class Plugins:
    """The configured plugins of one run, by kind."""

    names: Mapping[str, str]
    instances: Mapping[str, Plugin]

    @classmethod
    def of(cls, options: TaskOptions, given: Mapping[str, Plugin]) -> Self:
        """Load and configure the plugins that `options` name, but for those `given` as objects."""
        names = chosen(options)
        types = {kind: load(kind, name) for kind, name in names.items() if kind not in given}
        routed = route(options.settings, {kind: types[kind].model_fields for kind in types})
        configured = {
            kind: _configured(f"{kind} {names[kind]}", types[kind], routed[kind]) for kind in types
        }
        return cls(names, configured | dict(given))

    @classmethod
    def restore(cls, described: Mapping[str, Any], given: Mapping[str, Plugin]) -> Self:
        """Bring back the plugins that `describe` recorded in a model."""
        wanted = {kind: each for kind, each in described.items() if kind not in given}
        if advice := lacking(wanted):
            raise NotFoundError("; ".join(advice))
        configured = {
            kind: configure(kind, each["name"], each["options"]) for kind, each in wanted.items()
        }
        names = {kind: each["name"] for kind, each in described.items()}
        return cls(names, configured | dict(given))

    @contextmanager
    def use(self, kind: str, contract: type[P]) -> Iterator[P]:
        """Lend a plugin, and name it in any failure."""
        plugin = self.instances[kind]
        if not isinstance(plugin, contract):
            raise InputError(f"{self.label(kind)} does not suit this input: no {contract.__name__}")
        with blame(self.label(kind)):
            yield plugin

    def label(self, kind: str) -> str:
        return f"{kind} {self.names[kind]}"

    def describe(self, *kinds: str) -> dict[str, dict[str, Any]]:
        """The name, origin and options of the plugins of `kinds`, by default of all."""
        return {
            kind: self._origins[kind] | {"options": self.instances[kind].model_dump(mode="json")}
            for kind in kinds or self.names
        }

    def versions(self) -> dict[str, str]:
        origins = self._origins.values()
        return {each["distribution"]: each["version"] for each in origins if each["distribution"]}

    @cached_property
    def _origins(self) -> dict[str, dict[str, Any]]:
        """An object is traced to its entry point too, so that its model opens without it."""
        installed, origins = metadata.entry_points(), {}
        for kind, name in self.names.items():
            plugin = type(self.instances[kind])
            entries = [e for e in installed.select(group=GROUPS[kind]) if _points_at(e, plugin)]
            entry = min(entries, key=lambda entry: entry.name != name, default=None)
            distribution, version = _provider(entry) if entry else (None, None)
            name = entry.name if entry else name
            origins[kind] = {"name": name, "distribution": distribution, "version": version}
        return origins


def _describe(kind: str, entry: metadata.EntryPoint, installed: metadata.EntryPoints) -> PluginInfo:
    identity = (kind, entry.name, *_provider(entry))
    try:
        if _owner(kind, entry.name, installed) is not entry:
            raise PluginError(f"{_title(kind, entry)} has the name of a built-in; rename it")
        plugin = _import(kind, entry)
        with blame(_title(kind, entry)):
            schema = plugin.model_json_schema()
    except PluginError as error:
        return PluginInfo(*identity, error=str(error))
    return PluginInfo(*identity, (plugin.__doc__ or "").strip().partition("\n")[0], schema)


def _owner(kind: str, name: str, installed: metadata.EntryPoints) -> metadata.EntryPoint:
    """A built-in keeps its name, so that no package can break a run that does not ask for it."""
    claims = list(installed.select(name=name))
    if not claims:
        raise unknown_plugin(kind, name, installed.names)
    claims = [entry for entry in claims if _provider(entry)[0] == "mottle"] or claims
    if len(claims) > 1:
        owners = " and ".join(sorted(_provider(entry)[0] for entry in claims))
        raise PluginError(f"{kind} {name} is offered by both {owners}; uninstall one")
    return claims[0]


def _import(kind: str, entry: metadata.EntryPoint) -> type[Plugin]:
    from mottle import plugin_api as api  # brings NumPy, which the client starts without

    contracts: tuple[type[Plugin], ...] = {
        "features": (api.PatchExtractor, api.SampleExtractor, api.TextExtractor),
        "prior": (api.Prior,),
        "sampler": (api.Sampler,),
        "classifier": (api.Classifier,),
    }[kind]
    title = _title(kind, entry)
    try:
        plugin = entry.load()
    except (Exception, SystemExit) as error:
        raise PluginError(f"{title} cannot be imported: {_cause(error)}") from error
    if not (isinstance(plugin, type) and issubclass(plugin, contracts)):
        bases = " or ".join(contract.__name__ for contract in contracts)
        raise PluginError(f"{title}: {entry.value} must be a subclass of {bases}")
    if plugin.api_version != API_VERSION:
        raise PluginError(
            f"{title} is for plugin API {plugin.api_version}, and this Mottle has {API_VERSION}"
        )
    if inspect.isabstract(plugin):
        raise PluginError(f"{title} must define {' and '.join(sorted(plugin.__abstractmethods__))}")
    return plugin


def _configured(label: str, plugin: type[Plugin], values: Mapping[str, Any]) -> Plugin:
    for key, field in plugin.model_fields.items():
        marks = field.json_schema_extra
        if _allowed is not None and isinstance(marks, dict) and marks.get("restricted"):
            value = values.get(key, field.default)
            if value not in [field.default, *_allowed]:
                raise InputError(f"{label}: this server does not allow {key}={value!r}")
    with blame(label):
        return plugin.parse(values)


def _points_at(entry: metadata.EntryPoint, plugin: type[Plugin]) -> bool:
    """Imports nothing: the module of a class that exists has been imported already."""
    target: object = sys.modules.get(entry.module)
    for attribute in (entry.attr or "").split("."):
        target = getattr(target, attribute, None)
    return target is plugin


def _provider(entry: metadata.EntryPoint) -> tuple[str, str]:
    return (entry.dist.name, entry.dist.version) if entry.dist else ("", "")


def _title(kind: str, entry: metadata.EntryPoint) -> str:
    return f"{kind} {entry.name} of {_provider(entry)[0]}"


def _cause(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}"
