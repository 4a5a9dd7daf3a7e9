"""Runs the lines that were recorded on OpenPBS and volclava, and expects the same answers."""

import json
import re
import shlex

import pytest
from harness import HOST, USER
from recordings import cases_of

SITES = {
    "openpbs": """
        name = "pbs1"
        kill_grace = "1s"
        [[nodes]]
        names = "pbs1"
        cpus = 16
        memory = "32G"
        gpus = { count = 2 }
        [[nodes]]
        names = "pbs2"
        cpus = 16
        memory = "32G"
        gpus = { count = 2 }
        features = ["bigmem"]
        [[queues]]
        name = "workq"
        default = true
        [[queues]]
        name = "short"
        max_time = "1h"
    """,
    "volclava": """
        name = "cluster1"
        kill_grace = "1s"
        [[nodes]]
        names = "lsf[1-2]"
        cpus = 16
        memory = "24102M"
        [[queues]]
        name = "normal"
        default = true
        [[queues]]
        name = "short"
        max_time = "1h"
    """,
}

# The words in a recorded line that are not the scheduler's. A line's own `sleep` gave the real
# scheduler time to act, so here it waits until no job is starting or being stopped.
COMMON_WORDS = r"""
until_state() { until [[ $(state "$1") =~ ^($2)$ ]]; do command sleep 0.02; done; }
sleep() {
  while berth queue --json | tr -d ' \n' | grep -qE '"stopping"|"running"[^{}]*"stdout":null'; do
    command sleep 0.02
  done
}
"""
WORDS = {
    "openpbs": r"""
state() { qstat -fxw "$1" | sed -n 's/^    job_state = //p'; }
running() { until_state "$1" 'R|B|F'; sleep; }
finish() { until_state "$1" F; }
attr() { local job=$1 IFS='|'; shift; qstat -fxw "$job" | grep -E "^    ($*) =" | LC_ALL=C sort; }
held() {
  local job
  job=$(qsub -h "$@" -- /bin/true) || return
  qstat -fw "$job" | grep Resource_List; qdel "$job"
}
try() { local job; job=$(qsub -h "$@") || return; echo "$job"; qdel "$job"; }
""",
    "volclava": r"""
id() { sed -n 's/^Job <\([0-9]*\)>.*/\1/p'; }
state() { bjobs -a -noheader -o stat "$1" | sort -u | paste -sd ' '; }
running() { until_state "$1" '.*(RUN|DONE|EXIT).*'; sleep; }
finish() { until_state "$1" 'DONE|EXIT|DONE EXIT'; }
own() { grep -h '^@' "$@"; }
try() {
  local reply
  reply=$(bsub -H "$@") || return
  echo "$reply"; bkill "$(id <<<"$reply")" >/dev/null
}
""",
}

MASKS = [
    # berth puts its own advice below the scheduler's words, where the scheduler has its usage.
    (r"(?m)^(berth:|[\w.:]+: (error|warning):) .*\n(?: +.*\n)*", ""),
    (r"(?ms)^usage:.*", ""),
    (r"\blsf[12]\b", "HOST"),  # volclava places jobs by load
    (r"^\d+( \d+)+$", "IDS"),
    (r" +\d+(?= +\d+ +\d+ +\w+ +\d\d:\d\d [RF] )", " SESSION"),
    (r"\b([A-Z][a-z]{2} ){1,2}[ \d]\d (at )?\d\d:\d\d(:\d\d)?( \d{4})?", "DATE"),
    (r"\d+(\[\d*\])?\.pbs1(?=\s|$) *", r"ID\1 "),
    (r"\d+(\[\d*\])?\.pbs1", r"ID\1"),
    (r"(?<=\.[oe])\d+|(?<=<)\d+(?=[\[>])", "ID"),
    (r"(?m)^\d+ +(?=alice|arr)", "ID "),
    (r"alice +", "alice "),
    (r"(?m)[ \r]+$", ""),
]


