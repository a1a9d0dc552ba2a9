import io
import json
import zipfile

import numpy as np
import pytest

import mottle
from mottle import InputError, limits
from mottle.corpus import File
from mottle.models import read_model
from tests.capped import run_capped

SAMPLES = np.random.default_rng(0).random((12, 5))
BASES = "arrays/bases.npy"


@pytest.fixture(scope="module")
def model():
    return mottle.train(SAMPLES, labels=list("abc") * 4, rank=2).model.to_bytes()


def altered(model, changes, method=zipfile.ZIP_STORED):
    """The model with some members replaced, or removed where the change is None."""
    source, stream = zipfile.ZipFile(io.BytesIO(model)), io.BytesIO()
    with zipfile.ZipFile(stream, "w", method, compresslevel=1) as archive:
        for name, content in ({n: source.read(n) for n in source.namelist()} | changes).items():
            if content is not None:
                archive.writestr(name, content)
    return stream.getvalue()


def with_note(model, **changes):
    note = json.loads(zipfile.ZipFile(io.BytesIO(model)).read("note.json"))
    return altered(model, {"note.json": json.dumps(note | changes)})


def saved(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


def read(content):
    return read_model(File.from_bytes("m.mottle", content))


def test_a_model_survives_saving_and_zipping_anew(model, tmp_path):
    read(altered(model, {}, zipfile.ZIP_DEFLATED)).save(tmp_path / "copy")
    assert mottle.load(tmp_path / "copy").to_bytes() == model
    assert [path.name for path in tmp_path.iterdir()] == ["copy"]


@pytest.mark.parametrize("changes", [{"format": 99, "plugins": None}, {"kind": "hologram"}])
def test_a_newer_model_asks_for_an_upgrade(model, changes):
    with pytest.raises(InputError, match=r"m\.mottle is from a newer Mottle"):
        read(with_note(model, **changes))


@pytest.mark.parametrize(
    "changes",
    [
        {"format": "1"},
        {"format": 0},
        {"kind": ["classifier"]},
        {"plugins": []},
        {"plugins": {}},
        {"plugins": {"shell": {"name": "x", "distribution": None, "options": {}}}},
        {"plugins": {"features": {"name": 3}}},
        {"classes": ["one"]},
        {"rank": -1},
        {"give_up": float("nan")},
        {"form": {"shape": [10**6, 10**6, 3]}},
    ],
    ids=str,
)
def test_a_wrong_note_is_refused_in_one_line(model, changes):
    with pytest.raises(InputError, match=r"^m\.mottle is damaged or not a Mottle model: .+\Z"):
        read(with_note(model, **changes))


@pytest.mark.parametrize(
    ("member", "content", "cause"),
    [
        ("note.json", None, "lacks 'note.json'"),
        ("note.json", b"[]", "note: Input should be"),
        ("note.json", b"{", "Expecting"),
        ("note.json", b"[" * 100_000, "recursion"),
        (BASES, saved(np.array([{}, print])), "Python objects"),
        (BASES, saved(np.array(["text"])), "finite numbers"),
        (BASES, saved(np.full((2, 3, 5), np.nan)), "finite numbers"),
        (BASES, saved(np.zeros(3))[:-1], "truncated"),
        (BASES, saved(np.zeros(3)) + b"more", "longer than its header"),
    ],
    ids=range(9),
)
def test_a_wrong_member_is_refused(model, member, content, cause):
    with pytest.raises(InputError, match=cause):
        read(altered(model, {member: content}))


@pytest.mark.parametrize("bases", [None, np.zeros(3), np.zeros((2, 4, 5)), np.zeros((2, 3, 6))])
def test_arrays_that_do_not_fit_together_are_refused(model, bases, tmp_path):
    changed = altered(model, {BASES: None if bases is None else saved(bases)})
    (tmp_path / "m.mottle").write_bytes(changed)
    with pytest.raises(InputError, match=r"m\.mottle is damaged"):
        mottle.apply(tmp_path / "m.mottle", SAMPLES)


def test_every_truncation_is_refused(model):
    for length in range(0, len(model), 7):
        with pytest.raises(InputError, match="damaged"):
            read(model[:length])


def test_no_changed_byte_changes_the_model_unnoticed(model):
    rng, refused = np.random.default_rng(0), 0
    for place in range(0, len(model), 3):
        changed = bytearray(model)
        changed[place] ^= int(rng.integers(1, 256))
        try:
            assert read(bytes(changed)).to_bytes() == model
        except InputError:
            refused += 1
    assert refused > len(model) / 6


def test_a_model_past_the_limit_is_not_opened(model, monkeypatch):
    monkeypatch.setattr(limits, "MAX_MODEL_BYTES", 100)
    with pytest.raises(InputError, match="at most 100 bytes"):
        read(model)


def test_bombs_are_refused_in_little_memory(model, tmp_path):
    header = io.BytesIO()
    fields = {"descr": "<f8", "fortran_order": False, "shape": (10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, fields)
    bomb = altered(model, {"note.json": bytes(200_000_001)}, zipfile.ZIP_DEFLATED)
    bombs = {
        "is truncated": altered(model, {BASES: header.getvalue()}),
        "header is too long": altered(model, {BASES: b"\x93NUMPY\2\0\xff\xff\xff\xff"}),
        "expands": bomb,
        "Bad CRC": bomb.replace((200_000_001).to_bytes(4, "little"), (99).to_bytes(4, "little")),
        "compression": altered(model, {}, zipfile.ZIP_BZIP2),
    }
    for index, content in enumerate(bombs.values()):
        (tmp_path / str(index)).write_bytes(content)
    code = """
import sys, mottle
for path in sys.argv[1:]:
    try:
        mottle.load(path)
    except mottle.InputError as error:
        print(error)
"""
    lines = run_capped(code, *sorted(tmp_path.iterdir()), megabytes=250, seconds=5)
    for cause, line in zip(bombs, lines, strict=True):
        assert cause in line
