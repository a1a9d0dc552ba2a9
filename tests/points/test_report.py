import base64
import io
import re

import numpy as np
from PIL import Image

import mottle
from mottle.report.palette import PALETTE
from tests.points.tissues import simulate


def page(result):
    return (result.folder / "report.html").read_text()


def test_a_map_shows_each_point_in_its_topics_colour(found):
    maps = re.findall(r'src="data:image/png;base64,([^"]+)"', page(found))
    for encoded, (_, table) in zip(maps, found.table.groupby("sample"), strict=True):
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(encoded))).convert("RGB"))
        for topic, x in table.groupby("topic")["x"].mean().items():
            columns = (pixels == PALETTE[topic]).all(axis=2).nonzero()[1]
            assert abs(columns.mean() / pixels.shape[1] - x / 1000) < 0.04


def test_each_topics_most_typical_category_is_named(found):
    shares = found.table.groupby("topic")["cell_type"].value_counts(normalize=True).unstack()
    overall = found.table["cell_type"].value_counts(normalize=True)
    typical = (shares * np.log(shares / overall)).idxmax(axis=1)
    assert re.findall(r'anywhere">\s*<b>(.*?)</b>', page(found)) == typical.tolist()


def test_markup_stays_text(cells):
    marked = cells.assign(sample="<img src=x>" + cells["sample"], y2="<i>" + cells["cell_type"])
    text = page(mottle.discover(marked.rename(columns={"y2": "<u>"}), topics=3, category="<u>"))
    for markup in ("img src=x", "i", "u"):
        assert f"&lt;{markup}&gt;" in text
        assert f"<{markup}>" not in text


def test_the_page_stays_light_with_many_samples():
    table, _ = simulate(cells=60, samples=300, dimensions=3)
    text = page(mottle.discover(table, topics=3))
    assert "The first 24 of 300 samples" in text
    assert len(text) < 300_000