# What is measured, what berth words in its own way, and what it keeps private.
VARYING_ATTRIBUTE = re.compile(
    r"timestamp|session_id|resources_used.(mem|vmem|cpu|walltime)|comment|Submit_arguments|executable"
    r"|argument_list|Variable_List|Stageout_status|pcpus|last_\w+_time|resources_available.mem"
    r"|resources_assigned.(accel|hbmem|naccel|vmem)|license|resv_enable"
)

# The cases that only the stand-ins use.
NOT_REPLAYED = {
    "openpbs": {
        "empty/Bf",
        "forms/program-by-path-search",
        "interactive/no-terminal",
        "interactive/program",
        "list/json-array",
        "list/json-queued-subjob",
        "more/V-with-function-qstat-f",
        "more/V-with-function-qstat-fw",
        "more/V-with-function-qstat-json",
    },
    "volclava": {
        "empty/bparams",
        "empty/bqueues-l",
        "empty/lshosts",
        "empty/lsid",
        "list/noheader",
    },
}

# The parts of a case that are not compared.
MAY_DIFFER = {
    # These files have the login shell's messages or variables, or depend on timing.
    "openpbs env/array": "files",
    "openpbs env/default": "files",
    "openpbs forms/exit-status": "files",
    "openpbs list/qdel": "files",
    "openpbs place/pbsdsh": "files",
    "openpbs signals/qdel-clean": "files",
    "openpbs signals/qdel-clean-no-shebang": "files",
    "openpbs signals/qsig-default": "files",
    # berth words the complaint otherwise, with the same exit code.
    "openpbs alter/running-select": "stderr",
    "openpbs errors/directive": "stderr",
    "openpbs list/qalter-finished": "stderr",
    "openpbs list/qhold-finished": "stderr",
    "openpbs list/qsig-finished": "stderr",
    "volclava alter/running-n": "stderr",
    "volclava errors/M": "stderr",
    "volclava errors/bmod-unknown": "stderr",
    "volclava errors/n-0": "stderr",
    "volclava errors/n-text": "stderr",
    "volclava errors/n-too-many": "stderr",
    # As in PBS's manual, an array with a failed subjob has failed.
    "openpbs arrays/one-fails": "stdout",
    # The subjobs of a held array are H, and a job does not list those that wait for it.
    "openpbs arrays/delete-subjob": "stdout",
    "openpbs depend/afterok": "stdout",
    # As in IBM's LSF, finding no job is no failure, and a killed job has a TERM_ reason.
    "volclava empty/bjobs": "exit",
    "volclava empty/bjobs-p": "exit",
    "volclava empty/bjobs-r": "exit",
    "volclava empty/bjobs-s": "exit",
    "volclava errors/bjobs-name": "exit",
    "volclava errors/bjobs-unknown": "exit",
    "volclava list/mixed": "exit",
    "volclava list/s": "exit",
    "volclava signals/bkill-plain": "stdout",
    # volclava was still busy with one of the jobs, and puts its report before the output.
    "volclava list/bkill": "stdout stderr files",
}


def masked(text):
    for pattern, mask in MASKS:
        text = re.sub(pattern, mask, text)
    return text


def as_recorded(text, cluster, program):
    """Puts the recording's user, login host and folders in the place of the test's."""
    text = text.replace(str(cluster.work), "/home/alice/t").replace(
        str(cluster.user_home), "/home/alice"
    )
    login = {"openpbs": "pbs1", "volclava": "lsf1"}[program]
    text = re.sub(
        rf'(?m)(?<=[@<"]){re.escape(HOST)}\b|(?<== ){re.escape(HOST)}(?=:|$)', login, text
    )
    text = text.replace(f" {HOST[:11]:11} ", f" {login:11} ")
    return re.sub(rf"\b({re.escape(USER)}|{re.escape(USER[:7])})\b", "alice", text)


