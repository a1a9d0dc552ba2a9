"""Options for reading and writing pictures, shared by `discover` and `apply`."""

from pydantic import Field

from mottle import limits
from mottle.options import Options


class FrameOptions(Options):
    frame_step: int = Field(1, ge=1)
    """In video, label every Nth frame."""

    masks: int | None = Field(None, ge=0, lt=limits.MAX_IMAGE_TOPICS)
    """Also write this topic as black and white masks."""

    cutouts: int | None = Field(None, ge=0, lt=limits.MAX_IMAGE_TOPICS)
    """Also write this topic's pixels, with the rest transparent."""
