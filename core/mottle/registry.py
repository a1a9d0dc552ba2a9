"""Find plugins through entry points, and hand each its options."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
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
    """Every installed plugin, the broken ones too."""
    found = []
    for kind, group in GROUPS.items():
        for entry in sorted(metadata.entry_points(group=group), key=lambda entry: entry.name):
            identity = (kind, entry.name, *_provider(entry))
            try:
                plugin = load(kind, entry.name)
            except PluginError as error:
                found.append(PluginInfo(*identity, error=str(error)))
            else:
                summary = (plugin.__doc__ or "").strip().partition("\n")[0]
                found.append(PluginInfo(*identity, summary, plugin.model_json_schema()))
    return found


def load(kind: str, name: str) -> type[Plugin]:
    entry = _entry_point(kind, name)
    with blame(f"{kind} {name}"):
        plugin = entry.load()
    if not (isinstance(plugin, type) and issubclass(plugin, Plugin)):
        raise PluginError(f"{kind} {name}: {entry.value} is not a plugin class")
    if plugin.api_version != API_VERSION:
        raise PluginError(
            f"{kind} {name} needs plugin API {plugin.api_version}; this Mottle has {API_VERSION}"
        )
    return plugin


def restrict(allowed: Collection[str]) -> None:
    """From now on, let options marked `restricted` take only their default or an `allowed` value.

    Such options name files or downloads, which a server must not open at a caller's word.
    """
    global _allowed
    _allowed = frozenset(allowed)


def configure(kind: str, name: str, values: Mapping[str, Any]) -> Plugin:
    """Load a plugin and give it its options."""
    plugin = load(kind, name)
    for key, field in plugin.model_fields.items():
        marks = field.json_schema_extra
        if _allowed is not None and isinstance(marks, dict) and marks.get("restricted"):
            value = values.get(key, field.default)
            if value not in [field.default, *_allowed]:
                raise InputError(f"{kind} {name}: this server does not allow {key}={value!r}")
    return plugin.parse(values)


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
        raise PluginError(f"{plugin} failed: {type(error).__name__}: {error}") from error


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
        configured = {kind: configure(kind, names[kind], routed[kind]) for kind in types}
        return cls(names, configured | dict(given))

    @classmethod
    def restore(cls, described: Mapping[str, Any], given: Mapping[str, Plugin]) -> Self:
        """Bring back the plugins that `describe` recorded in a model."""
        instances = dict(given)
        for kind in described.keys() - given.keys():
            name, distribution = described[kind]["name"], described[kind]["distribution"]
            try:
                instances[kind] = configure(kind, name, described[kind]["options"])
            except NotFoundError:
                remedy = f"install {distribution}" if distribution else f"pass it as {kind}="
                raise NotFoundError(f"the model needs the {kind} {name!r}: {remedy}") from None
        return cls({kind: each["name"] for kind, each in described.items()}, instances)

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
        described = {}
        for kind in kinds or self.names:
            plugin = self.instances[kind]
            path = f"{type(plugin).__module__}:{type(plugin).__qualname__}"
            entries = metadata.entry_points(group=GROUPS[kind], value=path)
            entry = next(iter(entries), None)
            distribution, version = _provider(entry) if entry else (None, None)
            described[kind] = {
                "name": entry.name if entry else self.names[kind],
                "distribution": distribution,
                "version": version,
                "options": plugin.model_dump(mode="json"),
            }
        return described

    def versions(self) -> dict[str, str]:
        origins = self.describe().values()
        return {each["distribution"]: each["version"] for each in origins if each["distribution"]}


def _entry_point(kind: str, name: str) -> metadata.EntryPoint:
    installed = metadata.entry_points(group=GROUPS[kind])
    matches = list(installed.select(name=name))
    if not matches:
        raise unknown_plugin(kind, name, installed.names)
    if len(matches) > 1:
        owners = " and ".join(sorted(_provider(entry)[0] for entry in matches))
        raise PluginError(f"{kind} {name} is offered by both {owners}; uninstall one")
    return matches[0]


def _provider(entry: metadata.EntryPoint) -> tuple[str, str]:
    return (entry.dist.name, entry.dist.version) if entry.dist else ("", "")
