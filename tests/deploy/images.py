"""Stand-ins for images, with no container engine: a Dockerfile's steps, run in folders."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path

from docker.utils.build import exclude_paths

ROOT = Path(__file__).resolve().parents[2]
DEPLOY = ROOT / "deploy"
PLUGIN = Path(__file__).with_name("plugin")

_TOOLS = ("ar", "as", "cc", "gcc", "ld", "make", "sh", "strip", "uname")
"""All that a build may use of this machine. The full Python image has them too."""


@dataclass(frozen=True)
class Image:
    entrypoint: list[str]
    env: dict[str, str] = field(default_factory=dict)
    """Its paths are the container's."""
    local_env: dict[str, str] = field(default_factory=dict)
    """Its paths are this machine's."""


def stages(dockerfile):
    """The (instruction, argument) pairs of each stage, which begin with its FROM."""
    found = []
    for line in dockerfile.read_text().replace("\\\n", "").splitlines():
        instruction, _, argument = line.partition(" ")
        if instruction == "FROM":
            found.append([])
        if found and instruction.isupper():
            found[-1].append((instruction, argument))
    return found


def context_of(folder):
    """The files that Docker would send to a build."""
    ignore = folder / ".dockerignore"
    lines = ignore.read_text().splitlines() if ignore.exists() else []
    patterns = [line for line in lines if not line.startswith("#")]
    return {name for name in exclude_paths(str(folder), patterns) if (folder / name).is_file()}


def mottle_image(root=None):
    """The Dockerfile's entry point and variables, over the files in `root` or else the checkout."""
    final = dict(stages(DEPLOY / "Dockerfile")[-1])
    env = dict(word.split("=") for word in shlex.split(final["ENV"]))
    folder = env.pop("PATH").removesuffix(":$PATH")
    path = f"{root}{folder}" if root else str(Path(sys.executable).parent)
    return Image(json.loads(final["ENTRYPOINT"]), env, {"PATH": path})


def with_plugin(image, site):
    """Lay out the test plugin as pip would, which spares a build."""
    project = tomllib.loads((PLUGIN / "pyproject.toml").read_text())["project"]
    info = site / "mottle_stripes-1.0.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {project['name']}\nVersion: {project['version']}\n")
    ((group, entries),) = project["entry-points"].items()
    (info / "entry_points.txt").write_text(f"[{group}]\nstripes = {entries['stripes']}\n")
    shutil.copy(PLUGIN / "stripes.py", site)
    return replace(image, local_env=image.local_env | {"PYTHONPATH": str(site)})


def build(dockerfile, context, folder, base=None):
    """Run every COPY and RUN, each stage in a folder of its own; return the last stage's.

    This machine's Python and compiler stand in for the base images, and `base` for $BASE.
    """
    tools = folder / "tools"
    tools.mkdir()
    for name, path in {"python": sys.executable, **{t: shutil.which(t) for t in _TOOLS}}.items():
        (tools / name).symlink_to(Path(path).resolve())
    roots = {"$BASE": base}
    for index, steps in enumerate(stages(dockerfile)):
        parent, _, name = steps[0][1].partition(" AS ")
        root = roots[name] = cwd = folder / f"stage-{index}"
        root.mkdir()
        if parent in roots:
            _copy(roots[parent], root, "/", "/")
        for instruction, argument in steps[1:]:
            local = re.sub(r"(?<![^ ])/", f"{root}/", argument)
            match instruction, argument.split():
                case "WORKDIR", _:
                    cwd = Path(local)
                    cwd.mkdir(parents=True, exist_ok=True)
                case "COPY", [".", _]:
                    for file in context_of(context):
                        target = Path(local.removeprefix(". "), file)
                        target.parent.mkdir(parents=True, exist_ok=True)
                        shutil.copy(context / file, target)
                case "COPY", [stage, source, target]:
                    _copy(roots[stage.removeprefix("--from=")], root, source, target)
                case "RUN", _:
                    env = os.environ | {"PATH": str(tools)}
                    subprocess.run(local, shell=True, check=True, cwd=cwd, env=env)
                case _:
                    assert instruction in {"ARG", "CMD", "ENTRYPOINT", "ENV", "EXPOSE", "USER"}
    return root


def _copy(old_root, new_root, old_path, new_path):
    """Scripts name their interpreter in full, so they are pointed at the new root."""
    source, target = Path(f"{old_root}{old_path}"), Path(f"{new_root}{new_path}")
    shutil.copytree(source, target, symlinks=True, copy_function=os.link, dirs_exist_ok=True)
    for script in list(target.glob("**/bin/*")):
        if script.is_file() and not script.is_symlink():
            content = script.read_bytes().replace(bytes(old_root), bytes(new_root))
            script.unlink()
            script.write_bytes(content)
            script.chmod(0o755)
