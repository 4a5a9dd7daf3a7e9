"""Answers as volclava did, for the commands that only list, and takes any submission.

Usage: volclava.py COMMAND [ARGUMENT...]
"""

import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from recordings import cases_of

ANSWERS = {
    "lsid": "empty/lsid",
    "bparams": "empty/bparams",
    "lshosts -w": "empty/lshosts",
    "bhosts -w": "empty/bhosts-w",
    "bqueues -l": "empty/bqueues-l",
}


def main(command, *arguments):
    name = "list/submit" if command == "bsub" else ANSWERS.get(" ".join([command, *arguments]))
    # volclava has none of the other options that berth uses, and refuses them as it does this one.
    case = cases_of("volclava")[name or "list/noheader"]
    print(case["stdout"], end="")
    print(case["stderr"].replace("bjobs", command), end="", file=sys.stderr)
    return case["exit"]


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
