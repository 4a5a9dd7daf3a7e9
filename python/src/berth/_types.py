"""The values and errors of the package, and what each way of reaching a cluster must do."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, Union

# True gives an option that takes no value, False and None leave it out, and a list repeats it.
Option = Union[str, int, float, bool, None, Sequence[str]]  # noqa: UP007 - for Python 3.9
Json = dict[str, Any]


class Error(Exception):
    """berth has refused, or could not be asked. `fix` says what to do about it."""

    def __init__(self, message: str, fix: str | None = None) -> None:
        super().__init__(message, fix)
        self.message = message
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.message}; {self.fix}" if self.fix else self.message


class Unreachable(Error):
    """The cluster did not answer, so asking again later may help."""


class JobFailed(Error):
    """A job has ended without succeeding."""


@dataclass(frozen=True)
class Status:
    """How a job stood when it was asked about."""

    id: str  # such as "12", or "12_3" for a task of an array
    name: str
    user: str
    queue: str | None
    state: str  # such as "pending", "running", "completed" or "failed"
    description: str  # such as "exited with code 3"
    exit_code: int | None
    tasks: tuple[Status, ...] = field(repr=False)  # of an array
    details: Mapping[str, Any] = field(repr=False)  # all the keys of `berth show --json`

    @property
    def finished(self) -> bool:
        if self.tasks:
            return all(task.finished for task in self.tasks)
        return self.state not in ("pending", "running", "stopping")

    @property
    def succeeded(self) -> bool:
        return all(one.state == "completed" for one in self.tasks or (self,))


def status_from(job: Json) -> Status:
    tasks = tuple(status_from(task) for task in job.get("array_jobs", ()))
    indices = job["array_tasks"]
    if indices is None or len(tasks) > 1:
        suffix = ""
    else:
        suffix = f"_{indices}" if indices.isdigit() else f"_[{indices}]"
    return Status(
        id=f"{job['id']}{suffix}",
        name=job["name"],
        user=job["user"],
        queue=job["queue"],
        state=job["state"],
        description=job["status"],
        exit_code=job["exit_code"],
        tasks=tasks,
        details=job,
    )


@dataclass(frozen=True)
class Request:
    """A job to submit. It has a script's path, or else `words` are a whole command."""

    script: str | None
    words: Sequence[str]
    options: Mapping[str, Sequence[str | bool]]  # by berth's names; True stands for no value
    folder: str | None
    environment: Mapping[str, str]
    key: str | None


class Transport(Protocol):
    longest_pause: float  # between two looks at a job, in seconds

    def submit(self, request: Request) -> Json: ...
    def show(self, job: str) -> Json: ...
    def why(self, job: str) -> Json: ...
    def jobs(self, user: str | None, finished: bool) -> list[Json]: ...
    def cancel(self, job: str) -> None: ...
    def requeue(self, job: str) -> None: ...
    def rerun(self, job: str, failed: bool) -> Json: ...
    def logs(self, job: str, follow: bool) -> Iterator[str]: ...
