"""The page in a real browser, which is driven over a pipe by the DevTools protocol."""

import json
import os
import re
import subprocess
import threading

import numpy as np
import pytest

import svmclass
from tests import planted
from tests.runs import HANG_SECONDS
from tests.support import program

pytestmark = pytest.mark.slow
FLAGS = (
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update", "--remote-debugging-pipe"),
    *(["--no-sandbox"] if os.geteuid() == 0 else []),
)
STATE = """({
    text: document.body.innerText,
    tags: [...document.querySelectorAll("*")].map(element => element.localName),
    widths: [...document.images].map(image => image.naturalWidth),
    overflows: document.documentElement.scrollWidth > innerWidth,
})"""
REDNESS = """{
    const {width, height} = part("picture");
    const pixels = part("picture").getContext("2d").getImageData(0, 0, width, height).data;
    Array.from({length: width * height}, (_, k) => pixels[4 * k] - pixels[4 * k + 2]);
}"""
PLACE = """{
    part("picture").scrollIntoView({block: "center"});
    const box = part("picture").getBoundingClientRect();
    [box.left, box.top, box.width / 900];
}"""


class Browser:
    def __init__(self, process):
        self.process, self.events, self.session, self.sent = process, [], {}, 0

    def receive(self):
        message = bytearray()
        while (byte := self.process.stdout.read(1)) != b"\0":
            assert byte, "the browser closed"
            message += byte
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self.sent += 1
        message = {"id": self.sent, "method": method, "params": params, **self.session}
        self.process.stdin.write(json.dumps(message).encode() + b"\0")
        self.process.stdin.flush()
        while (answer := self.receive()).get("id") != self.sent:
            pass
        return answer["result"]

    def seen(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def run(self, script):
        """Return the value of some JavaScript, once any promise is kept. Nothing may have erred."""
        answer = self.call(
            "Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer
        assert not self.seen("Runtime.exceptionThrown")
        # Reading the picture's pixels, as these tests do, logs a warning about speed.
        assert "error" not in [log["entry"]["level"] for log in self.seen("Log.entryAdded")]
        return answer["result"].get("value")

    def open_viewer(self, file):
        """Load a page under its own policy, and wait for its viewer."""
        assert self.visit(file, has_policy=True)[1] == [file.as_uri()]
        while self.run("document.getElementById('viewer').hidden"):
            pass
        self.run("part = (name) => document.querySelector(`[data-part=${name}]`)")

    def change(self, part, **properties):
        """Set one of the viewer's controls."""
        self.run(
            f"Object.assign(part('{part}'), {json.dumps(properties)}); "
            f"for (const kind of ['input', 'change']) part('{part}').dispatchEvent(new Event(kind))"
        )

    def reddest(self):
        """Return the (row, column) of every strongly red pixel of the viewer's picture."""
        redness = self.run(REDNESS)
        return np.argwhere(np.reshape(redness, (-1, 900)) > 40)

    def click(self, row, column, to=None):
        """Click on a pixel of the viewer's picture, or drag from it. Return its reading."""
        left, top, scale = self.run(PLACE)
        for kind, (y, x) in (
            ("Pressed", (row, column)),
            ("Moved", to or (row, column)),
            ("Released", to or (row, column)),
        ):
            place = {"x": left + (x + 0.5) * scale, "y": top + (y + 0.5) * scale}
            self.call("Input.dispatchMouseEvent", type=f"mouse{kind}", button="left", **place)
        return self.run("part('value').textContent")

    def visit(self, file, has_policy=False):
        """What the page holds once loaded, and all that it asked for besides embedded data."""
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")
        self.call("Network.enable")
        self.call("Runtime.enable")
        self.call("Log.enable")
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=1000,
            height=800,
            deviceScaleFactor=1,
            mobile=False,
        )
        # The page must be sound in itself, and not only because its policy blocks requests.
        self.call("Page.setBypassCSP", enabled=not has_policy)
        self.events.clear()
        self.call("Page.navigate", url=file.as_uri())
        while not self.seen("Page.loadEventFired"):
            self.receive()
            assert not self.seen("Page.javascriptDialogOpening")
        state = self.call("Runtime.evaluate", expression=STATE, returnByValue=True)
        urls = [sent["request"]["url"] for sent in self.seen("Network.requestWillBeSent")]
        return state["result"]["value"], [url for url in urls if not url.startswith("data:")]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
    # The protocol reads descriptor 3 and writes descriptor 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null 2>&1', "sh", program("chromium")]
    with subprocess.Popen(
        [*command, *FLAGS, profile, "about:blank"], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as process:
        watchdog = threading.Timer(HANG_SECONDS, process.kill)
        watchdog.start()
        yield Browser(process)
        watchdog.cancel()
        process.terminate()


def test_the_browser_would_notice_a_request_and_a_broken_image(browser, tmp_path):
    page = tmp_path / "page.html"
    page.write_text('<img src="absent.png">')
    state, requests = browser.visit(page)
    assert requests == [page.as_uri(), (tmp_path / "absent.png").as_uri()]
    assert state["widths"] == [0]


@pytest.mark.parametrize("run", ["rethresholded", "ensemble"])
def test_the_page_alone_shows_every_figure_and_requests_nothing(browser, run, request, tmp_path):
    out, page = request.getfixturevalue(run), tmp_path / "sent-by-mail.html"
    page.write_bytes((out / "report.html").read_bytes())
    state, requests = browser.visit(page)
    assert requests == [page.as_uri()]
    assert len(state["widths"]) == len(list((out / "figures").glob("*.png")))
    assert min(state["widths"]) > 1000
    assert not state["overflows"]


def test_labels_are_shown_as_text(browser, rethresholded):
    state, _ = browser.visit(rethresholded / "report.html")
    for label in ("<script>alert(1)</script>", r"$\oops$ & <b>well</b>", "../<i>age</i>"):
        assert label in state["text"]
    assert "i" not in state["tags"]
    assert state["tags"].count("script") == 2  # the viewer's, and its data


def reading_of(text):
    """Return the value and the coordinates in the viewer's reading."""
    point = re.search(r"\((.*?)\) mm", text)[1].split(", ")
    return float(re.search(r"= (\S+);", text)[1]), np.array(point, float)


@pytest.mark.parametrize("orientation", ["RAS", "LAS"])
def test_a_click_on_a_left_blob_gives_the_volumes_value(browser, planted_runs, orientation):
    out = planted_runs(orientation)
    browser.open_viewer(out / "report.html")
    browser.change("only", checked=True)
    browser.change("threshold", value=0.5)
    red = browser.reddest()
    axial, coronal = (red[(start < red[:, 1]) & (red[:, 1] < start + 290)] for start in (0, 290))
    assert axial[:, 1].max() < 145
    assert coronal[:, 1].max() < 290 + 145

    maps = svmclass.load_results(out).maps
    for position, name in enumerate(["difference", "effect_size", "pattern", "weights"]):
        browser.change("map", value=position)
        text = browser.click(*np.median(axial, axis=0).astype(int).tolist())
        value, point = reading_of(text)
        assert np.linalg.norm(point - planted.VOXEL_CENTRE) < 15
        assert value == pytest.approx(planted.value_at(maps[name], point), rel=1e-3)
    assert text.endswith("; 1")  # the atlas's left half


@pytest.mark.parametrize("hemi", ["lh", "rh"])
def test_a_click_on_a_patch_gives_the_surfaces_value_and_region(browser, planted_runs, hemi):
    out = planted_runs(hemi)
    browser.open_viewer(out / "report.html")
    browser.change("threshold", value=0.5)
    red = browser.reddest()
    assert ((red[:, 1] < 450) == (hemi == "lh")).all()
    middle = np.median(red, axis=0).astype(int).tolist()
    text = browser.click(*middle)
    value, point = reading_of(text)
    vertex = int(re.search(rf"{hemi} vertex (\d+)", text)[1])
    assert np.linalg.norm(point - planted.patch_centre(hemi)) < 20
    values = svmclass.load_results(out).maps["difference"].data.parts[planted.SIDES[hemi]]
    assert value == pytest.approx(values[vertex], rel=1e-3)
    assert text.endswith(planted.REGION)
    assert browser.run("document.querySelectorAll('img[src=x], script').length") == 2

    browser.click(200, middle[1], to=(200, middle[1] + 314))  # half a turn
    assert not browser.reddest().size
    browser.run("document.querySelector('button[data-jump]').click()")
    assert browser.reddest().size
    peak = svmclass.load_results(out).metrics.difference_map.clusters[0]
    assert f"vertex {peak.vertex} " in browser.run("part('value').textContent")


def test_print_has_the_figures_and_not_the_viewer(browser, planted_runs):
    browser.open_viewer(planted_runs("lh") / "report.html")
    assert browser.run("document.getElementById('verdict').getBoundingClientRect().top") < 200
    assert browser.run(
        "[...document.querySelectorAll('nav a')].every(a => document.querySelector(a.hash))"
    )
    browser.call("Emulation.setEmulatedMedia", media="print")
    assert not browser.run("part('picture').checkVisibility()")
    assert browser.run("[...document.images].every(image => image.checkVisibility())")


def test_the_notebooks_viewer_is_a_page_that_works_alone(browser, planted_runs, tmp_path):
    (page := tmp_path / "view.html").write_text(
        svmclass.load_results(planted_runs("lh")).view().html
    )
    browser.open_viewer(page)
    assert browser.reddest().size
