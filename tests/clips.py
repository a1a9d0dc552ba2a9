"""Made-up video whose true regions are known."""

from fractions import Fraction

import av
import numpy as np

from tests.scenes import COLOURS


def rolling_ball(count, height=72, width=96, noise=8):
    """Frames of a ball that crosses two bands, and their truths by name."""
    rng = np.random.default_rng(0)
    y, x = np.indices((height, width))
    frames, truths = [], {}
    for number in range(count):
        truth = (y < height / 2).astype(np.uint8)
        truth[np.hypot(y - height / 2, x - 25 - 45 * number / count) < 22] = 2
        pixels = COLOURS[truth] + rng.normal(0, noise, (height, width, 3))
        frames.append(pixels.clip(0, 255).astype(np.uint8))
        truths[f"{number:05}"] = truth
    return frames, truths


def write_video(path, frames, *, codec="libx264", stamps=None, rotation=0, audio=False, **muxing):
    with av.open(str(path), "w", options=muxing) as container:
        stream = container.add_stream(codec, rate=25, options={"g": "12"})
        stream.height, stream.width = frames[0].shape[:2]
        stream.pix_fmt = "yuv444p" if stream.width % 2 else "yuv420p"
        if rotation:
            stream.set_display_rotation(rotation)
        if audio:
            sound = container.add_stream("aac", rate=8000, layout="mono")
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), "f"), "fltp", "mono")
            silence.sample_rate = 8000
            container.mux([*sound.encode(silence), *sound.encode()])
        for number, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(pixels, format="rgb24")
            frame.pts, frame.time_base = stamps[number] if stamps else number, Fraction(1, 25)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
