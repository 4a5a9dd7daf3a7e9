"""Reaches a cluster through the berth command, and so also on top of Slurm, PBS or LSF."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from berth._types import Error, Json, Request, Unreachable


def find_program(program: str | None) -> str:
    # An installation has this file in share/berth/python/src/berth.
    installed = Path(__file__).resolve().parent.joinpath(*[".."] * 5, "bin/berth")
    found = shutil.which(program or "berth") or (None if program else shutil.which(str(installed)))
    if found is None:
        raise Error(
            f"there is no program {program!r}" if program else "berth is not on PATH",
            "give connect() its path as program=, or use the HTTP API with url=",
        )
    return os.path.abspath(found)


class CommandTransport:
    def __init__(self, program: str | None, site: str | None) -> None:
        self._program = find_program(program)
        site = site or os.environ.get("BERTH_SITE")
        # A job may be submitted from another folder.
        self._site = os.path.abspath(site) if site and os.path.isfile(site) else site
        # Another scheduler is not to be asked as often as berth's own controller.
        self.longest_pause = 15.0 if site else 2.0

    def submit(self, request: Request) -> Json:
        if request.key is not None:
            raise Error("a key is for the HTTP API", "leave it out: the command queues a job once")

        options = dict(request.options)
        if self._site and not os.path.isfile(self._site):
            # A site with a name may be behind ssh, where a job gets only the variables it names.
            options["env"] = [*options.get("env", ()), *map("=".join, request.environment.items())]
        with tempfile.TemporaryDirectory() as private:
            options["notify"] = _with_urls_in_files(options.get("notify", ()), private)
            words = [
                f"--{name}" if value is True else f"--{name}={value}"
                for name, values in options.items()
                for value in values
            ]
            words.append("--" if request.script is None else os.path.abspath(request.script))
            return self._ask(
                "submit", *words, *request.words, folder=request.folder, more=request.environment
            )

    def show(self, job: str) -> Json:
        return self._ask("show", job)

    def why(self, job: str) -> Json:
        return self._ask("why", job)

    def jobs(self, user: str | None, finished: bool) -> list[Json]:
        # At another scheduler's site, the listing is the user's own already.
        whose = user or (None if self._site else _own_name())
        words = ([f"--user={whose}"] if whose else []) + (["--all"] if finished else [])
        return list(self._ask("queue", *words)["jobs"])

    def cancel(self, job: str) -> None:
        self._act("cancel", job)

    def requeue(self, job: str) -> None:
        self._act("requeue", job)

    def rerun(self, job: str, failed: bool) -> Json:
        return self._ask("rerun", *(["--failed"] if failed else []), job)

    def _act(self, verb: str, job: str) -> None:
        for result in self._ask(verb, job)["results"]:
            if result["error"]:
                raise Error(result["error"])

    def logs(self, job: str, follow: bool) -> Iterator[str]:
        # berth's own errors would be mixed with the job's, so the likely ones are raised first.
        if not follow and not _has_logs(self.show(job)):
            return

        with subprocess.Popen(
            self._words("logs", *(["--follow"] if follow else []), job),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
        ) as process:
            try:
                last = ""
                for last in process.stdout or ():
                    yield last
                if process.wait() != 0:
                    self.show(job)
                    raise Error(f"the logs of job {job} could not be read: {last.strip()}")
            finally:
                process.kill()

    def _words(self, command: str, *words: str) -> list[str]:
        return [self._program, command, *([f"--site={self._site}"] if self._site else []), *words]

    def _ask(
        self,
        command: str,
        *words: str,
        folder: str | None = None,
        more: Mapping[str, str] | None = None,
    ) -> Json:
        try:
            done = subprocess.run(
                self._words(command, "--json", *words),
                cwd=folder and os.path.expanduser(folder),
                env={**os.environ, **(more or {})},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as error:
            raise Error(f"cannot run berth {command}: {error}") from error

        try:
            answer = json.loads(done.stdout)
        except ValueError:
            answer = None
        if not isinstance(answer, dict):
            said = " ".join(done.stderr.split())
            raise Error(said or f"berth {command} gave no JSON, and exited with {done.returncode}")
        if "error" in answer:
            kind = Unreachable if answer.get("unreachable") else Error
            raise kind(answer["error"], answer.get("fix"))
        return answer


def _with_urls_in_files(targets: Sequence[str | bool], folder: str) -> list[str | bool]:
    """Every user can see a process's arguments, and a webhook's URL is a secret."""
    words: list[str | bool] = []
    for number, target in enumerate(targets):
        if "://" in str(target):
            file = Path(folder, f"notify-{number}")
            file.write_text(f"{target}\n")
            target = f"@{file}"
        words.append(target)
    return words


def _has_logs(job: Json) -> bool:
    return any(one["state"] != "pending" and one["started"] for one in job.get("array_jobs", [job]))


def _own_name() -> str:
    import pwd  # not at the top, since Windows lacks it and can still use the HTTP API

    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())
