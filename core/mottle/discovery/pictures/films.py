"""The overlay video: each shard encodes its own frames, and one step joins them."""

import io
from collections.abc import Sequence
from fractions import Fraction
from typing import TYPE_CHECKING

import numpy as np

from mottle.arrays import Array, Bytes
from mottle.bundle import Bundle
from mottle.discovery.pictures.gallery import overlay
from mottle.resampling import resample
from mottle.steps import Context, Step

if TYPE_CHECKING:
    from av import VideoCodecContext

_SIDE = 1280
_TICK = Fraction(1, 90_000)
# No frame refers to a later one, so pieces can be joined without encoding them again.
_ENCODING = {"preset": "ultrafast", "tune": "zerolatency", "crf": "27", "threads": "1"}


class Reel:
    """Encodes consecutive frames as H.264 packets, all at the size of the first."""

    def __init__(self) -> None:
        self._encoder: VideoCodecContext | None = None
        self._packets: list[bytes] = []
        self._index: list[tuple[int, int, bool]] = []

    def add(self, image: Bytes, labels: Bytes, seconds: float) -> None:
        import av

        _, tinted = overlay(image, labels, _SIDE)
        if self._encoder is None:
            self._encoder = av.CodecContext.create("libx264", "w")
            self._encoder.height, self._encoder.width = tinted.shape[:2]
            self._encoder.pix_fmt, self._encoder.time_base = "yuv420p", _TICK
            self._encoder.framerate, self._encoder.options = Fraction(25), dict(_ENCODING)
        tinted = resample(tinted, self._encoder.height, self._encoder.width)
        frame = av.VideoFrame.from_ndarray(tinted, format="rgb24")
        frame.pts = round(seconds / _TICK)
        for packet in self._encoder.encode(frame):
            self._packets.append(bytes(packet))
            self._index.append((packet.size, frame.pts, packet.is_keyframe))

    def arrays(self) -> dict[str, Array]:
        if self._encoder is None:
            return {}
        return {
            "reel/packets": np.frombuffer(b"".join(self._packets), np.uint8),
            "reel/index": np.array(self._index, np.int64),
            "reel/size": np.array([self._encoder.width, self._encoder.height]),
        }


def join(name: str, labelled: Sequence[Step], context: Context) -> Bundle:
    """The step that writes the reels of consecutive shards as the video `name`."""
    import av

    output = io.BytesIO()
    with av.open(output, "w", format="mp4") as container:
        stream, previous = None, 0
        for done, step in enumerate(labelled):
            context.advance(done / len(labelled))
            with context.load(step) as shard:
                packets, index = shard.arrays["reel/packets"], shard.arrays["reel/index"]
                width, height = shard.arrays["reel/size"].tolist()
            if stream is None:
                stream = container.add_mux_stream(
                    "h264", width=width, height=height, time_base=_TICK
                )
            pieces = np.split(packets, index[:-1, 0].cumsum())
            for piece, (_, stamp, keyframe) in zip(pieces, index.tolist(), strict=True):
                packet = av.Packet(piece.tobytes())
                packet.stream, packet.time_base, packet.is_keyframe = stream, _TICK, bool(keyframe)
                packet.pts = packet.dts = stamp
                packet.duration, previous = stamp - previous or 3600, stamp
                container.mux(packet)
    return Bundle(files={name: output.getvalue()})
