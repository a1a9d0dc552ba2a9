"""Workers with different plugins, some of which misbehave; and how jobs share workers."""

import pytest

from mottle.client import ServiceError
from mottle.errors import InputError, NotFoundError
from tests.servers import until
from tests.service.rig import OPTIONS, assert_as_library, log_of, write_photos


@pytest.fixture(scope="module")
def risky(shared_cluster):
    settings = {"queue": "risky", "max_attempts": 2, "stall_seconds": 2.5, "lease_seconds": 10}
    with shared_cluster.new_worker("risky", allowed_models="one, two", **settings) as worker:
        yield worker


def submit(cluster, photos, prior, **settings):
    return cluster.client.submit(
        "discover", photos, OPTIONS | {"prior": prior, "settings": settings}
    )


def test_a_job_goes_to_the_workers_that_have_its_plugins(cluster, risky, photos):
    name = submit(cluster, photos, "halves", share=0.3)
    assert cluster.client.fetch(name).run["plugins"]["prior"]["distribution"] == "risky"
    assert any(name.endswith(entry.get("job", "?")) for entry in log_of(risky))
    assert not any(name.endswith(entry.get("job", "?")) for entry in log_of(cluster.worker))
    with pytest.raises(InputError, match="option share"):
        submit(cluster, photos, "halves", share=2)
    with pytest.raises(NotFoundError, match=r"unknown prior 'thirds'.*halves"):
        submit(cluster, photos, "thirds")


def test_a_request_can_choose_only_an_allowed_model(cluster, risky, photos):
    assert cluster.client.wait(submit(cluster, photos, "halves", model="two")).state == "succeeded"
    with pytest.raises(InputError, match="does not allow model"):
        cluster.client.fetch(submit(cluster, photos, "halves", model=str(photos)))


def test_a_plugin_that_raises_fails_its_job_and_shows_no_secret(cluster, risky, photos):
    with pytest.raises(
        ServiceError, match=r"prior raises failed: RuntimeError: no luck with \*\*\*"
    ):
        cluster.client.fetch(submit(cluster, photos, "raises"))
    assert any("no luck" in entry.get("traceback", "") for entry in log_of(risky))
    assert cluster.minio.secret_key not in risky.log.read_text()


@pytest.mark.parametrize(("prior", "cause"), [("hangs", "no progress"), ("crashes", "crashed")])
def test_a_plugin_that_hangs_or_crashes_gets_bounded_attempts(cluster, risky, photos, prior, cause):
    doomed, bystander = submit(cluster, photos, prior), submit(cluster, photos, "halves")
    with pytest.raises(ServiceError, match=f"prior {prior}.*failed 2 times: .*{cause}"):
        cluster.client.fetch(doomed)
    assert 1 <= len(cluster.gates.visitors(prior)) <= 2
    assert len(cluster.client.fetch(bystander).labels) == 3


def test_a_job_for_a_pool_with_no_worker_says_so_and_counts_as_queued(cluster, risky, photos):
    risky.process.terminate()
    risky.process.wait(30)
    name = submit(cluster, photos, "halves")
    job = cluster.client.job(name)
    assert (job.state, job.obstacle) == ("queued", "no worker is serving the queue 'risky'")
    until(lambda: cluster.gateway.metrics()['mottle_queue_depth{queue="risky"}'] == 1)
    risky.start()
    assert cluster.client.wait(name).state == "succeeded"


def test_a_small_job_does_not_wait_for_the_shards_of_a_big_one(cluster, photos, tmp_path):
    cluster.gates.close("extract")
    big = cluster.client.submit("discover", write_photos(tmp_path / "big", 200), OPTIONS)
    until(lambda: cluster.gateway.metrics()['mottle_queue_depth{queue="default"}'] > 3)
    small = cluster.client.submit("discover", photos, OPTIONS)
    cluster.gates.open("extract")
    assert_as_library(cluster.client.fetch(small), photos)
    cluster.client.wait(big)
    steps = [(f"operations/{e['job']}", e["stage"]) for e in log_of(cluster.worker) if "stage" in e]
    assert (big, "extract") in steps[steps.index((small, "fit")) :]


def test_the_shards_of_one_job_fan_out(cluster, tmp_path):
    photos = write_photos(tmp_path / "photos", 80)
    cluster.gates.close("extract", "label")
    name = cluster.client.submit("discover", photos, OPTIONS)
    with cluster.new_worker(threads=2):
        for stage in ("extract", "label"):
            until(lambda stage=stage: len(set(cluster.gates.visitors(stage))) >= 3)
            cluster.gates.open(stage)
        assert_as_library(cluster.client.fetch(name), photos)
