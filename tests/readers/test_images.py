import io
import struct
import zlib

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from mottle import InputError
from mottle.corpus import File
from mottle.readers import pixels
from mottle.readers.images import count_pages, is_image, read_image
from tests.capped import run_capped

RGB = np.random.default_rng(0).integers(0, 256, (20, 30, 3), np.uint8)
GREY = np.ascontiguousarray(RGB[..., 0])
FORMATS = ["JPEG", "PNG", "BMP", "TIFF", "PPM", "GIF", "WEBP"]


def saved(image, kind, **options):
    stream = io.BytesIO()
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(stream, kind, **options)
    return File.from_bytes("picture.DAT", stream.getvalue())


def tiff(*pages, **options):
    stream = io.BytesIO()
    with tifffile.TiffWriter(stream) as writer:
        for page in pages:
            writer.write(page, **{"photometric": "rgb" if page.ndim == 3 else None} | options)
    return File.from_bytes("stack", stream.getvalue())


def as_rgb(grey):
    return np.dstack([grey] * 3)


@pytest.fixture(autouse=True)
def thin_strips(monkeypatch):
    monkeypatch.setattr(pixels, "_STRIP_PIXELS", 200)


@pytest.mark.parametrize("kind", FORMATS)
def test_formats_are_known_by_content(kind):
    file = saved(RGB, kind)
    assert is_image(file)
    assert count_pages(file) == 1
    assert np.array_equal(read_image(file), Image.open(file.open()).convert("RGB"))


@pytest.mark.parametrize("content", [b"", b"BMI,age\n22,31\n25,40\n28,52\n", b"P1,P2\n", b"%!PS"])
def test_other_files_are_not_images(content):
    file = File.from_bytes("photo.png", content)
    assert not is_image(file)
    with pytest.raises(InputError, match=r"empty|not an image"):
        read_image(file)


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize(
    ("kind", "mode"), [("JPEG", "RGB"), ("PNG", "RGB"), ("TIFF", "RGB"), ("TIFF", "CMYK")]
)
def test_pictures_are_turned_as_shown(kind, mode, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    file = saved(Image.fromarray(RGB).convert(mode), kind, exif=exif)
    shown = ImageOps.exif_transpose(Image.open(file.open())).convert("RGB")
    assert np.array_equal(read_image(file), shown)


@pytest.mark.parametrize(
    ("kind", "mode"),
    [("PNG", "L"), ("PNG", "LA"), ("PNG", "P"), ("PNG", "RGBA"), ("PNG", "1"), ("PPM", "L")]
    + [("TIFF", mode) for mode in ("L", "LA", "P", "RGBA", "1", "CMYK", "I", "F")],
)
def test_every_mode_equals_its_rgb_twin(kind, mode):
    image = Image.fromarray(RGB).convert(mode)
    found = read_image(saved(image, kind)).astype(int)
    assert abs(found - np.asarray(image.convert("RGB"))).max() <= (mode == "F")


@pytest.mark.parametrize("kind", ["PNG", "TIFF", "WEBP"])
def test_what_is_transparent_shows_white(kind):
    ink = np.dstack([np.zeros_like(RGB), GREY])
    assert np.array_equal(read_image(saved(ink, kind, lossless=True)), as_rgb(255 - GREY))


@pytest.mark.parametrize("picture", [GREY, RGB], ids=["grey", "colour"])
@pytest.mark.parametrize(
    ("dtype", "white"),
    [("u2", 65535), (">u2", 65535), ("u2", 4095), ("i4", 255), ("f4", 1), ("f8", 1), ("f4", 3e7)],
)
def test_deep_values_are_not_clipped(picture, dtype, white):
    values = picture * (white / 255)
    values = (values if "f" in dtype else np.rint(values)).astype(dtype)
    files = [tiff(values), tiff(values, compression="lzw", tile=(16, 16))]
    if dtype == "u2":
        files.append(File.from_bytes("deep", imagecodecs.png_encode(values)))
    if picture is RGB:
        files.append(tiff(np.moveaxis(values, 2, 0), planarconfig="separate"))
    for file in files:
        assert np.array_equal(read_image(file), RGB if picture is RGB else as_rgb(GREY))


def test_a_dark_picture_widened_to_sixteen_bits_stays_dark():
    dark = GREY // 20
    assert np.array_equal(read_image(saved(dark.astype("u2") * 257, "PNG")), as_rgb(dark))


@pytest.mark.parametrize(("low", "high"), [(0, 1.02), (0, 1e-4), (-1, 1), (-1000, 3000)])
def test_unusual_ranges_keep_their_contrast(low, high):
    values = np.linspace(low, high, 600, dtype="f4").reshape(20, 30)
    values[3, 3] = np.nan
    assert len(np.unique(read_image(tiff(values)))) == 256


@pytest.mark.parametrize("dtype", ["u1", "u2", "f4"])
@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (40, 2)])
def test_tiny_and_constant_pictures(shape, dtype):
    assert np.array_equal(read_image(tiff(np.zeros(shape, dtype))), np.zeros((*shape, 3)))


