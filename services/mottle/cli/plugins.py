"""`mottle plugins`: list them, and start, check and look at one."""

import argparse
import json
import shlex
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from mottle import registry
from mottle.cli.main import printable
from mottle.cli.running import parse_setting
from mottle.contracts.plugin import Plugin
from mottle.corpus import File
from mottle.errors import InputError, PluginError
from mottle.registry import PluginInfo

_BOUNDS = {"exclusiveMinimum": ">", "minimum": ">=", "exclusiveMaximum": "<", "maximum": "<="}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--server", metavar="HOST:PORT", help="List what its workers have.")
    parser.set_defaults(action=_list)
    actions = parser.add_subparsers(title="actions", metavar="ACTION")

    new = actions.add_parser("new", help="write a package with a working plugin and its test")
    new.add_argument("kind", choices=list(registry.GROUPS))
    new.add_argument("name", metavar="NAME", help="What users will call it.")
    new.add_argument("--out", default=".", metavar="DIR", help="Where to put mottle-NAME.")
    new.set_defaults(action=_new)

    check = actions.add_parser("check", help="test an installed plugin against its contract")
    check.set_defaults(action=_check)
    show = actions.add_parser("show", help="print a plugin's options, and draw a prior")
    show.set_defaults(action=_show)
    for action in (check, show):
        action.add_argument("name", metavar="NAME", help="Or KIND.NAME, if two kinds share it.")
        action.add_argument(
            "--set",
            dest="settings",
            action="append",
            default=[],
            type=parse_setting,
            metavar="KEY=VALUE",
            help="One of its options. Repeatable.",
        )
    show.add_argument("--on", metavar="FILE", help="An image or a table of points to draw over.")
    show.add_argument("--out", metavar="FILE", help="The drawing. Default: NAME.png.")
    show.add_argument("--overwrite", action="store_true", help="Replace that file.")


def run(args: argparse.Namespace) -> None:
    if args.server and args.action is not _list:
        raise InputError("--server only lists plugins; the actions work on those installed here")
    args.action(args)


def _list(args: argparse.Namespace) -> None:
    if not args.server:
        _print_plugins(registry.catalogue())
        return
    from mottle.client import Client

    with Client(args.server) as client:
        queues = client.plugins()
    if not queues:
        print("No worker has started yet.")
    for queue, plugins in queues.items():
        print(printable(f"Queue {queue}:"))
        _print_plugins(plugins)


def _new(args: argparse.Namespace) -> None:
    from mottle.authoring.scaffold import write_package

    folder = write_package(args.kind, args.name, Path(args.out))
    path = shlex.quote(str(folder) if folder.is_absolute() else f"./{folder}")
    print(f"Wrote {folder}. Next:\n  pip install -e {path}\n  mottle plugins check {args.name}")


def _check(args: argparse.Namespace) -> None:
    from mottle.checks import checks_for

    info = _find(args.name)
    checks, failed = checks_for(_configured(info, args)), 0
    for check in checks:
        try:
            declined = check()
            line = f"declined  {check}: {declined}" if declined else f"ok        {check}"
        except PluginError as error:
            line, failed = f"FAILED    {error}", failed + 1
        print(printable(line), flush=True)
    if failed:
        raise PluginError(f"{info.kind} {info.name} failed {failed} of {len(checks)} checks")
    print(f"{info.kind} {info.name} keeps its contract.")


def _show(args: argparse.Namespace) -> None:
    info = _find(args.name)
    if args.on:
        _draw(info, args)
    elif args.out or args.settings:
        raise InputError("--out and --set are for a drawing: name its image or points with --on")
    print(f"{info.kind} {info.name}, of {info.distribution} {info.version}\n{info.summary}")
    for name, option in _options(info).items():
        print(f"\n  {_flag(name, option)}  ({_values(option)})")
        for line in option.get("description", "").splitlines():
            print(f"      {line}")
    if info.kind == "prior" and not args.on:
        print("\nTo draw its documents, name an image or a table of points with --on.")


def _draw(info: PluginInfo, args: argparse.Namespace) -> None:
    from mottle.authoring import sketch
    from mottle.contracts.priors import Prior

    prior, out = _configured(info, args), Path(args.out or f"{info.name}.png")
    if not isinstance(prior, Prior):
        raise InputError(f"only a prior can be drawn, and this is the {info.kind} {info.name}")
    if out.suffix.lower() != ".png":
        raise InputError(f"the drawing is a PNG, so --out should end in .png, got {out}")
    if out.exists() and not args.overwrite:
        raise InputError(f"{out} exists; replace it with --overwrite, or choose another --out")
    scene = sketch.scene_of(File.from_path(Path(args.on)), info.name, prior)
    sketch.draw(scene).save(out)
    documents, weights = scene.candidates
    count = len(set(documents[weights > 0].tolist()))
    each = f"{len(weights):,} sites, each with up to {weights.shape[1]} of {count:,} documents"
    print(f"Wrote {out}: {each}\n")


def _find(name: str) -> PluginInfo:
    installed, found = registry.catalogue(), dict[str, PluginInfo]()
    for info in installed:
        if name in {info.name, f"{info.kind}.{info.name}"}:
            found.setdefault(info.kind, info)
    if not found:
        raise registry.unknown_plugin("plugin", name, {info.name for info in installed})
    if len(found) > 1:
        spellings = " or ".join(f"{kind}.{name}" for kind in found)
        raise InputError(f"{name!r} is ambiguous; write {spellings}")
    (info,) = found.values()
    if info.error:
        raise PluginError(info.error)
    return info


def _configured(info: PluginInfo, args: argparse.Namespace) -> Plugin:
    values = registry.route(dict(args.settings), {info.kind: _options(info)})[info.kind]
    return registry.configure(info.kind, info.name, values)


def _print_plugins(plugins: Iterable[PluginInfo]) -> None:
    for info in plugins:
        origin = "" if info.distribution == "mottle" else f" ({info.distribution} {info.version})"
        text = f"BROKEN: {info.error}" if info.error else info.summary + origin
        print(printable(f"{info.kind:10} {info.name:14} {text}"))
        if flags := [_flag(name, option) for name, option in _options(info).items()]:
            print(printable(f"{'':28}{' '.join(flags)}"))


def _options(info: PluginInfo) -> dict[str, dict[str, Any]]:
    return dict((info.schema or {}).get("properties", {}))


def _flag(name: str, option: dict[str, Any]) -> str:
    """With the default as it would be typed."""
    default = option.get("default", "...")
    return f"--set {name}={default if isinstance(default, str) else json.dumps(default)}"


def _values(option: dict[str, Any]) -> str:
    """What a JSON Schema allows, in a few words."""
    if "anyOf" in option:
        return ", or ".join(map(_values, option["anyOf"]))
    if "enum" in option:
        return " or ".join(map(str, option["enum"]))
    bounds = [f"{sign} {option[key]:.12g}" for key, sign in _BOUNDS.items() if key in option]
    return f"{option.get('type', 'JSON')} {' and '.join(bounds)}".strip()
