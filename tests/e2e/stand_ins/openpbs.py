"""A small PBS for one host, which runs jobs for real and answers with OpenPBS's recorded output.

Usage: openpbs.py STATE_FOLDER COMMAND [ARGUMENT...]

It has OpenPBS's habits: a job starts at home, a program after -- is not searched for, qsub -I exits
with 0, and an array counts as a success although a subjob has failed. While STATE_FOLDER has a file
`no-history`, it forgets finished jobs. No recording has that, so those answers follow OpenPBS's
source.
"""

import copy
import getopt
import json
import os
import pwd
import re
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from recordings import cases_of

STATE = Path(sys.argv[1])
RECORDED = cases_of("openpbs")
HAS_HISTORY = not (STATE / "no-history").exists()
QSUB_OPTIONS = "A:a:e:hIJ:j:k:l:M:m:N:o:P:q:r:S:Vv:W:X"


def answer(case, old="", new=""):
    recorded = RECORDED[case]
    print(recorded["stdout"].replace(old, new), end="")
    print(recorded["stderr"].replace(old, new), end="", file=sys.stderr)
    return recorded["exit"]


def load(number):
    return json.loads((STATE / f"{number}.job").read_text())


def numbers():
    return sorted(int(path.stem) for path in STATE.glob("*.job"))


def status_of(job, index):
    """None until the job or subjob has ended. A deleted one that never ran has no status."""
    path = STATE / f"{job['number']}.{index}.status"
    return path.read_text() if path.exists() else None


def has_ended(job):
    return all(status_of(job, index) is not None for index in job["indices"])


def put(name, text):
    (STATE / f"{name}.new").write_text(text)
    (STATE / f"{name}.new").rename(STATE / name)


def id_of(job, index=""):
    return f"{job['number']}[{index}].pbs1" if "-J" in job["options"] else f"{job['number']}.pbs1"


def is_known(name):
    number = int(re.match(r"\d+", name)[0])
    if number not in numbers() or ("[" in name) != ("-J" in load(number)["options"]):
        return False
    return HAS_HISTORY or not has_ended(load(number))


def log_path(job, letter, index):
    given = job["options"].get(f"-{letter}")
    usual = f"{job['name']}.{letter}{job['number']}" + (f".{index}" if index != "" else "")
    path = Path(job["folder"], (given or usual).replace("^array_index^", str(index)))
    if path.is_dir():
        return path / f"{id_of(job, index)}.{'OU' if letter == 'o' else 'ER'}"
    kept = job["options"].get("-k", "")
    return Path.home() / usual if letter in kept and "d" not in kept else path


def environment_of(job, index):
    variables = {"HOME": str(Path.home()), "PATH": "/usr/bin:/bin", "SHELL": "/bin/bash"}
    variables |= job["variables"] | {"PBS_JOBID": id_of(job, index), "PBS_JOBNAME": job["name"]}
    variables["PBS_NODEFILE"] = str(STATE / "nodes")
    return variables | ({"PBS_ARRAY_INDEX": str(index)} if index != "" else {})


def may_start(job):
    if (STATE / f"{job['number']}.held").exists():
        return False
    for kind, name in job["depend"]:
        parent = load(re.match(r"\d+", name)[0])
        if not has_ended(parent):
            return False
        has_succeeded = "-J" in parent["options"] or status_of(parent, "") == "0"
        if kind == ("afternotok" if has_succeeded else "afterok"):
            for index in job["indices"]:
                put(f"{job['number']}.{index}.status", "")
    return True


def run_job(job):
    while STATE.exists() and not has_ended(job) and not may_start(job):
        time.sleep(0.02)
    for index in job["indices"]:
        if status_of(job, index) is not None:
            continue
        output = log_path(job, "o", index).open("w")
        errors = output if job["options"].get("-j") == "oe" else log_path(job, "e", index).open("w")
        process = subprocess.Popen(
            ["/bin/bash", "-c", f"{STATE}/{job['number']}.SC; exit"],
            cwd=Path.home(),
            env=environment_of(job, index),
            stdout=output,
            stderr=errors,
            start_new_session=True,
        )
        put(f"{job['number']}.{index}.pid", str(process.pid))
        code = process.wait()
        while is_session_alive(process.pid):
            time.sleep(0.02)
        put(f"{job['number']}.{index}.status", str(code if code >= 0 else 256 - code))


