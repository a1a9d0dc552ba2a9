import gzip
import io
import shutil
import stat
import tarfile
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mottle import InputError, limits
from mottle.corpus import Corpus
from tests.capped import run_capped

CONTENTS = {
    "a b/ü.png": b"one",
    "empty": b"",
    "frame2.png": np.random.default_rng(0).bytes(20_000),
    "frame10.png": b"ten",
    "写真/猫.jpg": b"cat",
}
RECORD = b'{"versions": {"mottle": "0.1.0"}}'


def zipped(path, members, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return path


def tarred(path, members, mode="w:gz"):
    """A member whose content is a (type, target) pair is a link or a device."""
    with tarfile.open(path, mode) as archive:
        for name, content in members.items():
            entry = tarfile.TarInfo(name)
            if isinstance(content, tuple):
                (entry.type, entry.linkname), content = content, b""
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return path


def contents(*arguments):
    return {file.name: file.read() for file in Corpus.from_path(*arguments)}


@pytest.mark.parametrize("kind", ["zip", "tar", "gztar", "bztar", "xztar"])
@pytest.mark.parametrize("wrapped", [False, True])
def test_an_archive_equals_its_folder(tmp_path, kind, wrapped):
    folder = tmp_path / "photos"
    for name, content in CONTENTS.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    parts = (tmp_path, "photos") if wrapped else (folder, ".")
    shutil.move(shutil.make_archive(tmp_path / "made", kind, *parts), tmp_path / "upload")
    assert list(contents(tmp_path / "upload").items()) == list(CONTENTS.items())


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_litter_results_and_patterns_are_left_out(tmp_path, pack):
    members = ["p/a.bmp", "p/a_GT.bmp", "p/.DS_Store", "__MACOSX/p/._a.bmp", "p/out/labels/a.png"]
    path = pack(tmp_path / "all", dict.fromkeys(members, b"x") | {"p/out/run.json": RECORD})
    assert list(contents(path, ["*_GT.bmp"])) == ["a.bmp"]


def test_names_as_windows_and_macos_write_them(tmp_path):
    path = zipped(tmp_path / "all.zip", {"day\\1.png": b"1", "XX.png": b"2"})
    path.write_bytes(path.read_bytes().replace(b"XX.png", "é.png".encode()))
    assert contents(path) == {"day/1.png": b"1", "é.png": b"2"}


def test_members_seek_and_are_read_from_many_threads(tmp_path):
    file = Corpus.from_path(tarred(tmp_path / "all", CONTENTS)).files[2]

    def read_from(start):
        with file.open() as stream:
            stream.seek(start)
            return stream.read(10) + stream.read()

    starts = range(0, 21_000, 100)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read_from, starts)) == [CONTENTS[file.name][s:] for s in starts]


def test_other_zipped_and_compressed_files_stay_whole(tmp_path):
    np.savez(tmp_path / "matrix.npz", np.eye(2))
    (tmp_path / "cells.csv.gz").write_bytes(gzip.compress(b"x,y\n" * 500))
    for name in ("matrix.npz", "cells.csv.gz"):
        assert list(contents(tmp_path / name)) == [name]


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize("name", ["../out.png", "/out.png", "a/../../out.png", "..\\out.png"])
def test_members_cannot_escape(tmp_path, pack, name):
    with pytest.raises(InputError, match=r"all: .* is not a plain relative file name"):
        contents(pack(tmp_path / "all", {"a.png": b"a", name: b"x"}))


def test_links_reach_only_other_members(tmp_path):
    secret = tmp_path / "secret"
    secret.write_text("secret")
    members = {
        "a": b"a",
        "d/soft": (tarfile.SYMTYPE, "../a"),
        "hard": (tarfile.LNKTYPE, "a"),
        "out": (tarfile.SYMTYPE, str(secret)),
        "up": (tarfile.LNKTYPE, "../secret"),
        "pipe": (tarfile.FIFOTYPE, ""),
    }
    assert contents(tarred(tmp_path / "all", members)) == dict.fromkeys(
        ["a", "d/soft", "hard"], b"a"
    )
    link = zipfile.ZipInfo("out")
    link.external_attr = stat.S_IFLNK << 16
    assert contents(zipped(tmp_path / "all", {"a": b"a", link: str(secret)})) == {"a": b"a"}


def test_refusals_name_their_cause(tmp_path, monkeypatch):
    path = tmp_path / "all"
    with pytest.raises(InputError, match="holds no files"):
        contents(zipped(path, {}))
    with pytest.raises(InputError, match="two members are named 'a'"):
        contents(tarred(path, {"a": b"1", "./a": b"2"}))
    with pytest.raises(InputError, match="other than deflate"):
        contents(zipped(path, CONTENTS, zipfile.ZIP_BZIP2))
    locked = bytearray(zipped(path, {"a": b"a"}).read_bytes())
    locked[locked.index(b"PK\1\2") + 8] |= 1
    path.write_bytes(locked)
    with pytest.raises(InputError, match="password"):
        contents(path)
    monkeypatch.setattr(limits, "MAX_ITEMS", 3)
    with pytest.raises(InputError, match="more than 3 files"):
        contents(tarred(path, CONTENTS))


@pytest.mark.parametrize("mode", ["zip", "w", "w:gz", "w:xz"])
def test_a_cut_off_archive_loses_nothing_silently(tmp_path, mode):
    path = tmp_path / "all"
    whole = (zipped(path, CONTENTS) if mode == "zip" else tarred(path, CONTENTS, mode)).read_bytes()
    for length in range(2048, len(whole.rstrip(b"\0")), 512):
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match="all is damaged or truncated"):
            contents(path)


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_altered_content_is_noticed(tmp_path, pack):
    altered = bytearray(pack(tmp_path / "all", CONTENTS).read_bytes())
    altered[len(altered) // 2] ^= 1
    (tmp_path / "all").write_bytes(altered)
    with pytest.raises(InputError, match="damaged"):
        contents(tmp_path / "all")


def test_bombs_are_refused_in_little_memory(tmp_path):
    zeros = gzip.compress(bytes(2**24))

    def tar_bomb(name, kind, size):
        entry = tarfile.TarInfo("zeros")
        entry.type, entry.size = kind, size
        (tmp_path / name).write_bytes(gzip.compress(entry.tobuf(tarfile.GNU_FORMAT)) + zeros * 64)

    tar_bomb("1", tarfile.REGTYPE, 2**30)
    tar_bomb("2", tarfile.XHDTYPE, 2**30)
    with zipfile.ZipFile(tmp_path / "3", "w") as archive:
        archive.writestr("zeros", b"")
        archive.infolist()[0].file_size = 2**40
    links = {str(number): (tarfile.LNKTYPE, "big") for number in range(300)}
    tarred(tmp_path / "4", {"big": bytes(2**20)} | links)
    code = """
import sys
from mottle import InputError
from mottle.corpus import Corpus
for path in sys.argv[1:]:
    try:
        Corpus.from_path(path)
    except InputError as error:
        print(error)
"""
    first, header, *rest = run_capped(code, *sorted(tmp_path.iterdir()), megabytes=100, seconds=5)
    assert "a header is too long" in header
    assert ["expands to more than 268,435,456" in line for line in (first, *rest)] == [True] * 3
