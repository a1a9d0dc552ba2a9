"""Fill the report's templates. Whatever they are given is escaped, so users' text stays text."""

import base64
import io
from collections.abc import Sequence
from functools import cache
from typing import Any

import jinja2
from PIL import Image

from mottle.arrays import Bytes
from mottle.report.palette import PALETTE, css_colour

BLANK = 255


def render(template: str, **values: Any) -> bytes:
    """A whole report.html, from a template in `templates/` that extends `page.html`."""
    return _environment().get_template(template).render(values).encode()


def picture(pixels: Bytes, *, exact: bool = False) -> str:
    """A `data:` URL of grey or RGB pixels: a JPEG, or a PNG if `exact`."""
    return _url(Image.fromarray(pixels), "png" if exact else "jpeg")


def topic_map(topics: Bytes) -> str:
    """A `data:` URL of an array of topics in their colours, with white where it is `BLANK`."""
    image = Image.fromarray(topics)
    image.putpalette(PALETTE[:BLANK].tobytes() + b"\xff" * 3)
    return _url(image, "png")


def _url(image: Image.Image, kind: str) -> str:
    stream = io.BytesIO()
    image.save(stream, kind, quality=80)
    return f"data:image/{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"


def _scaled(values: Sequence[float], start: float, end: float) -> list[float]:
    """Spread `values` between two coordinates of a chart."""
    low, span = min(values), max(values) - min(values)
    return [round(start + (end - start) * ((v - low) / span if span else 0.5), 1) for v in values]


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mottle.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(colour=css_colour, scaled=_scaled, percent="{:.1%}".format)
    return environment
