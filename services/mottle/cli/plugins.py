"""`mottle plugins`."""

import argparse

from mottle import registry


def configure(parser: argparse.ArgumentParser) -> None:
    pass


def run(args: argparse.Namespace) -> None:
    for plugin in registry.catalogue():
        print(f"{plugin.kind:11}{plugin.name:12}{plugin.error or plugin.summary}")
        for name, option in (plugin.schema or {}).get("properties", {}).items():
            print(f"{'':23}--set {name}={option.get('default')}  {option.get('description', '')}")
