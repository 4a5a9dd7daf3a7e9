"""What scripts ask for, without a cluster.

The scripts in directives.jsonl were written for this project. Their Slurm values were confirmed on
Slurm 22.05; the PBS and LSF values are model-labelled from source and manuals.
"""

import json
from pathlib import Path

import pytest

CASES = [
    json.loads(line)
    for line in (Path(__file__).parent / "directives.jsonl").read_text().splitlines()
]
ACCEPTED = [case for case in CASES if "error" not in case["expect"]]


def inspect(user, script, dialect=None, code=0):
    user.write("job.sh", script)
    option = f"--dialect {dialect}" if dialect else ""
    return user.json(f"berth inspect --json {option} job.sh", code=code)


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["name"])
def test_directive_case(user, case):
    expected = case["expect"]
    if "error" in expected:
        user.write("job.sh", case["script"].encode())
        refusal = user.run(f"berth inspect --json --dialect {case['dialect']} job.sh", code=1)
        assert expected["error"] in refusal.stderr
        assert all(json.loads(refusal.stdout)[key] for key in ("file", "line", "text", "fix"))
    else:
        found = inspect(user, case["script"].encode(), case["dialect"])
        assert {key: found[key] for key in expected} == expected


SAVED = {
    "crlf": lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\r\n", "\n").replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\r\n", "\n").replace("\n", "\r\n").encode("utf-16"),
    "utf-16-be": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "no final newline": lambda text: text.rstrip("\r\n").encode(),
    "tabs": lambda text: text.replace("SBATCH ", "SBATCH\t").replace("PBS ", "PBS\t").encode(),
    "en dashes": lambda text: (
        text.replace("#SBATCH --", "#SBATCH –")
        .replace("#PBS -", "#PBS –")
        .replace("#BSUB -", "#BSUB –")
        .encode()
    ),
    "no-break spaces": lambda text: (
        text.replace("H -", "H\u00a0-")
        .replace("S -", "S\u00a0-")
        .replace("B -", "B\u00a0-")
        .encode()
    ),
}


@pytest.mark.parametrize("way", SAVED)
def test_every_case_reads_the_same_however_it_was_saved(user, way):
    for case in ACCEPTED:
        found = inspect(user, SAVED[way](case["script"].lstrip("\ufeff")), case["dialect"])
        assert {key: found[key] for key in case["expect"]} == case["expect"], case["name"]


