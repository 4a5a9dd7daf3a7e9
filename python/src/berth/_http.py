"""Reaches berth's own cluster through its HTTP API, from a host that need not have berth."""

from __future__ import annotations

import http.client
import json
import time
import urllib.error
import urllib.parse
import urllib.request
import uuid
from collections.abc import Iterator
from pathlib import Path

from berth._types import Error, Json, Request, Unreachable, status_from

TIMEOUT = 60  # seconds, for one request
PAUSES = (0.5, 2.0, 5.0)  # before each further try of a request that got no answer


class NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the token to another host."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


class LogReader:
    """Reads one stream of one task, and gives whole lines."""

    def __init__(self, transport: HttpTransport, job: str, stream: str) -> None:
        self._transport = transport
        self._route = f"jobs/{urllib.parse.quote(job)}/log?stream={stream}"
        self._offset = 0
        self.rest = ""  # a line whose end has yet to come

    def new_lines(self) -> Iterator[str]:
        while True:
            piece = self._transport.ask(f"{self._route}&offset={self._offset}")
            # A job that has been requeued starts a new log.
            if piece["size"] < self._offset:
                self._offset = 0
                continue
            if not piece["text"]:
                return

            self._offset = piece["next"]
            *lines, self.rest = (self.rest + piece["text"]).split("\n")
            yield from (f"{line}\n" for line in lines)


class HttpTransport:
    longest_pause = 2.0

    def __init__(self, url: str, token: str) -> None:
        if urllib.parse.urlsplit(url).scheme not in ("http", "https"):
            raise Error(f"{url!r} is not a URL", "give one such as http://127.0.0.1:7466")
        if not token.strip().replace("_", "").isalnum():
            raise Error("the API needs a token", "give token= what 'berth token --submit' prints")
        self._root = url.partition("#")[0].rstrip("/") + "/api/v1/"
        self._headers = {"Authorization": f"Bearer {token.strip()}"}
        self._opener = urllib.request.build_opener(NoRedirects)

    def submit(self, request: Request) -> Json:
        job: Json = {
            "options": request.options,
            "folder": request.folder or "",
            "environment": dict(request.environment),
        }
        if request.script is None:
            job["command"] = request.words
        else:
            try:
                job["script"] = Path(request.script).read_text(encoding="utf-8-sig")
            except (OSError, UnicodeError) as error:
                raise Error(f"cannot read the script {request.script!r}: {error}") from error
            job["arguments"] = request.words

        key = request.key or str(uuid.uuid4())
        try:
            return self.ask("jobs", job, {"Idempotency-Key": urllib.parse.quote(key, safe="")})
        except Unreachable as error:
            fix = f"the job may have been queued, so submit it again with key={key!r}"
            raise Unreachable(error.message, fix) from error

    def show(self, job: str) -> Json:
        return self.ask(f"jobs/{urllib.parse.quote(job)}")

    def why(self, job: str) -> Json:
        return self.ask(f"jobs/{urllib.parse.quote(job)}/why")

    def jobs(self, user: str | None, finished: bool) -> list[Json]:
        whose = "" if user == "all" else user or self.ask("me")["user"]
        query = urllib.parse.urlencode({"user": whose, "all": int(finished), "limit": 10_000})
        found: list[Json] = []
        while True:
            page = self.ask(f"jobs?{query}&offset={len(found)}")
            found += page["jobs"]
            if not page["jobs"] or len(found) >= page["total"]:
                return found

    def cancel(self, job: str) -> None:
        self.ask(f"jobs/{urllib.parse.quote(job)}/cancel", {})

    def requeue(self, job: str) -> None:
        # It is sent only once, since a second copy would end the run that the first has begun.
        self._try(self._request(f"jobs/{urllib.parse.quote(job)}/requeue", {}))

    def rerun(self, job: str, failed: bool) -> Json:
        route = f"jobs/{urllib.parse.quote(job)}/rerun?failed={int(failed)}"
        return self.ask(route, {}, {"Idempotency-Key": str(uuid.uuid4())})

    def logs(self, job: str, follow: bool) -> Iterator[str]:
        readers: dict[tuple[str, str], LogReader] = {}
        read_to_the_end: set[str] = set()
        while True:
            try:
                status = status_from(self.show(job))
                for task in status.tasks or (status,):
                    if task.details["stdout"] is None or task.id in read_to_the_end:
                        continue
                    for stream in ("stdout", "stderr"):
                        reader = LogReader(self, task.id, stream)
                        yield from readers.setdefault((task.id, stream), reader).new_lines()
                    if task.finished:
                        read_to_the_end.add(task.id)
                if status.finished or not follow:
                    break
            except Unreachable:
                if not follow:
                    raise
            time.sleep(0.5)

        yield from (reader.rest for reader in readers.values() if reader.rest)

    def ask(
        self, route: str, body: Json | None = None, headers: dict[str, str] | None = None
    ) -> Json:
        """A body makes it a POST. The request must be safe to repeat."""
        request = self._request(route, body, headers)
        for pause in PAUSES:
            try:
                return self._try(request)
            except Unreachable:
                time.sleep(pause)
        return self._try(request)

    def _request(
        self, route: str, body: Json | None, headers: dict[str, str] | None = None
    ) -> urllib.request.Request:
        return urllib.request.Request(
            self._root + route,
            data=None if body is None else json.dumps(body).encode(),
            headers={**self._headers, "Content-Type": "application/json", **(headers or {})},
        )

    def _try(self, request: urllib.request.Request) -> Json:
        try:
            try:
                response = self._opener.open(request, timeout=TIMEOUT)
            except urllib.error.HTTPError as refusal:
                response = refusal
            with response:
                status, text = response.getcode(), response.read()
        except (OSError, http.client.HTTPException) as error:
            raise Unreachable(f"{self._root} does not answer: {error}") from error

        try:
            answer = json.loads(text)
        except ValueError:
            answer = None
        if isinstance(answer, dict) and status < 300:
            return answer

        kind = Unreachable if status in (429, 502, 503, 504) else Error
        if isinstance(answer, dict) and "error" in answer:
            raise kind(answer["error"], answer.get("fix"))
        raise kind(f"{self._root} answered with status {status}, and not as berth's API does")
