"""Every task gives the same files through the service as it does here."""

import inspect
import json
import os
import signal

import numpy as np
import pytest
from scipy import sparse

import mottle
from mottle.client import Client, ServiceError
from mottle.errors import InputError, NotFoundError
from mottle.result import Result
from tests.classification import shapes
from tests.points.tissues import simulate
from tests.scenes import scene
from tests.servers import Mottle, until
from tests.service.rig import FLAGS, OPTIONS, assert_same_files, write_clip, write_photos

THEMES = ["comet orbit planet rocket star moon", "flour butter oven sugar dough yeast"]


def texts(count=40, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(rng.choice(THEMES[n % 2].split(), 12)) for n in range(count)]


def messy_photos(folder):
    write_photos(folder, 20)
    write_photos(folder / "sub folder" / "größe")
    (folder / "broken.png").write_bytes(b"not a picture")
    (folder / "empty.png").touch()


INPUTS = {
    "photos": messy_photos,
    "clip.mp4": lambda path: write_clip(path, 6),
    "cells.csv": lambda path: simulate(cells=300, samples=2)[0].to_csv(path, index=False),
    "texts.jsonl": lambda path: path.write_text(
        "".join(json.dumps({"text": text}) + "\n" for text in texts())
    ),
    "shapes": lambda path: shapes.save(path, *shapes.draw(18)),
}


@pytest.mark.parametrize(
    ("task", "name", "flags"),
    [
        ("discover", "photos", ["--topics", 3]),
        ("discover", "clip.mp4", [*FLAGS, "--masks", 1]),
        ("discover", "cells.csv", ["--topics", 3]),
        ("topics", "texts.jsonl", ["--topics", 2, "--set", 'stop_words=["moon"]']),
        ("index", "texts.jsonl", ["--rank", 3, "--topics", 2]),
        ("train", "shapes", []),
    ],
)
def test_a_command_and_apply_on_either_service(task, name, flags, embedded, cluster, cli, tmp_path):
    INPUTS[name](source := tmp_path / name)

    def run(out, *arguments):
        status, _, notices = cli(*arguments, "--out", tmp_path / out)
        assert status == 0, notices
        return Result(tmp_path / out), notices

    here, notices = run("here", task, source, *flags)
    applied, _ = run("applied", "apply", here.folder, source)
    for way, server in {"embedded": embedded, "cluster": cluster.gateway}.items():
        remote = ("--server", server.address)
        there, remote_notices = run(way, task, source, *flags, *remote)
        assert_same_files(there, here)
        assert remote_notices == notices
        assert_same_files(run(f"{way}-applied", "apply", here.folder, source, *remote)[0], applied)


def test_the_papers_photos(data, embedded, cluster, cli, tmp_path):
    images = data / "msrc/images"
    options = {"features": "filterbank", "words": 200, "topics": 15}
    here = mottle.discover(images, **options)
    assert len(here.labels) == 240
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    for server in (embedded, cluster.gateway):
        out = tmp_path / server.address.rpartition(":")[2]
        assert cli("discover", images, "--out", out, *flags, "--server", server.address)[0] == 0
        assert_same_files(Result(out), here)


@pytest.mark.parametrize("task", ["discover", "topics", "index", "train", "apply"])
def test_the_client_has_the_librarys_parameters(task, client):
    ours, theirs = (inspect.signature(getattr(each, task)).parameters for each in (client, mottle))
    assert list(ours) == list(theirs)


def test_python_objects_as_inputs(client):
    def both(task, *arguments, **options):
        here = getattr(mottle, task)(*arguments, **options)
        assert_same_files(getattr(client, task)(*arguments, **options), here)
        return here

    images = {f"photo {seed}": scene(seed, 40, 48)[0] for seed in range(3)}
    both("discover", images, **OPTIONS, seed=np.int64(4), exclude=["photo 1*"], threads=1)
    both("discover", simulate(cells=300)[0], topics=2)
    counts = sparse.random_array((30, 6), density=0.6, random_state=0).tocsr().ceil()
    both("topics", counts, vocabulary=THEMES[0].split(), topics=2)
    index = both("index", texts(), rank=3, topics=2).model
    both("index", {"new": "rocket oven"}, add_to=index)
    both("apply", index, texts(4, seed=1))
    samples, classes = shapes.draw(18)
    classifier = both("train", samples, labels=classes, shape=(12, 16)).model
    both("apply", classifier, samples[:6], labels=list(classes[:6]))


def test_stored_corpora_and_models_as_inputs(client, tmp_path):
    samples, classes = shapes.draw(18)
    np.save(matrix := tmp_path / "samples.npy", samples)
    (labels := tmp_path / "labels.txt").write_text("\n".join(classes))
    corpus, here = client.upload(matrix), mottle.train(matrix, labels=labels)
    assert_same_files(client.train(corpus, labels=labels), here)
    model = list(client.resources("models"))[-1]
    assert model.kind == "classifier"
    assert_same_files(client.apply(model.name, corpus), mottle.apply(here.model, matrix))
    with pytest.raises(InputError, match="a file's path"):
        client.train(corpus, labels=classes)
    with pytest.raises(InputError, match="exclude"):
        client.train(corpus, labels=labels, exclude=["a"])
    with pytest.raises(InputError, match="is a model of classifier"):
        client.search(model.name, ["ring"])


@pytest.mark.parametrize(("task", "name"), [("topics", "texts.jsonl"), ("discover", "cells.csv")])
def test_a_fit_resumes_from_its_checkpoint(task, name, embedded, client, tmp_path):
    INPUTS[name](source := tmp_path / name)
    options = {"topics": 2, "sweeps": 40}
    embedded.gates.close("checkpoint")
    job = client.submit(task, source, options)
    os.kill(embedded.gates.await_visitor("checkpoint"), signal.SIGKILL)
    embedded.gates.open("checkpoint")
    assert_same_files(client.fetch(job), getattr(mottle, task)(source, **options))
    assert (embedded.gates.folder / "resumed").exists()


def test_searches_find_what_the_library_does_until_the_index_is_deleted(cluster, cli):
    client, result = cluster.client, mottle.index(texts(), rank=3, topics=2)
    name = client.upload_model(result.model).name
    queries = {"words": ["comet zebra", "zebra", ""], "documents": ["3"], "terms": ["oven"]}
    for kind, each in queries.items():
        assert client.search(name, each, 4, kind=kind) == result.model.find(kind, each, 4)
    here = cli("search", result.folder, "sugar", "dough")
    assert here[0] == 0
    for model in (name, result.folder):
        assert cli("search", model, "sugar", "dough", "--server", cluster.gateway.address) == here
    for words, arguments in {
        "no document": {"kind": "documents"},
        "kind should be": {"kind": "pictures"},
        "top should be": {"top": 0},
    }.items():
        with pytest.raises(InputError, match=words):
            client.search(name, ["absent"], **arguments)
    client.delete(name)
    with pytest.raises(NotFoundError):
        until(lambda: not client.search(name, ["comet"]))


def test_the_gateway_keeps_no_more_indexes_than_fit(tmp_path):
    first, second = (mottle.index(texts(seed=seed), rank=3, topics=2).model for seed in (1, 2))
    large = mottle.index(texts(400), rank=3, topics=2).model
    room = len(first.to_bytes()) * 3 // 2
    with (
        Mottle("serve", tmp_path, search_cache_bytes=room, threads=1) as server,
        Client(server.address) as client,
    ):
        for index in (first, second, first):
            assert client.search(index, ["comet"]) == index.search(["comet"])
        with pytest.raises(ServiceError, match=f"at most {room:,} bytes"):
            client.search(large, ["comet"])