def test_pages_of_a_tiff():
    file = tiff(GREY, RGB, GREY[:5].astype("u2") * 257)
    assert count_pages(file) == 3
    for page, expected in enumerate([as_rgb(GREY), RGB, as_rgb(GREY[:5])]):
        assert np.array_equal(read_image(file, page), expected)
    with pytest.raises(InputError, match="no page 4"):
        read_image(file, 3)


def test_a_thumbnail_is_not_a_page():
    stream = io.BytesIO()
    with tifffile.TiffWriter(stream) as writer:
        writer.write(RGB[::4, ::4], subfiletype=1)
        writer.write(RGB)
    file = File.from_bytes("slide", stream.getvalue())
    assert count_pages(file) == 1
    assert np.array_equal(read_image(file), RGB)


def test_an_imagej_stack_has_all_its_pages():
    stack = np.stack([GREY, GREY[::-1], 255 - GREY, GREY // 2, GREY // 3])
    for options in ({}, {"truncate": True}):  # ImageJ describes only the first page of a big one
        stream = io.BytesIO()
        tifffile.imwrite(stream, stack, imagej=True, **options)
        file = File.from_bytes("stack", stream.getvalue())
        found = [read_image(file, page)[..., 0] for page in range(count_pages(file))]
        assert np.array_equal(found, stack)


@pytest.mark.parametrize("length", range(700, 3200, 97))
def test_a_cut_off_stack_says_so(length):
    file = File.from_bytes("cut", tiff(*[GREY] * 4).read()[:length])
    with pytest.raises(InputError, match="truncated"):
        for page in range(count_pages(file)):
            assert np.array_equal(read_image(file, page), as_rgb(GREY))


def test_many_channels_are_refused():
    file = tiff(np.zeros((8, 8, 6), "u2"), photometric="minisblack", planarconfig="contig")
    with pytest.raises(InputError, match="6 planes"):
        read_image(file)


@pytest.mark.parametrize("kind", FORMATS)
def test_truncated_files_are_refused(kind):
    content = saved(RGB, kind).read()
    for share in (0.05, 0.5, 0.9):
        with pytest.raises(InputError):
            read_image(File.from_bytes("cut", content[: int(share * len(content))]))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", FORMATS)
def test_damage_gives_a_picture_or_a_reason(kind, monkeypatch):
    monkeypatch.setattr("mottle.limits.MAX_PIXELS", 100_000)
    rng, content = np.random.default_rng(1), saved(RGB, kind).read()
    for _ in range(100):
        damaged = np.frombuffer(content, np.uint8).copy()
        damaged[rng.integers(200, size=3)] = rng.integers(256, size=3)
        file = File.from_bytes("damaged", damaged.tobytes())
        try:
            image = read_image(file, count_pages(file) - 1)
        except InputError as error:
            assert str(error)
        else:
            assert image.dtype == np.uint8
            assert image.shape[2] == 3


def png(width, height, rows):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + zlib.crc32(kind + body).to_bytes(4)

    packer = zlib.compressobj(1)
    body = b"".join(map(packer.compress, rows)) + packer.flush()
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", body) + chunk(b"IEND", b"")


READ = """
import sys
from mottle import InputError
from mottle.corpus import Corpus
from mottle.readers.images import read_image
for file in Corpus.from_path(sys.argv[1]):
    try:
        print(read_image(file).shape)
    except InputError as error:
        print(error)
"""


def test_huge_headers_are_refused_in_little_memory(tmp_path):
    (tmp_path / "1.png").write_bytes(png(17_000, 17_000, []))
    (tmp_path / "2.png").write_bytes(png(2**31 - 1, 2**31 - 1, []))
    (tmp_path / "3.tif").write_bytes(tiff(GREY).read())
    with tifffile.TiffFile(tmp_path / "3.tif", mode="r+") as stack:
        for tag in ("ImageWidth", "ImageLength", "RowsPerStrip"):
            stack.pages[0].tags[tag].overwrite(60_000)
    with (tmp_path / "4.npy").open("wb") as stream:
        header = {"descr": "<f8", "fortran_order": False, "shape": (10**5, 10**5)}
        np.lib.format.write_array_header_1_0(stream, header)
    *pictures, array = run_capped(READ, tmp_path)
    assert pictures == ["an image may have at most 250,000,000 pixels"] * 3
    assert "truncated" in array


def test_a_hundred_megapixels_fit_in_a_gigabyte(tmp_path):
    (tmp_path / "large.png").write_bytes(png(10_000, 10_000, [bytes(30_001)] * 10_000))
    assert run_capped(READ, tmp_path, megabytes=1000) == ["(10000, 10000, 3)"]
