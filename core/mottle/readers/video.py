"""Stream the frames of a video as they are shown."""

import itertools
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from mottle import limits
from mottle.arrays import Bytes
from mottle.corpus import File
from mottle.errors import InputError

if TYPE_CHECKING:
    from av import VideoFrame
    from av.container import InputContainer

_SUFFIX = re.compile(r"\.(3gp|avi|flv|m2ts|m4v|mkv|mov|mp4|mpe?g|m?ts|ogv|webm|wmv)$", re.I)

# Playlists would make FFmpeg open other files and addresses, so only containers are allowed.
_CONTAINERS_ONLY = {
    "format_whitelist": "mov,matroska,avi,mpeg,mpegvideo,mpegts,flv,asf,ogg",
    "protocol_whitelist": "none",
}


class Timeline(NamedTuple):
    stamps: list[int | None]
    """Each frame's time stamp, in the stream's own unit."""
    seconds: list[float]
    """When each frame is shown, counted from the first."""
    damage: str | None
    """Why the frames end early, if they do."""


def is_video(file: File) -> bool:
    return bool(_SUFFIX.search(file.name))


def survey(file: File, advance: Callable[[float], None]) -> Timeline:
    """Decode the whole video once, as only that tells how many frames it has."""
    stamps: list[int | None] = []
    damage, reached = None, 0.0
    try:
        with _opened(file) as container:
            stream = container.streams.video[0]
            rate, unit = stream.guessed_rate or 25, stream.time_base or 1
            start, promised = (container.start_time or 0) / 1e6, (container.duration or 0) / 1e6
            for packet in container.demux():
                if (stamp := packet.pts or packet.dts) and packet.time_base:
                    end = (stamp + (packet.duration or 0)) * packet.time_base
                    reached = max(reached, float(end) - start)
                if packet.stream is stream:
                    stamps += (frame.pts for frame in stream.decode(packet))
                advance(reached / max(promised, reached + 1))
                if len(stamps) > limits.MAX_ITEMS:
                    raise InputError(f"more than {limits.MAX_ITEMS:,} frames")
    except InputError as error:
        if not 0 < len(stamps) <= limits.MAX_ITEMS:
            raise
        damage = str(error)
    if not stamps:
        raise InputError("the video has no frames")
    if not damage and reached < 0.9 * promised - 2 / rate:
        damage = f"its header promises {promised:.1f} seconds"
    known = [stamp for stamp in stamps if stamp is not None]
    if len(known) == len(stamps) and all(a < b for a, b in itertools.pairwise(known)):
        return Timeline(stamps, [float((stamp - known[0]) * unit) for stamp in known], damage)
    return Timeline([None] * len(stamps), [float(n / rate) for n in range(len(stamps))], damage)


def read_frames(file: File, numbers: range, first_stamp: int | None) -> Iterator[Bytes]:
    """The (height, width, 3) frames of the given `numbers`; the first one's stamp allows a seek."""
    with _opened(file) as container:
        frames = _seek(container, first_stamp) if numbers[0] and first_stamp is not None else None
        if frames:
            yield from map(_upright, _every(frames, numbers, numbers[0]))
            return
    with _opened(file) as container:
        yield from map(_upright, _every(container.decode(video=0), numbers, 0))


def _every(frames: Iterator["VideoFrame"], numbers: range, at: int) -> Iterator["VideoFrame"]:
    return itertools.islice(frames, numbers[0] - at, numbers[-1] - at + 1, numbers.step)


def _seek(container: "InputContainer", stamp: int) -> Iterator["VideoFrame"] | None:
    """The frames from `stamp` on, or None where the container cannot seek that exactly."""
    container.seek(stamp, stream=container.streams.video[0])
    frames = itertools.dropwhile(lambda frame: (frame.pts or 0) < stamp, container.decode(video=0))
    first = next(frames, None)
    return itertools.chain([first], frames) if first and first.pts == stamp else None


def _upright(frame: "VideoFrame") -> Bytes:
    pixels = frame.to_ndarray(format="rgb24")
    return np.ascontiguousarray(np.rot90(pixels, round(frame.rotation / 90)), np.uint8)


@contextmanager
def _opened(file: File) -> Iterator["InputContainer"]:
    import av

    with file.open() as stream:
        try:
            with av.open(stream, "r", container_options=_CONTAINERS_ONLY) as container:
                if not container.streams.video:
                    raise InputError("the file has no video track")
                codec = container.streams.video[0].codec_context
                if codec is None or codec.width * codec.height > limits.MAX_PIXELS:
                    raise InputError("the video's codec is unknown or its frames are too large")
                codec.thread_count = 1  # steps already run side by side
                yield container
        except av.FFmpegError as error:
            raise InputError(f"not a readable video: {error.strerror}") from error
