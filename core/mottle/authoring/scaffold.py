"""Write a package that holds one working plugin and its test."""

import re
from importlib import metadata, resources
from pathlib import Path

from mottle.errors import InputError
from mottle.registry import GROUPS

# Mottle is not on a package registry, where a dependency on its name might fetch a stranger's.
_PROJECT = """\
[build-system]
requires = ["flit_core>=3.9"]
build-backend = "flit_core.buildapi"

[project]
name = "{distribution}"
version = "0.1.0"
dynamic = ["description"]
requires-python = ">=3.11"
# Install this into an environment that has Mottle.
dependencies = ["numpy"]

[project.entry-points."{group}"]
{name} = "{module}:{class_name}"
"""

_TEST = """\
import pytest
from mottle.checks import checks_for

from {module} import {class_name}


@pytest.mark.parametrize("check", checks_for({class_name}()), ids=str)
def test_contract(check):
    check()
"""


def write_package(kind: str, name: str, parent: Path) -> Path:
    """Make the folder `mottle-NAME` in `parent`, and return it."""
    if not re.fullmatch(r"[a-z][a-z0-9]*([_-][a-z0-9]+)*", name):
        raise InputError(
            f"a plugin's name has lower-case letters and digits, with - or _ between; got {name!r}"
        )
    if name in metadata.entry_points(group=GROUPS[kind]).names:
        raise InputError(f"there is a {kind} {name!r} already; choose another name")
    words = re.split("[_-]", name)
    source = resources.files(__package__).joinpath("templates", f"{kind}.py").read_text("utf-8")
    fields = {
        "name": name,
        "group": GROUPS[kind],
        "distribution": "-".join(["mottle", *words]),
        "module": "_".join(["mottle", *words]),
        "class_name": _class_name(words, kind, source),
    }
    folder = parent / fields["distribution"]
    if folder.exists():
        raise InputError(f"{folder} exists already")
    folder.mkdir(parents=True)
    for file, text in {
        "pyproject.toml": _PROJECT.format_map(fields),
        f"{fields['module']}.py": source.replace("Template", fields["class_name"]),
        f"test_{fields['module']}.py": _TEST.format_map(fields),
    }.items():
        (folder / file).write_text(text, "utf-8")
    return folder


def _class_name(words: list[str], kind: str, source: str) -> str:
    """`field` gives `FieldPrior`, as `Field` would hide what the source imports."""
    name = "".join(map(str.capitalize, words))
    taken = {"True", "False", "None", *re.findall(r"\w+", source)}
    return name + kind.capitalize() if name in taken else name
