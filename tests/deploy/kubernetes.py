"""A real API server on loopback, with no nodes, and Helm releases on it."""

import base64
import json
import os
import re
import secrets
import subprocess

import yaml

from tests.deploy.containers import LOOPBACK, Container
from tests.deploy.images import DEPLOY
from tests.servers import Server, accepts, free_port, http_get, program

CHART = DEPLOY / "chart"
EVALUATION = yaml.safe_load((CHART / "evaluation.yaml").read_text())
EVALUATION["image"] = {"repository": "mottle"}


class Cluster:
    def __init__(self, folder):
        self._config = folder / "kubeconfig"
        self._env = os.environ | {
            "KUBECONFIG": str(self._config),
            "KUBECACHEDIR": str(folder / "cache"),
            **{f"HELM_{kind}_HOME": str(folder / "helm") for kind in ("CACHE", "CONFIG", "DATA")},
        }
        port, token = free_port(), secrets.token_hex(16)
        clients, peers = (f"http://{LOOPBACK}:{free_port()}" for _ in range(2))
        key = folder / "accounts.key"
        subprocess.run(["openssl", "genrsa", "-out", key], check=True, capture_output=True)
        (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
        place = {
            "server": f"https://{LOOPBACK}:{port}",
            "certificate-authority": str(folder / "certificates/apiserver.crt"),
        }
        config = {
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "clusters": [{"name": "test", "cluster": place}],
            "users": [{"name": "admin", "user": {"token": token}}],
        }
        self._config.write_text(json.dumps(config))
        etcd = [
            program("etcd"),
            f"--data-dir={folder / 'etcd'}",
            f"--listen-client-urls={clients}",
            f"--advertise-client-urls={clients}",
            f"--listen-peer-urls={peers}",
            f"--initial-advertise-peer-urls={peers}",
            f"--initial-cluster=default={peers}",
        ]
        api = [
            program("kube-apiserver"),
            f"--etcd-servers={clients}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={port}",
            f"--cert-dir={folder / 'certificates'}",
            f"--token-auth-file={folder / 'tokens.csv'}",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            f"--service-account-issuer={place['server']}",
            "--endpoint-reconciler-type=none",
        ]
        self.servers = [
            Server(etcd, folder / "etcd.log", lambda: http_get(f"{clients}/health")[0] == 200),
            Server(api, folder / "api.log", lambda: accepts(port) and self._ready()),
        ]

    def run(self, name, *arguments, stdin=None):
        command = [program(name), *arguments]
        text = json.dumps(stdin)
        return subprocess.run(command, input=text, env=self._env, capture_output=True, text=True)

    def call(self, name, *arguments, stdin=None):
        """The output of a command that must succeed with no warning, such as Pod Security's."""
        done = self.run(name, *arguments, stdin=stdin)
        assert (done.returncode, done.stderr) == (0, ""), done.stderr
        return done.stdout

    def shell(self, script, folder):
        """The output of commands that a user would paste."""
        path = f"{program('kubectl').parent}:{os.defpath}"
        env = self._env | {"PATH": path}
        return subprocess.check_output(["sh", "-ec", script], cwd=folder, env=env, text=True)

    def create(self, objects, *options):
        self.call("kubectl", "create", "-f-", *options, stdin=as_list(objects))

    def render(self, values):
        """The objects that a release called `demo` would have in the namespace `lab`."""
        text = self.call("helm", "template", "demo", CHART, "-nlab", "-f-", stdin=values)
        return Objects(filter(None, yaml.safe_load_all(text)))

    def _ready(self):
        return self.run("kubectl", "get", "--raw", "/readyz").returncode == 0


class Objects(list):
    def of(self, kind):
        """By name, less the release's."""
        found = (each for each in self if each["kind"] == kind)
        return {each["metadata"]["name"].removeprefix("demo-mottle-"): each for each in found}

    def pods(self):
        return {name: each["spec"]["template"] for name, each in self.of("Deployment").items()}

    def secret(self, name):
        data = self.of("Secret")[name.removeprefix("demo-mottle-")]["data"]
        return {key: base64.b64decode(value).decode() for key, value in data.items()}

    def env(self, pod):
        """A pod's variables, as the kubelet would work them out."""
        env = {}
        for variable in self.pods()[pod]["spec"]["containers"][0]["env"]:
            match variable.get("valueFrom"):
                case None:
                    value = _expand(variable.get("value", ""), env)
                case {"secretKeyRef": {"name": name, "key": key}}:
                    value = self.secret(name)[key]
                case source:
                    value = {"status.podIP": LOOPBACK}[source["fieldRef"]["fieldPath"]]
            env[variable["name"]] = value
        return env


class Release:
    """The release `demo`, in a new namespace that enforces Pod Security "restricted"."""

    def __init__(self, cluster, namespace):
        self.cluster, self.namespace = cluster, namespace
        labels = {f"pod-security.kubernetes.io/{m}": "restricted" for m in ("enforce", "warn")}
        space = {"kind": "Namespace", "metadata": {"name": namespace, "labels": labels}}
        account = {"kind": "ServiceAccount", "metadata": {"name": "default"}}
        cluster.create([space, account], "-n", namespace)

    def install(self, values):
        """Install or upgrade, and read back what the server holds."""
        command = ("upgrade", "--install", "demo", CHART, "-n", self.namespace, "-f-")
        self.notes = self.cluster.call("helm", *command, stdin=values)
        return self.objects()

    def objects(self):
        kinds = "deployments,services,secrets,pvc,pdb,networkpolicies"
        text = self.cluster.call("kubectl", "get", kinds, "-n", self.namespace, "-ojson")
        return Objects(json.loads(text)["items"])


class Pod(Container):
    """The one container of a Deployment, with its probes."""

    def __init__(self, objects, name, images, folder):
        template = objects.pods()[name]
        self.labels, self.spec = template["metadata"]["labels"], template["spec"]
        (self._container,) = (container,) = self.spec["containers"]
        self.named_ports = {port["name"]: port["containerPort"] for port in container["ports"]}
        for volume in self.spec.get("volumes", []):
            (folder / volume["name"]).mkdir(parents=True)
            if "secret" in volume:
                for key, content in objects.secret(volume["secret"]["secretName"]).items():
                    (folder / volume["name"] / key).write_text(content)
        env = objects.env(name)
        super().__init__(
            images[container["image"].partition(":")[0]],
            container.get("command"),
            [_expand(argument, env) for argument in container["args"]],
            env,
            list(self.named_ports.values()),
            {m["mountPath"]: folder / m["name"] for m in container.get("volumeMounts", [])},
            folder / "log",
        )

    def probes(self):
        """Whether each probe passes, by kind."""
        probes = {k.removesuffix("Probe"): v for k, v in self._container.items() if "Probe" in k}
        return {kind: self._passes(probe) for kind, probe in probes.items()}

    def _passes(self, probe):
        if "tcpSocket" in probe:
            return accepts(self.local_ports[self.named_ports[probe["tcpSocket"]["port"]]])
        address = self.address(self.named_ports[probe["httpGet"]["port"]])
        return http_get(f"http://{address}{probe['httpGet']['path']}")[0] == 200


def service_addresses(objects, pods):
    """Follow each Service's selector and target port to a local address."""
    addresses = {}
    for service in objects.of("Service").values():
        (pod,) = (pod for pod in pods if service["spec"]["selector"].items() <= pod.labels.items())
        for port in service["spec"]["ports"]:
            target = pod.address(pod.named_ports[port["targetPort"]])
            addresses[f"{service['metadata']['name']}:{port['port']}"] = target
    return addresses


def as_list(objects):
    return {
        "apiVersion": "v1",
        "kind": "List",
        "items": [{"apiVersion": "v1"} | o for o in objects],
    }


def _expand(text, env):
    return re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], text)
