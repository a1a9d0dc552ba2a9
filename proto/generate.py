"""Regenerate the Python code of the API from its .proto files."""

import argparse
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import grpc_tools
from google.rpc import status_pb2

ROOT = Path(__file__).resolve().parent
GOOGLEAPIS = ROOT / "build" / "googleapis"
PACKAGE = Path("mottle", "v1")


def copy_imports() -> None:
    """Lay out the googleapis files under the names that they are imported by."""
    installed = Path(status_pb2.__file__).parents[1]
    names = ["annotations", "client", "field_behavior", "http", "launch_stage"]
    sources = {f"api/{name}": f"api/{name}" for name in names}
    sources["rpc/status"] = "rpc/status"
    sources["longrunning/operations"] = "longrunning/operations_proto"
    for name, source in sources.items():
        target = GOOGLEAPIS / "google" / f"{name}.proto"
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(installed / f"{source}.proto", target)


def compile_to(folder: Path) -> None:
    scripts = Path(sysconfig.get_path("scripts"))
    includes = [ROOT, GOOGLEAPIS, Path(grpc_tools.__file__).with_name("_proto")]
    command = [
        *(sys.executable, "-m", "grpc_tools.protoc"),
        *(f"--proto_path={path}" for path in includes),
        *(f"--plugin={scripts / f'protoc-gen-{name}'}" for name in ("mypy", "mypy_grpc")),
        *(f"--{name}_out={folder}" for name in ("python", "grpc_python")),
        *(f"--{name}_out=quiet:{folder}" for name in ("mypy", "mypy_grpc")),
        *sorted(map(str, (ROOT / PACKAGE).glob("*.proto"))),
    ]
    subprocess.run(command, check=True)


def generated(folder: Path) -> dict[str, bytes]:
    return {path.name: path.read_bytes() for path in (folder / PACKAGE).glob("*_pb2*")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="only fail if the code is stale")
    check = parser.parse_args().check
    copy_imports()
    if not check:
        compile_to(ROOT)
        return
    with tempfile.TemporaryDirectory() as folder:
        compile_to(Path(folder))
        stale = generated(Path(folder)).items() ^ generated(ROOT).items()
    if stale:
        names = ", ".join(sorted({name for name, _ in stale}))
        sys.exit(f"out of date: {names}; run python proto/generate.py")


if __name__ == "__main__":
    main()
