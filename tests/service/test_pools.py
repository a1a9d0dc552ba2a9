"""Workers with different plugins, some of which misbehave; and how jobs share workers."""

import pytest

import mottle
from mottle import registry
from mottle.bundle import Bundle
from mottle.client import ServiceError
from mottle.errors import InputError, NotFoundError
from tests.servers import until
from tests.service.rig import (
    OPTIONS,
    assert_as_library,
    assert_same_files,
    keys,
    log_of,
    results,
    write_clip,
    write_photos,
)


@pytest.fixture(scope="module")
def risky(shared_cluster):
    settings = {"queue": "risky", "max_attempts": 2, "lease_seconds": 10}
    shared_cluster.restore()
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


@pytest.mark.parametrize(
    ("prior", "settings", "error", "words"),
    [
        ("halves", {"share": 2}, InputError, "option share: 2.0 is greater than"),
        ("halves", {"prior.share": "most"}, InputError, "option share: .* not of type 'number'"),
        ("halves", {"shares": 0.5}, InputError, "unknown setting 'shares'.*prior.share"),
        ("thirds", {}, NotFoundError, "unknown prior 'thirds'.*halves"),
        ("broken", {}, ServiceError, "prior broken.*Missing"),
    ],
)
def test_the_gateway_checks_options_of_plugins_that_it_lacks(
    cluster, risky, photos, prior, settings, error, words
):
    jobs = keys(cluster.gateway, "jobs")
    with pytest.raises(error, match=words):
        submit(cluster, photos, prior, **settings)
    assert keys(cluster.gateway, "jobs") == jobs


def test_the_client_lists_the_plugins_of_each_queue(cluster, risky):
    queues = cluster.client.plugins()
    assert set(map(repr, registry.catalogue())) < set(map(repr, queues["default"]))
    own = {plugin.name: plugin for plugin in queues["risky"] if plugin not in queues["default"]}
    assert own.keys() == {"halves", "raises", "crashes", "broken"}
    assert own["halves"].schema["properties"]["share"]["exclusiveMaximum"] == 1
    assert (own["halves"].error, "Missing" in own["broken"].error) == (None, True)


def test_a_request_can_choose_only_an_allowed_model(cluster, risky, photos, tmp_path):
    allowed = cluster.client.fetch(submit(cluster, photos, "halves", model="two"))
    with pytest.raises(InputError, match="does not allow model"):
        cluster.client.fetch(submit(cluster, photos, "halves", model=str(photos)))
    with (allowed.folder / "model.mottle").open("rb") as old, (tmp_path / "m").open("wb") as new:
        model = Bundle.read(old)
        model.note["plugins"]["prior"]["options"]["model"] = str(photos)
        model.write(new)
    with pytest.raises(InputError, match="does not allow model"):
        cluster.client.apply(tmp_path / "m", photos)


def test_a_plugin_that_raises_fails_its_job_and_shows_no_secret(cluster, risky, photos):
    with pytest.raises(
        ServiceError, match=r"prior raises failed: RuntimeError: no luck with \*\*\*"
    ):
        cluster.client.fetch(submit(cluster, photos, "raises"))
    assert any("no luck" in entry.get("traceback", "") for entry in log_of(risky))
    assert cluster.minio.secret_key not in risky.log.read_text()


def test_a_plugin_that_crashes_gets_bounded_attempts(cluster, risky, photos):
    doomed, bystander = submit(cluster, photos, "crashes"), submit(cluster, photos, "halves")
    with pytest.raises(ServiceError, match=r"prior crashes.*failed 2 times: .*crashed"):
        cluster.client.fetch(doomed)
    until(lambda: results(risky, doomed, "fit") == ["retry"] * 2)
    assert len(cluster.client.fetch(bystander).labels) == 3


def test_a_plugin_that_hangs_gets_bounded_attempts(cluster, photos):
    cluster.client.discover(photos, **OPTIONS)  # caches the features: only the fit can be too slow
    settings = {"queue": "slow", "max_attempts": 2, "stall_seconds": 1, "lease_seconds": 10}
    with cluster.new_worker("slow", **settings) as worker:
        doomed = submit(cluster, photos, "hangs")
        assert_as_library(cluster.client.discover(photos, **OPTIONS, seed=1), photos, seed=1)
        with pytest.raises(ServiceError, match=r"prior hangs.*failed 2 times: .*no progress"):
            cluster.client.fetch(doomed)
        until(lambda: results(worker, doomed, "fit") == ["retry"] * 2)


def test_a_job_for_a_pool_with_no_worker_says_so_and_counts_as_queued(cluster, risky, photos):
    risky.process.terminate()
    risky.process.wait(30)
    name = submit(cluster, photos, "halves")
    job = next(job for job in cluster.client.watch(name) if job.obstacle)
    assert (job.state, job.obstacle) == ("queued", "no worker is serving the queue 'risky'")
    until(lambda: cluster.gateway.metrics().get('mottle_queue_depth{queue="risky"}') == 1)
    risky.start()
    assert cluster.client.wait(name).state == "succeeded"


def test_a_small_job_does_not_wait_for_the_shards_of_a_big_one(cluster, photos, tmp_path):
    cluster.gates.close("extract")
    big = cluster.client.submit("discover", write_photos(tmp_path / "big", 130), OPTIONS)
    until(lambda: cluster.gateway.metrics().get('mottle_queue_depth{queue="default"}', 0) > 3)
    small = cluster.client.submit("discover", photos, OPTIONS)
    cluster.gates.open("extract")
    assert_as_library(cluster.client.fetch(small), photos)
    cluster.client.cancel(big)
    steps = [(f"operations/{e['job']}", e["stage"]) for e in log_of(cluster.worker) if "stage" in e]
    assert (big, "extract") in steps[steps.index((small, "fit")) :]


def test_the_shards_of_photos_and_of_one_video_fan_out(cluster, tmp_path):
    sources = write_photos(tmp_path / "photos", 40), write_clip(tmp_path / "clip.mp4", 70)
    with cluster.new_worker(threads=2):
        for source in sources:
            cluster.gates.reset()
            cluster.gates.close("extract", "label")
            name = cluster.client.submit("discover", source, OPTIONS)
            for stage in ("extract", "label"):
                until(lambda stage=stage: len(set(cluster.gates.visitors(stage))) == 3)
                cluster.gates.open(stage)
            assert_same_files(cluster.client.fetch(name), mottle.discover(source, **OPTIONS))
