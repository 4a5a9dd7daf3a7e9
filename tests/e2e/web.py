"""`berth web`, a client for its API, and a browser for its pages."""

import contextlib
import json
import shutil
import subprocess
import urllib.error
import urllib.request

import pytest
from harness import PATIENCE


class Server:
    def __init__(self, user, options=""):
        self.process = user.start(
            f"berth web --listen 127.0.0.1:0 {options}", stdout=subprocess.PIPE, text=True
        )
        self.link = self.process.stdout.readline().strip()
        self.address, _, self.token = self.link.partition("#token=")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait()

    def fetch(self, path, token=None, body=None, headers=None):
        """The status, the body and the headers. A body makes it a POST."""
        token = self.token if token is None else token
        headers = (headers or {}) | ({"Authorization": f"Bearer {token}"} if token else {})
        request = urllib.request.Request(
            self.address + path, body if body is None else body.encode(), headers
        )
        try:
            answer = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
                request, timeout=PATIENCE
            )
        except urllib.error.HTTPError as refusal:
            answer = refusal
        with answer:
            return answer.status, answer.read().decode(), answer.headers

    def api(self, route, status=200, **options):
        got, body, _ = self.fetch(f"api/v1/{route}", **options)
        assert got == status, body
        return json.loads(body)


def load(busy, memory):
    """A line of sh with which a job on an emulated node says what its GPUs are doing."""
    return (
        'mkdir -p "$BERTH_HOME/load"; for gpu in $(echo "$CUDA_VISIBLE_DEVICES" | tr , " "); do '
        f'echo {busy} {memory} >"$BERTH_HOME/load/$BERTH_NODE-$gpu"; done'
    )


@contextlib.contextmanager
def chromium():
    if not shutil.which("chromedriver"):
        pytest.skip("Chromium is not installed: scripts/setup browser")
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    for option in (
        "--headless=new",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-dev-shm-usage",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        "--window-size=1360,900",
    ):
        options.add_argument(option)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    browser = webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)
    try:
        yield browser
    finally:
        browser.quit()
