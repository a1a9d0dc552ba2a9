"""Read pictures as they are shown, whatever their format."""

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from mottle import limits
from mottle.arrays import Array, Bytes
from mottle.corpus import File
from mottle.errors import InputError

FORMATS = ("JPEG", "PNG", "BMP", "TIFF", "PPM", "GIF", "WEBP")


def read_image(file: File) -> Bytes:
    """(height, width, 3) sRGB. The error's message is the reason alone, without the file's name."""
    with file.open() as stream:
        try:
            if file.name.endswith(".npy"):
                return to_rgb(np.load(stream, allow_pickle=False))
            image = Image.open(stream, formats=FORMATS)
            if image.width * image.height > limits.MAX_PIXELS:
                raise InputError(f"more than {limits.MAX_PIXELS:,} pixels")
            ImageOps.exif_transpose(image, in_place=True)
            deep = image.mode.startswith(("I", "F"))
            return to_rgb(np.asarray(image if deep else image.convert("RGB")))
        except UnidentifiedImageError:
            raise InputError("not an image in a known format") from None
        except (OSError, SyntaxError, ValueError, Image.DecompressionBombError) as error:
            raise InputError(str(error)) from error


def to_rgb(pixels: Array) -> Bytes:
    """Bring grey or colour values of any depth to 8-bit RGB without clipping."""
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    if pixels.ndim != 3 or pixels.shape[2] not in {1, 3, 4} or not pixels.size:
        raise InputError(f"an array of shape {pixels.shape} is not an image")
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float32), posinf=0, neginf=0)
        values -= min(values.min(), 0)
        white = next((top for top in (1, 255, 4095, 65535) if values.max() <= top), values.max())
        pixels = np.rint(values * (255 / white)).astype(np.uint8)
    return np.ascontiguousarray(np.broadcast_to(pixels[..., :3], (*pixels.shape[:2], 3)))
