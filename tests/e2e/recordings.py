"""What the real OpenPBS and volclava printed. recorded/README.md describes the files."""

import json
import sys
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent / "recorded"


@cache
def cases_of(program):
    """By name, in the order in which they ran."""
    lines = (FOLDER / f"{program}.jsonl").read_text().splitlines()
    return {case["name"]: case for case in map(json.loads, lines)}


def put_command(user, name, code):
    """Puts lines of sh on the user's PATH, ahead of berth's own command of that name."""
    user.write(f"bin/{name}", f"#!/bin/sh\n{code}\n")
    (user.work / "bin" / name).chmod(0o755)
    if not user.env["PATH"].startswith(f"{user.work}/bin:"):
        user.env["PATH"] = f"{user.work}/bin:{user.env['PATH']}"


def stand_in(program):
    """The start of a command line that runs one of the programs in stand_ins/."""
    return f"{sys.executable} -BS {FOLDER.parent}/stand_ins/{program}.py"
