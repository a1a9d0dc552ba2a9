"""The inputs that README.md names."""

from tests.examples import photos, text, tissue


def prepare(folder):
    for page in (photos, text, tissue):
        page.prepare(folder)
