"""What the chart makes of its values, and what a real API server makes of that."""

import json

import pytest
import yaml

from mottle.jobs.settings import Settings
from tests.deploy.images import ROOT
from tests.deploy.kubernetes import CHART, EVALUATION, Release, as_list

PRODUCTION = {
    "image": {"repository": "mottle"},
    "redis": {"existingSecret": "own", "urlKey": "url"},
    "s3": {"endpoint": "https://s3.example:8443", "existingSecret": "own"},
    "token": {"existingSecret": "own"},
    "tls": {"existingSecret": "own-tls"},
}
OWN_SECRET = {
    "url": "rediss://redis.example",
    "s3-access-key": "access",
    "s3-secret-key": "secret",
    "token": "a-token-of-our-own",
}


def as_pods(objects):
    return [
        {"kind": "Pod", "metadata": pod["metadata"] | {"name": name}, "spec": pod["spec"]}
        for name, pod in objects.pods().items()
    ]


def selects(selector, labels):
    terms = selector.get("matchExpressions", [])
    assert all(term["operator"] == "In" for term in terms)
    listed = all(labels.get(term["key"]) in term["values"] for term in terms)
    return listed and selector.get("matchLabels", {}).items() <= labels.items()


def allows(objects, source, target, port):
    """Whether the policies let one pod of the namespace call another, given their labels."""

    def passes(direction, pod, other):
        specs = (policy["spec"] for policy in objects.of("NetworkPolicy").values())
        specs = [
            s for s in specs if direction in s["policyTypes"] and selects(s["podSelector"], pod)
        ]
        rules = [rule for spec in specs for rule in spec.get(direction.lower()) or []]
        return not specs or any(matches(rule, other) for rule in rules)

    def matches(rule, labels):
        peers = rule.get("from") or rule.get("to") or [{}]
        return port in [each["port"] for each in rule["ports"]] and any(
            selects(peer.get("namespaceSelector", {}), {})
            and selects(peer.get("podSelector", {}), labels)
            for peer in peers
            if "ipBlock" not in peer
        )

    return passes("Egress", source, target) and passes("Ingress", target, source)


def test_it_lints(kubernetes):
    assert "0 chart(s) failed" in kubernetes.call(
        "helm", "lint", "--strict", CHART, "-f-", stdin=EVALUATION
    )


def test_every_pod_is_admitted_under_restricted_and_a_lax_one_is_not(kubernetes):
    pods = as_pods(Release(kubernetes, "admission").install(EVALUATION))
    assert len(pods) == 4
    kubernetes.create(pods, "-nadmission")

    lax = kubernetes.render(EVALUATION | {"podSecurityContext": {"runAsNonRoot": False}})
    command = ("create", "-nadmission", "--dry-run=server", "-f-")
    refusal = kubernetes.run("kubectl", *command, stdin=as_list(as_pods(lax)))
    assert refusal.stderr.count('violates PodSecurity "restricted') == 4


def test_an_upgrade_keeps_the_secrets_and_removal_keeps_the_data(kubernetes):
    release = Release(kubernetes, "upgrade")
    before = release.install(EVALUATION)
    after = release.install(EVALUATION | {"pools": {"more": {}}})
    for name in ("secrets", "tls"):
        assert after.secret(name) == before.secret(name)
    assert after.pods().keys() - before.pods().keys() == {"worker-more"}
    assert before.pods().items() <= after.pods().items()  # nothing restarts

    kubernetes.call("helm", "uninstall", "demo", "-nupgrade")
    assert [each["kind"] for each in release.objects()] == ["PersistentVolumeClaim"]
    assert release.install(EVALUATION).secret("secrets") != before.secret("secrets")


def test_existing_secrets_and_servers_are_used_and_none_is_made(kubernetes):
    release = Release(kubernetes, "production")
    own = {"kind": "Secret", "metadata": {"name": "own"}, "stringData": OWN_SECRET}
    kubernetes.create([own], "-nproduction")
    extras = {
        "env": [{"name": "SSL_CERT_FILE", "value": "/etc/ca/ca.crt"}],
        "volumes": [{"name": "ca", "configMap": {"name": "ca"}}],
        "volumeMounts": [{"name": "ca", "mountPath": "/etc/ca"}],
        "nodeSelector": {"disk": "fast"},
        "tolerations": [{"key": "spot", "operator": "Exists"}],
        "podLabels": {"team": "vision"},
    }
    image = {"repository": "registry.example:5000/mottle", "tag": "1", "pullSecrets": ["registry"]}
    objects = release.install(PRODUCTION | {"image": image, "gateway": extras, "worker": extras})
    kubernetes.create(as_pods(objects), "-nproduction")

    assert [name for name in objects.of("Secret") if not name.startswith("sh.helm")] == ["own"]
    assert objects.pods().keys() == {"gateway", "worker-default"}
    gateway, worker = (set(objects.env(name).values()) for name in objects.pods())
    assert gateway >= {*OWN_SECRET.values(), "https://s3.example:8443", "/etc/ca/ca.crt"}
    assert set(OWN_SECRET.values()) - worker == {OWN_SECRET["token"]}
    spec = objects.pods()["gateway"]["spec"]
    assert spec["volumes"][1]["secret"]["secretName"] == "own-tls"
    assert spec["containers"][0]["image"] == "registry.example:5000/mottle:1"
    assert spec["nodeSelector"] == extras["nodeSelector"]


