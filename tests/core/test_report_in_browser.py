import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image
from selenium import webdriver

import mottle
from tests.points.tissues import simulate
from tests.scenes import scene, write_scenes

MARKUP = "<img src=x onerror=alert(1)><b>bold & 'quoted\""


@pytest.fixture(scope="module")
def browser():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (program and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = program
    options.set_capability("goog:loggingPrefs", {"browser": "ALL", "performance": "ALL"})
    for flag in ("gpu", "quic", "background-networking", "component-update", "sync"):
        options.add_argument(f"--disable-{flag}")
    options.add_argument("--headless")
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        yield chrome


def text_of(browser, result):
    """Open a report at a phone's width, check that it is whole, and return what it reads."""
    browser.set_window_size(500, 900)
    address = (result.folder / "report.html").as_uri()
    browser.get_log("performance")
    browser.get(address)
    events = [json.loads(each["message"])["message"] for each in browser.get_log("performance")]
    asked = {each["params"]["request"]["url"] for each in events if "request" in each["params"]}
    assert {url for url in asked if not url.startswith("data:")} == {address}
    assert browser.get_log("browser") == []
    assert browser.execute_script("return [...document.images].every(i => i.naturalWidth > 0)")
    assert not browser.find_elements("css selector", "script, [onerror]")
    return browser.find_element("tag name", "body").text


def test_photos(browser, tmp_path):
    write_scenes(tmp_path)
    (tmp_path / "0.png").rename(tmp_path / f"{MARKUP}.png")
    text = text_of(browser, mottle.discover(tmp_path))
    assert all(part in text for part in ("3 topics in 4 images", MARKUP, "Why 3", "Convergence"))
    assert len(browser.find_elements("css selector", ".gallery img")) == 4
    assert len(browser.find_elements("css selector", "table img")) == 3


def test_a_large_set_shows_only_some_pictures(browser, tmp_path):
    for index in range(120):
        Image.fromarray(scene(index, 24, 32)[0]).save(tmp_path / f"{index}.png")
    text = text_of(browser, mottle.discover(tmp_path, features="filterbank", topics=3, words=12))
    shown = len(browser.find_elements("css selector", ".gallery img"))
    assert f"{shown} of 120" in text
    numbers = [int(each.text) for each in browser.find_elements("tag name", "figcaption")]
    assert len(numbers) == shown == 36
    assert np.diff([0, *numbers, 120]).max() < 15


def test_points(browser):
    table, _ = simulate(cells=600, samples=2, contrast=0.9)
    table["cell_type"] = MARKUP + table["cell_type"].astype(str)
    assert MARKUP in text_of(browser, mottle.discover(table, topics=3))


@pytest.mark.parametrize("task", [mottle.topics, mottle.index])
def test_texts(browser, task):
    texts = [f"{MARKUP} {each}" for each in ("rocket orbit moon", "butter flour sugar")] * 10
    assert "rocket" in text_of(browser, task(texts))


def test_a_classifier(browser):
    labels = np.array([MARKUP, "plain"] * 10)
    samples = np.random.default_rng(0).random((20, 16)) + np.eye(16)[np.arange(20) % 2]
    assert MARKUP in text_of(browser, mottle.train(samples, labels=labels))