@pytest.mark.parametrize(
    ("directives", "expected"),
    [
        ("#SBATCH --mem=2.5G", {"memory_per_node_mib": 2560}),
        ("#SBATCH --mem=4GiB", {"memory_per_node_mib": 4096}),
        ("#SBATCH --mem=1500K", {"memory_per_node_mib": 2}),
        ("#SBATCH -J “two words”", {"name": "two words"}),
        ("#SBATCH –-mem 1G —time=5", {"memory_per_node_mib": 1024, "walltime_s": 300}),
        ("#SBATCH --gres=gpu:1g.10gb:1", {"gpus": 1, "gpu_model": "1g.10gb"}),
        ("#SBATCH --gres=gpu:1,gpumem:20g", {"gpus": 1}),
        ("#SBATCH -N2 --gpus-per-node=v100:4", {"gpus": 8, "gpu_model": "v100"}),
        ("#SBATCH --gpus=2 --cpus-per-gpu=6", {"gpus": 2, "cpus": 12}),
        ("#SBATCH --gpus=2 --ntasks-per-gpu=2", {"gpus": 2, "tasks": 4}),
        ("#SBATCH --array=[1-9:4]%2", {"array": [1, 5, 9], "array_limit": 2}),
        ("#SBATCH --mail-type=end,FAIL --qos=x --hint=nomultithread", {"dialect": "slurm"}),
        ("#SBATCH --image=a/b:1 --volume=/a:/b --module=gpu", {"dialect": "slurm"}),
        ("#SBATCH --signal=B:SIGUSR1@90 --requeue -C [a|b]", {"dialect": "slurm"}),
        ("#PBS -lselect=2:ncpus=4:mem=2.5gb+1:ngpus=1", {"cpus": 9, "gpus": 1}),
        ("#PBS -l nodes=2:ppn=4:gpus=1:haswell", {"nodes": 2, "cpus": 8, "gpus": 2}),
        ("#PBS -l ncpus=12,ngpus=1,mem=4GiB,wd,jobfs=10GB", {"cpus": 12, "gpus": 1}),
        ("#PBS -l walltime=24:0:0 -joe -koed", {"walltime_s": 86400, "join_output": True}),
        ("#PBS -l select=1:ngpus=1:gpu_type=A100", {"gpu_model": "A100"}),
        ("#SBATCH -n2 --tres-per-task=cpu=3,gres/gpu:1", {"cpus": 6, "gpus": 2}),
        ("#SBATCH --gres=shard:4", {"gpus": 1}),
        ("#SLURM -J old", {"dialect": "slurm", "name": "old"}),
        ("#PBS -l nodes=1:ppn=4,pmem=4gb,mem=16gb", {"memory_per_cpu_mib": None}),
        ("#PBS -l nodes=1:ppn=2:gpu=1", {"gpus": 1}),
        ("#PBS -l gres=gpu:2", {"gpus": 2}),
        ("#PBS -l select=1:ngpus=1:gpu_model=any", {"gpu_model": None}),
        ("#BSUB -R rusage[ngpu=1]", {"gpus": 1}),
        ("#PBS -t 0-3", {"array": [0, 1, 2, 3]}),
        ("#PBS -q gpu@server -W group_list=x,umask=022", {"queue": "gpu"}),
        ("#BSUB -n4 -W30 -R“rusage[mem=2.5G] span[hosts=1]”", {"memory_per_cpu_mib": 2560}),
        ('#BSUB -n 8 -R "span[ptile=4]" -gpu "num=2"', {"nodes": 2, "gpus": 4}),
        ('#BSUB -n 3 -gpu "num=1/task:mode=shared:j_exclusive=yes"', {"gpus": 3}),
        ('#BSUB -R "rusage[mem=1000,ngpus_excl_p=1]"', {"gpus": 1}),
        ('#BSUB -R "select[model == XeonE5_2660v3] affinity[core(4)]"', {"dialect": "lsf"}),
        ("#BSUB -J a[1,4,10-20:5]%5", {"name": "a", "array": [1, 4, 10, 15, 20]}),
        ("#BSUB -nnodes 2 -alloc_flags gpumps -U r1 -sp 10", {"nodes": 2}),
    ],
)
def test_forms_around_the_cases(user, directives, expected):
    found = inspect(user, f"#!/bin/bash\n{directives}\ntrue\n")
    assert {key: found[key] for key in expected} == expected


@pytest.mark.parametrize(
    ("script", "rule", "line"),
    [
        ("#SBATCH -J a\n  #SBATCH -t 5\ntrue", "skipped-directive", 2),
        ("#SBATCH -J a\ntrue\n#SBATCH -t 5", "skipped-directive", 3),
        ("#SBATCH -J a\n# SBATCH -t 5\ntrue", "skipped-directive", 2),
        ("#PBS -N a\ntrue\n#PBS -l walltime=5", "skipped-directive", 3),
        ("#SBATCH -J a\n#SBATH -t 5\ntrue", "skipped-directive", 2),
        ("#SBATCH -J a \\\n  --time=5\ntrue", "skipped-directive", 1),
        ("#SBATCH --gres=gpu:1\n#SBATCH --gres=none\ntrue", "no-gpu", 2),
        ("#PBS -l select=1:gpu_type=v100\ntrue", "no-gpu", 1),
        ("#PBS -l select=1:mem=4000\ntrue", "tiny-memory", 1),
        ("#BSUB -M 16000\ntrue", "tiny-memory", 1),
        ("#PBS -l jobfs=10GB\ntrue", "site-resource", 1),
        ("#PBS -N a\n#PBS -l filesystems=home:eagle\ntrue", "site-resource", 2),
        ("#SBATCH --hint=nomultithread\ntrue", "no-effect", 1),
        ("#SBATCH -o $HOME/out\ntrue", "not-expanded", 1),
        ("#SBATCH -J a\npython x.py –-epochs 3", "pasted-punctuation", 2),
    ],
)
def test_what_is_set_aside_gets_a_finding(user, script, rule, line):
    found = inspect(user, script)
    assert found["walltime_s"] is None
    assert [(finding["rule"], finding["line"]) for finding in found["findings"]] == [(rule, line)]


