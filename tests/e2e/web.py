"""`berth web`, and a client for its API."""

import json
import subprocess
import urllib.error
import urllib.request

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

    def events(self, query, token=None):
        """Yields the name and the data of each event of GET live."""
        request = urllib.request.Request(
            f"{self.address}api/v1/live?{query}",
            headers={"Authorization": f"Bearer {token or self.token}"},
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=PATIENCE) as stream:
            for line in stream:
                if line.startswith(b"event: "):
                    name = line.decode().removeprefix("event: ").strip()
                    yield name, json.loads(next(stream).removeprefix(b"data: "))


def load(busy, memory):
    """A line of sh with which a job on an emulated node says what its GPUs are doing."""
    return (
        'mkdir -p "$BERTH_HOME/load"; for gpu in $(echo "$CUDA_VISIBLE_DEVICES" | tr , " "); do '
        f'echo {busy} {memory} >"$BERTH_HOME/load/$BERTH_NODE-$gpu"; done'
    )