def test_a_pool_changes_only_what_it_names(kubernetes):
    idle = {"replicas": 0, "graceSeconds": 0, "autoscaling": {"enabled": False}}
    big = {"resources": {"limits": {"cpu": 8}}, "settings": {"STALL_SECONDS": 9}}
    values = {
        "prometheus": {"address": "http://prometheus.example"},
        "settings": {"MAX_UPLOAD_BYTES": 2**40, "STALL_SECONDS": 5},
        "worker": {"autoscaling": {"enabled": True}},
        "pools": {"default": None, "big": big, "idle": idle, "plain": {}},
    }
    objects = kubernetes.render(EVALUATION | values)
    specs = {name: each["spec"] for name, each in objects.of("Deployment").items()}
    assert "worker-default" not in specs
    assert objects.of("ScaledObject").keys() == {"big", "plain"}
    for queue, expected in {
        "big": (None, 8, 30, "9"),
        "idle": (0, 2, 10, "5"),
        "plain": (None, 2, 30, "5"),
    }.items():
        pod, env = specs[f"worker-{queue}"]["template"]["spec"], objects.env(f"worker-{queue}")
        assert expected == (
            specs[f"worker-{queue}"].get("replicas"),
            pod["containers"][0]["resources"]["limits"]["cpu"],
            pod["terminationGracePeriodSeconds"],
            env["MOTTLE_STALL_SECONDS"],
        )
        assert (env["MOTTLE_QUEUE"], env["MOTTLE_MAX_UPLOAD_BYTES"]) == (queue, str(2**40))


def test_budgets_and_the_monitor_select_the_right_pods(kubernetes):
    values = {"pools": {"more": {}}, "prometheus": {"podMonitor": {"enabled": True}}}
    objects = kubernetes.render(PRODUCTION | values)

    def chosen(each):
        labels = {name: pod["metadata"]["labels"] for name, pod in objects.pods().items()}
        return [name for name in labels if selects(each["spec"]["selector"], labels[name])]

    budgets = {name: chosen(each) for name, each in objects.of("PodDisruptionBudget").items()}
    assert budgets == {name: [name] for name in ("gateway", "worker-default", "worker-more")}
    assert sorted(chosen(objects.of("PodMonitor")["demo-mottle"])) == sorted(budgets)


def test_the_network_admits_only_the_calls_that_are_needed(kubernetes):
    objects = kubernetes.render(EVALUATION)
    pods = {name: pod["metadata"]["labels"] for name, pod in objects.pods().items()} | {"other": {}}
    allowed = {
        (source, target, port["containerPort"])
        for target, pod in objects.pods().items()
        for port in pod["spec"]["containers"][0]["ports"]
        for source in pods
        if allows(objects, pods[source], pods[target], port["containerPort"])
    }
    callers, servers = ("gateway", "worker-default"), (("redis", 6379), ("s3", 9000))
    assert allowed == {("other", "gateway", 50051), *((c, *s) for c in callers for s in servers)}


def test_the_store_stays_within_reach_and_an_empty_list_opens_nothing(kubernetes):
    nobody = {"clients": [], "scrapers": [], "ports": []}
    objects = kubernetes.render(PRODUCTION | {"networkPolicy": nobody})
    gateway = objects.pods()["gateway"]["metadata"]["labels"]
    assert [port for port in (22, 443, 8443) if allows(objects, gateway, {}, port)] == [8443]
    assert not any(allows(objects, {}, gateway, port) for port in (50051, 9090))


def test_the_manuals_values_give_what_it_says(kubernetes):
    example = (ROOT / "docs/deployment.md").read_text().split("```yaml")[1].partition("```")[0]
    objects = kubernetes.render(yaml.safe_load(example))
    assert not objects.of("Secret")
    assert objects.of("Deployment")["worker-default"]["spec"]["replicas"] == 4
    scaler = objects.of("ScaledObject")["lab"]["spec"]
    assert (scaler["minReplicaCount"], scaler["maxReplicaCount"]) == (0, 20)
    assert scaler["triggers"][0]["metadata"]["threshold"] == "8"


def test_the_schema_names_real_settings():
    schema = json.loads((CHART / "values.schema.json").read_text())
    names = schema["definitions"]["settings"]["properties"]
    assert {name.lower() for name in names} <= Settings.model_fields.keys()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"image": {}}, "set image.repository"),
        ({"image": {"repository": "registry.example:5000/mottle:1"}}, "/image/repository"),
        ({"redis": {}}, "either redis.existingSecret"),
        ({"redis": {"bundled": True, "existingSecret": "own"}}, "either redis.existingSecret"),
        ({"s3": {"endpoint": "https://s3.example"}}, "either s3.endpoint and s3.existingSecret"),
        ({"s3": {"endpoint": "https://s3.example", "bundled": True}}, "either s3.endpoint"),
        ({"s3": {"endpoint": "s3.example", "existingSecret": "own"}}, "/s3/endpoint"),
        ({"worker": {"autoscaling": {"enabled": True}}}, "needs prometheus.address"),
        ({"pools": {"Big_Ones": {}}}, "Big_Ones"),
        ({"pools": {"big": {"replica": 3}}}, "replica"),
        ({"settings": {"TOKEN": "in-plain-sight-of-all"}}, "TOKEN"),
    ],
)
def test_bad_values_are_refused_with_their_cause(kubernetes, change, cause):
    refusal = kubernetes.run("helm", "template", CHART, "-f-", stdin=EVALUATION | change)
    assert refusal.returncode != 0
    assert cause in refusal.stderr