def is_session_alive(leader):
    states = subprocess.run(
        ["ps", "-o", "stat=", "-s", str(leader)], capture_output=True, text=True
    )
    return any(not state.startswith("Z") for state in states.stdout.split())


def directives_of(script):
    words = []
    for line in script.splitlines():
        if line.strip() and not line.startswith("#"):
            break
        words += shlex.split(line[4:]) if line.startswith("#PBS") else []
    return getopt.getopt(words, QSUB_OPTIONS)[0]


def qsub(arguments):
    pairs, operands = getopt.getopt(arguments, QSUB_OPTIONS)
    script = "" if ("-I", "") in pairs else Path(operands[0]).read_text()
    pairs = directives_of(script) + pairs
    options = dict(pairs)
    if options.get("-q", "workq") not in ("workq", "short"):
        return answer("errors/queue")
    depend = re.findall(r"(after\w*):([^,]+)", options.get("-W", ""))
    for _, name in depend:
        if not is_known(name):
            return answer("errors/qdel-unknown", "qdel", "qsub")

    first, _, last = options.get("-J", "").partition("%")[0].partition("-")
    variables = dict(os.environ) if "-V" in options else {}
    job = {
        "number": len(numbers()) + 1,
        "name": options.get("-N", "STDIN"),
        "options": options,
        "resources": ",".join(value for option, value in pairs if option == "-l"),
        "depend": depend,
        "indices": list(range(int(first), int(last) + 1)) if last else [""],
        "folder": os.getcwd(),
        "variables": variables | {"PBS_O_WORKDIR": os.getcwd(), "PBS_O_PATH": os.environ["PATH"]},
        "arguments": " ".join(arguments),
        "time": time.strftime("%a %b %d %H:%M:%S %Y", time.gmtime()),
    }
    if "-I" in options:
        return run_interactive(job, operands or ["/bin/bash"])

    put("nodes", "pbs1\n")
    put(f"{job['number']}.SC", script)
    (STATE / f"{job['number']}.SC").chmod(0o700)
    if "-h" in options:
        put(f"{job['number']}.held", "")
    put(f"{job['number']}.job", json.dumps(job))
    subprocess.Popen(
        [sys.executable, "-B", __file__, STATE, "mom", str(job["number"])],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    print(id_of(job))
    return 0


def run_interactive(job, words):
    if not sys.stdin.isatty():
        return answer("interactive/no-terminal")
    before, _, after = RECORDED["interactive/program"]["stdout"].partition("hello\n")
    print(before, end="", flush=True)
    if "/" in words[0]:
        subprocess.run(words, cwd=Path.home(), env=environment_of(job, ""))
    else:
        print(RECORDED["forms/program-by-path-search"]["files"]["pp.e57"].replace("echo", words[0]))
    print(after, end="")
    return 0


def recorded_job(case):
    return copy.deepcopy(*json.loads(RECORDED[case]["stdout"])["Jobs"].values())


def attributes_of(job, index):
    """Those of a recorded job in the same state, with this job's own values."""
    status = status_of(job, index)
    has_started = (STATE / f"{job['number']}.{index}.pid").exists()
    if not has_started or (status is not None and not HAS_HISTORY):
        attributes = recorded_job("list/json-queued-subjob") | {"substate": 10}
        if (STATE / f"{job['number']}.held").exists():
            attributes |= {"job_state": "H", "Hold_Types": "u"}
    elif status is None:
        attributes = recorded_job("list/json-running")
        del attributes["Account_Name"]
    else:
        attributes = recorded_job("more/V-with-function-qstat-json") | {"Exit_status": int(status)}
    if status is not None:
        attributes["job_state"] = "F" if has_ended(job) else "X"
    if status in ("", "271"):
        attributes |= {
            "substate": 91,
            "comment": "Subjob terminated" if index != "" else "terminated",
        }

    for name in ("ctime", "stime", "mtime", "obittime"):
        attributes |= {name: job["time"]} if name in attributes else {}
    attributes["Resource_List"] |= dict(re.findall(r"\b(walltime)=([\d:]+)", job["resources"]))
    attributes["Variable_List"] |= job["variables"]
    return attributes | {
        "Job_Name": job["name"],
        "Job_Owner": f"{pwd.getpwuid(os.getuid()).pw_name}@pbs1",
        "Output_Path": f"pbs1:{log_path(job, 'o', index)}",
        "Error_Path": f"pbs1:{log_path(job, 'e', index)}",
        "Join_Path": job["options"].get("-j", "n"),
        "Keep_Files": job["options"].get("-k", "n"),
        "jobdir": str(Path.home()),
        "Submit_arguments": job["arguments"],
    }


def blocks_of(job):
    blocks = {id_of(job, index): attributes_of(job, index) for index in job["indices"]}
    if "-J" not in job["options"]:
        return blocks
    waiting = [str(i) for i in job["indices"] if blocks[id_of(job, i)]["job_state"] in "QH"]
    first = blocks[id_of(job, job["indices"][0])]
    parent = recorded_job("list/json-array") | {"array_indices_remaining": ",".join(waiting) or "-"}
    parent |= {name: first[name] for name in ("Job_Name", "Job_Owner", "ctime", "Submit_arguments")}
    if has_ended(job):
        parent |= {"job_state": "F", "Exit_status": 0}
    return {id_of(job): parent} | blocks


def as_wide_text(blocks):
    lines = []
    for name, attributes in blocks.items():
        lines.append(f"Job Id: {name}")
        for key, value in attributes.items():
            if key == "Variable_List":
                value = ",".join(f"{one}={text}" for one, text in value.items()).replace(
                    "\n", r"\n"
                )
            parts = value.items() if isinstance(value, dict) else [("", value)]
            lines += [f"    {key}{'.' * bool(part)}{part} = {text}" for part, text in parts]
        lines.append("")
    return "\n".join(lines)


def refuse_history(command):
    print(f"{command}: PBS is not configured to maintain job history", file=sys.stderr)
    return 1


def qstat(arguments):
    if arguments == ["-Bf"]:
        return answer("empty/Bf", "    job_history_enable = True\n" * (not HAS_HISTORY))
    if arguments == ["-Qf"]:
        answer("empty/Qf", "short", "workq")
        return answer("empty/Qf")
    pairs, names = getopt.getopt(arguments, "F:ftwx")
    options = dict(pairs)
    if "-x" in options and not HAS_HISTORY:
        return refuse_history("qstat")

    blocks, code = {}, 0
    for name in names or [id_of(load(n)) for n in numbers() if not has_ended(load(n))]:
        if is_known(name):
            blocks |= blocks_of(load(re.match(r"\d+", name)[0]))
        else:
            code = answer("errors/qstat-x-unknown", "99999", name)
    header = json.loads(RECORDED["empty/qstat-json"]["stdout"])
    as_json = json.dumps(
        header | ({"Jobs": blocks} if blocks else {}), indent="\t", separators=(",", ":\t")
    )
    print(as_json if "-F" in options else as_wide_text(blocks))
    return code


def qselect(arguments):
    if "-x" in arguments and not HAS_HISTORY:
        return refuse_history("qselect")
    for job in map(load, numbers()):
        if "-x" in arguments or not has_ended(job):
            print(id_of(job))
    return 0


def qdel(names):
    for name in names:
        number, index = re.match(r"(\d+)\[?(\d*)", name).groups()
        job = load(number)
        for one in [int(index)] if index else job["indices"]:
            pid = STATE / f"{number}.{one}.pid"
            if status_of(job, one) is not None:
                continue
            if pid.exists():
                os.killpg(int(pid.read_text()), signal.SIGTERM)
            else:
                put(f"{number}.{one}.status", "")
    return 0


def main(command, *arguments):
    if command in ("qhold", "qrls"):
        held = STATE / f"{re.match('[0-9]+', arguments[0])[0]}.held"
        return held.touch() if command == "qhold" else held.unlink()
    if command == "mom":
        return run_job(load(arguments[0]))
    if command == "pbsnodes":
        return answer("empty/pbsnodes-a")
    return {"qsub": qsub, "qstat": qstat, "qselect": qselect, "qdel": qdel}[command](
        list(arguments)
    )


if __name__ == "__main__":
    sys.exit(main(*sys.argv[2:]))
