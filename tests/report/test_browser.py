"""The page in a real browser, which is driven over a pipe by the DevTools protocol."""

import json
import os
import subprocess
import threading

import pytest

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

    def visit(self, file):
        """What the page holds once loaded, and all that it asked for besides embedded data."""
        self.session = {}
        target = self.call("Target.createTarget", url="about:blank")
        self.session = self.call("Target.attachToTarget", **target, flatten=True)
        self.call("Page.enable")
        self.call("Network.enable")
        # The page must be sound in itself, and not only because its policy blocks requests.
        self.call("Page.setBypassCSP", enabled=True)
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
    assert not {"script", "i"} & set(state["tags"])
