"""An installed release's containers, read back from the API server and run as local processes."""

import json
from contextlib import ExitStack
from urllib.parse import urlencode

import pytest

import mottle
from mottle.client import Client
from mottle.client.channel import ServiceError
from tests.deploy.kubernetes import EVALUATION, Pod, Release, service_addresses
from tests.deploy.plugin.stripes import Stripes
from tests.scenes import same_labels
from tests.servers import Server, free_port, http_get, program, until

VALUES = EVALUATION | {
    "service": {"port": 443},
    "settings": {"LEASE_SECONDS": 10, "THREADS": 1, "MAX_UPLOAD_BYTES": 2**40},
    "pools": {"stripes": {"image": "mottle-stripes:1"}},
}
SCALING = {"worker": {"autoscaling": {"enabled": True}}, "prometheus": {"address": "http://p"}}


def start(*pods):
    for pod in pods:
        pod.launch()
    for pod in pods:
        pod.wait(lambda pod=pod: all(pod.probes().values()))


def terminate(*pods):
    for pod in pods:
        pod.terminate()
    for pod in pods:
        assert pod.server.process.wait(pod.spec["terminationGracePeriodSeconds"]) == 0


class Prometheus(Server):
    """It scrapes one gateway as if it were two pods of the namespace `lab`."""

    def __init__(self, gateway, folder):
        labels = [{"namespace": "lab", "pod": f"demo-mottle-gateway-{n}"} for n in (1, 2)]
        targets = [{"targets": [gateway.address(9090)], "labels": each} for each in labels]
        job = {"job_name": "pods", "scrape_interval": "300ms", "static_configs": targets}
        (folder / "prometheus.json").write_text(json.dumps({"scrape_configs": [job]}))
        self._address = f"127.0.0.1:{free_port()}"
        command = [
            program("prometheus"),
            f"--config.file={folder / 'prometheus.json'}",
            f"--storage.tsdb.path={folder / 'prometheus'}",
            f"--web.listen-address={self._address}",
        ]
        super().__init__(command, folder / "prometheus.log", lambda: self._get("-/ready")[0] == 200)

    def demand(self, objects):
        """What KEDA would be told, by the Deployment that it scales."""
        answers = {}
        for scaler in objects.of("ScaledObject").values():
            query = urlencode({"query": scaler["spec"]["triggers"][0]["metadata"]["query"]})
            found = json.loads(self._get(f"api/v1/query?{query}")[1])["data"]["result"]
            answers[scaler["spec"]["scaleTargetRef"]["name"]] = [s["value"][1] for s in found]
        return answers

    def _get(self, path):
        return http_get(f"http://{self._address}/{path}")


def test_from_install_to_shutdown(kubernetes, images, photos, tmp_path):
    release = Release(kubernetes, "release")
    objects = release.install(VALUES)
    pods = {name: Pod(objects, name, images, tmp_path / name) for name in objects.pods()}
    addresses = service_addresses(objects, pods.values())
    gateway, default, stripes = (pods[n] for n in ("gateway", "worker-default", "worker-stripes"))
    address = addresses["demo-mottle-gateway:443"]
    advice = [line for line in release.notes.splitlines() if "export" in line or "secret" in line]
    script = "\n".join([*advice, 'echo "$MOTTLE_TOKEN"', 'echo "$MOTTLE_TLS_CA"'])
    token, ca = kubernetes.shell(script, tmp_path).splitlines()

    with ExitStack() as stack:
        for pod in pods.values():
            stack.callback(pod.stop)
            pod.peers = addresses
        prometheus = stack.enter_context(Prometheus(gateway, tmp_path))
        start(*pods.values())
        with Client(address, ca=ca) as stranger, pytest.raises(ServiceError, match="token"):
            list(stranger.jobs())

        client = stack.enter_context(Client(address, token=token, ca=ca))
        result = client.discover(photos, topics=3, prior="stripes")
        assert same_labels(result.labels, mottle.discover(photos, topics=3, prior=Stripes()).labels)

        # With the plugin's pool at zero, such a job waits and shows as that pool's demand.
        terminate(stripes)
        client.submit("discover", photos, {"topics": 2, "prior": "stripes"})
        scaled = kubernetes.render(VALUES | SCALING)
        expected = {"demo-mottle-worker-default": ["0"], "demo-mottle-worker-stripes": ["1"]}
        until(lambda: prometheus.demand(scaled) == expected)

        # An outage takes pods out of service, and restarts none.
        pods["redis"].stop()
        for pod in (gateway, default):
            until(lambda pod=pod: not pod.probes()["readiness"])
            assert pod.probes() == {"startup": True, "liveness": True, "readiness": False}
        start(pods["redis"])
        until(lambda: gateway.probes()["readiness"] and default.probes()["readiness"])
        terminate(gateway, default)
