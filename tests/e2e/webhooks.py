"""A receiver of webhooks on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

from harness import wait_for

SECRET = "s3cr3t"


class Receiver:
    """Keeps each POST. `answers` has the status for a path; "hang" waits until it is changed."""

    def __init__(self):
        self.posts = []
        self.answers = {}
        self.server = ThreadingHTTPServer(("127.0.0.1", 0), self.handler())
        self.host = f"127.0.0.1:{self.server.server_port}"

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.answers.clear()
        self.server.shutdown()
        self.server.server_close()

    def handler(receiver):
        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                name = self.path.removeprefix(f"/{SECRET}/")
                body = self.rfile.read(int(self.headers["Content-Length"])).decode()
                status = receiver.answers.get(name, 200)
                receiver.posts.append(
                    SimpleNamespace(name=name, body=body, headers=self.headers, status=status)
                )
                wait_for(lambda: receiver.answers.get(name) != "hang")
                if status != "hang":
                    self.send_response(status)
                    self.send_header("Location", receiver.url("elsewhere"))
                    self.end_headers()

            def log_message(self, *_):
                pass

        return Handler

    def url(self, name):
        return f"http://{self.host}/{SECRET}/{name}"

    def to(self, name, count=0, status=200):
        """The posts to that path which got that answer, once there are at least so many."""

        def found():
            return [post for post in self.posts if (post.name, post.status) == (name, status)]

        wait_for(lambda: len(found()) >= count, f"{count} posts to {name}")
        return found()

    def news(self, name, count=0):
        return [json.loads(post.body) for post in self.to(name, count)]