def test_a_mistake_is_shown_like_a_compilers(user):
    user.write("train.sh", "#!/bin/bash\n#SBATCH -J a\n#SBATCH --partiton=gpu\ntrue\n")
    lines = user.run("berth inspect train.sh", code=1).stderr.splitlines()
    assert lines[0].startswith("train.sh:3: error: ")
    assert lines[1] == "    #SBATCH --partiton=gpu"
    assert lines[2].startswith("            ^~~~~~~~~")
    assert lines[3] == "    fix: did you mean '--partition'?"


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"", "empty"),
        (b"\x7fELF\x02\x01\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x03\x00>\x00", "binary"),
        (b"#SBATCH -J a\n" * 10_001, "more than 10000 directives"),
        (b"#SBATCH -d " + b"1," * 1_000_000, "512 KiB"),
        (b"#SBATCH -a 1-99999999999\n", "99999999999"),
        (b"#SBATCH -N 1000000 --ntasks-per-node 1000000\n", "1000000"),
        (b"#PBS -l walltme=5\n", "did you mean 'walltime'"),
        (b'#BSUB -w "' + b"(" * 100_000 + b'"\n', "error"),
        (b"true\n" * 1_000_000, "4"),
        ("#!/bin/sh\ntrue\n".encode("utf-16-be"), "iconv -f UTF-16BE"),
    ],
    ids=["empty", "elf", "many", "long", "array", "tasks", "typo", "nesting", "size", "utf-16"],
)
def test_bad_files_are_refused_with_a_fix(user, content, complaint):
    user.write("job.sh", content)
    refusal = user.run("berth inspect job.sh", code=1).stderr
    assert complaint in refusal
    assert "fix: " in refusal
    assert len(refusal) < 1000


def test_a_misspelt_path_gets_a_suggestion(user):
    user.write("train.sh", "true\n")
    assert "did you mean 'train.sh'?" in user.run("berth inspect trian.sh", code=1).stderr


@pytest.mark.parametrize(
    ("directive", "fix"),
    [
        ("#SBATCH -mem=400G", "did you mean '--mem'?"),
        ("#SBATCH -output=a.log", "did you mean '--output'?"),
        ("#SBATCH --queue=gpu", "did you mean '--partition'?"),
        ("#SBATCH --walltime=5", "did you mean '--time'?"),
        ("#SBATCH -N=2", "put a blank, not '='"),
        ("#SBATCH --gres=gpu:1:a100", "write a100:1"),
        ("#SBATCH --gres=gpu:a100:1,gpu:v100:1", "name only one"),
        ("#SBATCH --mem 4 G", "remove the blank"),
        ("#SBATCH hetjob", "a job of its own"),
        ("#PBS -l ncpus=4:mem=4gb", "put a comma before mem=4gb"),
        ("#PBS -l walltime 1:00:00", "NAME=VALUE"),
        ("#PBS -l select=1 walltime=1:00:00", "put a comma"),
        ("#PBS -l memory=4gb", "did you mean 'mem'?"),
        ("#BSUB -mem 4G", "read as -m with the value 'em'"),
        ("#BSUB -gpu num=1,mode=shared", "num=1:mode=shared"),
    ],
)
def test_common_slips_get_the_right_fix(user, directive, fix):
    assert fix in inspect(user, f"{directive}\ntrue\n", code=1)["fix"]


def test_directives_in_a_here_document_are_another_jobs(user):
    generator = "qsub <<END\n#PBS -N $name\n#PBS -l select=$n\nEND\n"
    assert inspect(user, generator)["dialect"] == "berth"
    assert inspect(user, "#SBATCH --gres=gpu:1\n" + generator)["gpus"] == 1