def replay(cluster, program, group, cases):
    """Runs the cases in one bash, as they were recorded. Returns what each printed and wrote."""
    answers = cluster.work.parent / "answers"
    lines = [COMMON_WORDS, WORDS[program], f"mkdir {group} {answers}; cd {group}"]
    for number, case in enumerate(cases):
        scripts = case.get("other_scripts", {}) | script_of(case)
        lines += [f"printf %s {shlex.quote(text)} >{name}" for name, text in scripts.items()]
        at = answers / str(number)
        lines.append(
            f"{{ {case['command']}\n}} >{at}.out 2>{at}.err </dev/null; echo $? >{at}.exit"
        )
        if case["files"]:
            lines.append(f"cp -r . {at}")
    cluster.run(["bash", "-c", "\n".join(lines)], env={"USER": USER})

    def text(path):
        return masked(as_recorded(path.read_text(), cluster, program))

    for number in range(len(cases)):
        at = answers / str(number)
        yield {
            "stdout": as_recorded(at.with_suffix(".out").read_text(), cluster, program),
            "stderr": text(at.with_suffix(".err")),
            "exit": int(at.with_suffix(".exit").read_text()),
            "files": {
                (masked(str(path.relative_to(at))), text(path))
                for path in at.rglob("*")
                if path.is_file()
            },
        }


def script_of(case):
    if "script" not in case:
        return {}
    return {re.search(r"[\w.]+\.(sh|py)\b", case["command"])[0]: case["script"]}


def attributes_in(listing):
    """The lines of a full listing of PBS's, as text or as JSON, which may come in any order."""

    def flat(name, value):
        if not isinstance(value, dict):
            return [f"{name} = {value!r}"]
        return [line for key in value for line in flat(f"{name}.{key}", value[key])]

    if listing.startswith("{"):
        lines = flat("", json.loads(listing))
    else:
        lines = listing.replace("\n\t", "").splitlines()
    return {masked(line) for line in lines if not VARYING_ATTRIBUTE.search(line.split(" = ")[0])}


def differences(case, answer):
    """Yields the part that differs, as it was recorded and as berth has it."""
    if re.match(r"\{\n.*\}\n$|(Job Id: |Queue: |pbs\d\n +Mom)", case["stdout"], re.DOTALL):
        recorded, given = attributes_in(case["stdout"]), attributes_in(answer["stdout"])
        if not recorded <= given:
            yield "stdout", recorded - given, given - recorded
    elif masked(case["stdout"]) != masked(answer["stdout"]):
        yield "stdout", masked(case["stdout"]), masked(answer["stdout"])

    if masked(case["stderr"]) != answer["stderr"]:
        yield "stderr", masked(case["stderr"]), answer["stderr"]
    if case["exit"] != answer["exit"]:
        yield "exit", case["exit"], answer["exit"]
    files = {(masked(name), masked(text)) for name, text in case["files"].items()}
    if not files <= answer["files"]:
        yield "files", files - answer["files"], answer["files"] - files


def groups():
    for program in SITES:
        for group in dict.fromkeys(name.split("/")[0] for name in cases_of(program)):
            if any(name.startswith(f"{group}/") for name in replayed(program)):
                yield program, group


def replayed(program):
    return [name for name in cases_of(program) if name not in NOT_REPLAYED[program]]


@pytest.mark.parametrize(("program", "group"), groups())
def test_berth_answers_as_the_real_program_did(user, program, group):
    user.up(SITES[program])
    cases = [cases_of(program)[name] for name in replayed(program) if name.startswith(f"{group}/")]
    found = [
        f"{case['name']}: {case['command']}\n  {part} was {recorded!r}\n  and is {given!r}"
        for case, answer in zip(cases, replay(user, program, group, cases), strict=True)
        for part, recorded, given in differences(case, answer)
        if part not in MAY_DIFFER.get(f"{program} {case['name']}", "")
    ]
    assert not found, "\n".join(found)
