"""Containers as local processes: their own commands and settings, on other ports and paths."""

import re
import shutil
import signal
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

from tests.deploy.images import Image
from tests.servers import Server, free_port

LOOPBACK = "127.0.0.1"


@dataclass
class Container:
    image: Image
    entrypoint: list[str] | None
    arguments: list[str]
    env: dict[str, str]
    ports: list[int]
    mounts: dict[str, Path]
    """Where each of its volumes is on this machine."""
    log: Path
    peers: dict[str, str] = field(default_factory=dict)
    """The local address of each HOST:PORT that it can reach."""

    def __post_init__(self):
        self.local_ports = {port: free_port() for port in self.ports}
        self.server = None

    def address(self, port):
        return f"{LOOPBACK}:{self.local_ports[port]}"

    def launch(self):
        command = [*(self.entrypoint or self.image.entrypoint), *self.arguments]
        env = {name: self._local(text) for name, text in (self.image.env | self.env).items()}
        self.server = Server(self._command(command), self.log, None, env | self.image.local_env)
        self.server.launch()

    def wait(self, ready):
        self.server.ready = ready
        self.server.wait()

    def execute(self, command):
        """Whether a command succeeds inside it."""
        done = subprocess.run(self._command(command), env=self.server.env, capture_output=True)
        return done.returncode == 0

    def terminate(self):
        self.server.process.send_signal(signal.SIGTERM)

    def stop(self):
        if self.server:
            self.server.stop()

    def _command(self, words):
        program = shutil.which(words[0], path=self.image.local_env["PATH"])
        assert program, f"the image has no {words[0]}"
        return [program, *map(self._local, words[1:])]

    def _local(self, text):
        """Translate a word. A path outside its volumes, or an unknown address, is an error."""
        if text.startswith("/"):
            (mount,) = (mount for mount in self.mounts if Path(text).is_relative_to(mount))
            return str(self.mounts[mount] / Path(text).relative_to(mount))
        if text == "0.0.0.0":
            return LOOPBACK
        if text.isdigit() and int(text) in self.ports:
            return str(self.local_ports[int(text)])
        own = {f"{h}:{p}": self.address(p) for h in ("0.0.0.0", LOOPBACK) for p in self.ports}
        text = re.sub(r"[\w.-]+:\d+\b", lambda found: (own | self.peers)[found[0]], text)
        assert urlsplit(text).hostname in {None, LOOPBACK}
        return text
