"""Clusters and jobs, whichever way they are reached."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Mapping, Sequence

from berth._command import CommandTransport
from berth._http import HttpTransport
from berth._types import (
    Error,
    JobFailed,
    Json,
    Option,
    Request,
    Status,
    Transport,
    Unreachable,
    status_from,
)


class Job:
    """A job, an array or one of its tasks. Each method asks the cluster afresh."""

    def __init__(self, transport: Transport, id: str, warnings: Sequence[str] = ()) -> None:
        self._transport = transport
        self.id = id
        self.warnings = tuple(warnings)  # what the checks found when it was submitted

    def __repr__(self) -> str:
        return f"Job({self.id!r})"

    def __str__(self) -> str:
        """The id, so that a job can be given as an option, such as `after`."""
        return self.id

    def status(self) -> Status:
        return status_from(self._transport.show(self.id))

    def wait(self, timeout: float | None = None, *, check: bool = False) -> Status:
        """Returns once the job has ended, and outlasts a cluster that stops answering.

        Raises TimeoutError after `timeout` seconds, and leaves the job alone. With `check`, raises
        JobFailed unless the job has succeeded.
        """
        deadline = float("inf") if timeout is None else time.monotonic() + timeout
        pause = self._transport.longest_pause / 50
        while True:
            try:
                status = self.status()
                if status.finished:
                    break
                reason = status.description
            except Unreachable as error:
                reason = error.message

            left = deadline - time.monotonic()
            if left <= 0:
                raise TimeoutError(f"job {self.id} has not ended: {reason}")
            time.sleep(min(pause, left))
            pause = min(pause * 1.3, self._transport.longest_pause)

        if check and not status.succeeded:
            raise self._failure()
        return status

    def logs(self, *, follow: bool = False) -> Iterator[str]:
        """The lines of the job's output and errors. With `follow`, until the job has ended."""
        return self._transport.logs(self.id, follow)

    def cancel(self) -> None:
        """Does nothing if the job has ended already."""
        try:
            self._transport.cancel(self.id)
        except Error:
            if not self.status().finished:
                raise

    def requeue(self) -> None:
        """Runs the job again under its own id, and ends it first if it is running."""
        self._transport.requeue(self.id)

    def rerun(self, *, failed: bool = False) -> Job:
        """Submits the job again as it was. With `failed`, only an array's failed tasks."""
        return _job_from(self._transport, self._transport.rerun(self.id, failed))

    def _failure(self) -> JobFailed:
        why = self._transport.why(self.id)
        parts = [f"job {why['job']} {why['status']}", why["message"], why["evidence"]]
        return JobFailed(": ".join(part for part in parts if part), why["fix"] or None)


class Cluster:
    """connect() gives one."""

    def __init__(self, transport: Transport) -> None:
        self._transport = transport

    def submit(
        self,
        job: str | os.PathLike[str] | Sequence[str | os.PathLike[str]],
        *arguments: str,
        folder: str | os.PathLike[str] | None = None,
        env: Mapping[str, str] | None = None,
        key: str | None = None,
        **options: Option,
    ) -> Job:
        """Queues a script, given by its path, or a command, given as a list of words.

        `options` are those of `berth submit`, with _ for -, and `continue_` for --continue. Over
        HTTP, submitting again with the same `key` gives the first job.
        """
        if isinstance(job, (str, os.PathLike)):
            script, words = os.fspath(job), [str(word) for word in arguments]
        else:
            script, words = None, [str(word) for word in (*job, *arguments)]
            if not words:
                raise Error("the command is empty", "give a list such as ['python', 'train.py']")

        named = {name.rstrip("_").replace("_", "-"): _values(one) for name, one in options.items()}
        # Of an option that is given twice, the last would win.
        for name in ("after", "array", "queue"):
            if len(named.get(name, ())) > 1:
                named[name] = [",".join(map(str, named[name]))]
        receipt = self._transport.submit(
            Request(
                script=script,
                words=words,
                options={name: values for name, values in named.items() if values},
                folder=None if folder is None else os.fspath(folder),
                environment={name: str(value) for name, value in (env or {}).items()},
                key=key,
            )
        )
        return _job_from(self._transport, receipt)

    def job(self, id: int | str) -> Job:
        """The job with this id, such as 12, or "12_3" for a task of an array."""
        if not re.fullmatch(r"\d+(_\d+|_\[[\d,:-]+\])?", str(id)):
            raise Error(f"{id!r} is not a job id", "give one such as 12 or '12_3'")
        return Job(self._transport, str(id))

    def jobs(
        self,
        *,
        user: str | None = None,
        name: str | None = None,
        state: str | None = None,
        finished: bool = False,
    ) -> list[Status]:
        """Your own jobs, or those of `user`, which may be "all". `finished` adds recent ones."""
        finished = finished or state not in (None, "pending", "running", "stopping")
        found = map(status_from, self._transport.jobs(user, finished))
        return [job for job in found if name in (None, job.name) and state in (None, job.state)]


def _job_from(transport: Transport, receipt: Json) -> Job:
    warnings = [f"{one['message']} [{one['rule']}]" for one in receipt["findings"]]
    return Job(transport, str(receipt["id"]), warnings)


def _values(option: Option) -> list[str | bool]:
    if option is None or isinstance(option, bool):
        return [True] if option else []
    return [str(one) for one in option] if isinstance(option, (list, tuple)) else [str(option)]


def connect(
    site: str | None = None,
    *,
    url: str | None = None,
    token: str | None = None,
    program: str | None = None,
) -> Cluster:
    """The cluster that the berth command would use, the one at `site`, or the API at `url`.

    `token` defaults to $BERTH_TOKEN. `program` is the berth command, if that is not on PATH.
    """
    if url is None:
        if token is not None:
            raise Error("a token is for the HTTP API", "give the API's url too")
        return Cluster(CommandTransport(program, site))

    if site is not None:
        raise Error("a site and a url do not go together", "leave one of them out")
    return Cluster(HttpTransport(url, token or os.environ.get("BERTH_TOKEN") or ""))
