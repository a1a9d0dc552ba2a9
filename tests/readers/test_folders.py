import os
import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from mottle import InputError, limits
from mottle.corpus import Corpus, File, check_name, folded, natural_order, output_stems
from mottle.inputs import as_corpus
from mottle.readers.images import read_image
from mottle.readers.tables import read_table

RECORD = '{"versions": {"mottle": "0.1.0"}}'


def make(root, *paths, content=None):
    for path in paths:
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_text(content or path, errors="surrogateescape")


def names(*arguments):
    return [file.name for file in Corpus.from_path(*arguments)]


def test_names_are_kept_and_come_in_natural_order(tmp_path):
    expected = ["a b/ü.png", "frame2.png", "Frame03.png", "frame10.png", "x/y/z", "写真/猫.JPG"]
    make(tmp_path, *expected)
    corpus = Corpus.from_path(tmp_path)
    assert [file.name for file in corpus] == expected
    assert [(file.read().decode(), file.size) for file in corpus] == [
        (name, len(name.encode())) for name in expected
    ]


def test_files_open_after_a_change_of_directory(tmp_path, monkeypatch):
    make(tmp_path, "in/a")
    monkeypatch.chdir(tmp_path)
    corpora = [Corpus.from_path("in"), Corpus.from_path("in/a")]
    monkeypatch.chdir(tmp_path / "in")
    assert [corpus.files[0].read() for corpus in corpora] == [b"in/a"] * 2


def test_litter_and_special_files_are_left_out(tmp_path):
    make(tmp_path, "a.png", ".DS_Store", "._a.png", "Thumbs.db", "b/desktop.ini", ".git/c.png")
    make(tmp_path, "__MACOSX/b/a.png", "~$cells.xlsx")
    os.mkfifo(tmp_path / "pipe")
    assert names(tmp_path) == ["a.png"]


def test_links_are_followed_but_never_in_circles(tmp_path):
    make(tmp_path, "in/real/a.png", "elsewhere/b.png", "beside.png")
    links = {"alias": "real", "real/loop": "..", "up": "..", "self": "self", "broken": "nowhere"}
    links |= {"more": "../elsewhere", "c.png": "real/a.png"}
    for link, target in links.items():
        (tmp_path / "in" / link).symlink_to(target)
    assert names(tmp_path / "in") == ["c.png", "more/b.png", "real/a.png"]


def test_an_earlier_result_is_not_input(tmp_path):
    make(tmp_path, "a.png", "out/labels/a.png", "other/b.png", "other/run.json")
    make(tmp_path, "out/run.json", content=RECORD)
    assert names(tmp_path) == ["a.png", "other/b.png", "other/run.json"]
    assert names(tmp_path / "out") == ["labels/a.png", "run.json"]


@pytest.mark.parametrize(
    ("patterns", "left"),
    [
        (["*_gt.BMP"], ["1.bmp", "day/2.bmp", "day/masks/2.png", "masks.txt"]),
        (["masks", "*_GT*"], ["1.bmp", "day/2.bmp", "masks.txt"]),
        (["./day/"], ["1.bmp", "1_GT.bmp", "masks.txt"]),
        (["day/masks/*", "*.bmp"], ["masks.txt"]),
        ("*.bmp", ["day/masks/2.png", "masks.txt"]),
    ],
)
def test_patterns_leave_files_out(tmp_path, patterns, left):
    make(tmp_path, "1.bmp", "1_GT.bmp", "day/2.bmp", "day/2_GT.bmp", "day/masks/2.png", "masks.txt")
    assert names(tmp_path, patterns) == left
    assert [file.name for file in as_corpus(Corpus.from_path(tmp_path), patterns)] == left


def test_the_published_masks_can_be_left_out(data):
    everything, photos = (names(data / "msrc/as-published", each) for each in ([], ["*_GT.bmp"]))
    assert (len(everything), len(photos)) == (6, 3)


def test_refusals_name_their_cause(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="the folder is empty"):
        names(tmp_path)
    make(tmp_path, "a", "b", "c")
    with pytest.raises(InputError, match="no such file or folder"):
        names(tmp_path / "d")
    with pytest.raises(InputError, match="no such file or folder"):
        names("")
    with pytest.raises(InputError, match=r"'\*.png' matches no input"):
        names(tmp_path, ["a", "*.png"])
    with pytest.raises(InputError, match="nothing is left"):
        names(tmp_path, ["*"])
    monkeypatch.setattr(limits, "MAX_ITEMS", 2)
    with pytest.raises(InputError, match="more than 2 files"):
        names(tmp_path)


@pytest.mark.parametrize("name", ["", "..", "/a", "a/", "a//b", "a/../b", "a\\..\\b", "./a", "a\0"])
def test_names_cannot_escape(name):
    with pytest.raises(InputError, match="plain relative"):
        check_name(name)


def test_the_same_stem_twice_keeps_its_extension():
    accented = [unicodedata.normalize(form, "é.png") for form in ("NFC", "NFD")]
    files = [File.from_bytes(name, b"") for name in ("a.png", "A.jpg", "b.png", *accented)]
    stems = ["a.png", "A.jpg", "b", accented[0], accented[1] + "~2"]
    assert list(output_stems(files).values()) == stems


@settings(derandomize=True, deadline=None)
@given(
    st.sets(st.lists(st.sampled_from(["a", "A", ".p", "~2"]), min_size=1, max_size=3).map("".join))
)
def test_no_two_inputs_share_an_output(chosen):
    stems = output_stems([File.from_bytes(name, b"") for name in sorted(chosen)])
    assert len(set(map(folded, stems.values()))) == len(chosen)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.integers(0, 10**30), st.integers(0, 99)), unique=True), st.integers(1, 4)
)
def test_numbers_sort_by_value(pairs, width):
    spelled = {f"take{a:0{width}}_{b}.png": (a, b) for a, b in pairs}
    assert [spelled[name] for name in sorted(spelled, key=natural_order)] == sorted(pairs)


def test_a_data_frame_keeps_its_index_and_mixed_text():
    frame = pd.DataFrame({"x": [1.5, 2.5], 7: ["007", 3]}, index=["a", "b"])
    table = read_table(as_corpus(frame).files[0])
    assert table.to_dict("list") == {"": ["a", "b"], "x": [1.5, 2.5], "7": ["007", "3"]}
    assert list(read_table(as_corpus(frame.reset_index(drop=True)).files[0])) == ["x", "7"]


def test_a_pillow_image_keeps_its_palette():
    image = Image.fromarray(np.random.default_rng(0).integers(0, 256, (9, 7, 3), "u1")).quantize(8)
    assert np.array_equal(read_image(as_corpus([image]).files[0]), image.convert("RGB"))
