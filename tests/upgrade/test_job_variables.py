"""Jobs, steps and hooks get every variable that they got from the release."""

import re

from comparisons import assert_all_kept
from harness import BUILD, SITE, variables, wait_for
from installations import installed_cluster

# A line for each way to start a process. The process writes its environment to standard output.
LAUNCHES = [
    "berth run --gpus 1 -- env",
    "berth run --array 3 -- env",
    "berth run slurm.sh",
    "berth run slurm-step.sh",
    "berth run pbs.sh",
    "berth run pbs-task.sh",
    "berth run lsf.sh",
    "berth run lsf-task.sh",
    "srun --gpus-per-task=1 -n1 --mem-per-cpu=1G env",
    "salloc -N2 --gpus=2 env",
    "bsub -I env",
]
DIRECTIVES = {
    "slurm": "#SBATCH -N2 --ntasks-per-node=1 -c2 --gpus-per-node=1 --mem=1G -t10 -A lab -a 2",
    "pbs": "#PBS -l select=2:ncpus=2:ngpus=1:mem=1gb -l place=scatter -A lab -J 2-2",
    "lsf": "#BSUB -n 2 -gpu num=1 -P lab -J name[2] -o out -e err",
}
# Their values are process ids, ports, times or random names.
CHANGING = re.compile(r".*(PID|PORT|_TIME|TMPDIR|_KEY|COOKIE)$")
GROWING_LISTS = {"PATH", "BERTH_JOB_DEFAULTS"}
# Release 0.1.0 was wrong to set these for NVIDIA's cards: they name AMD's and Intel's.
OF_OTHER_VENDORS = re.compile(r".*: (ROCR_VISIBLE_DEVICES|GPU_DEVICE_ORDINAL|ZE_AFFINITY_MASK)=")


def job_variables(build, folder):
    """Every variable of every launch and hook, with its value if that is always the same."""
    folder.mkdir()
    with installed_cluster(build, folder) as lab:
        hooks = ""
        for name in ("prolog", "epilog", "health_check"):
            line = f'[ "$BERTH_NODE" != n1 ] || env >{lab.work}/{name}.env'
            hook = lab.work / lab.write(name, f"#!/bin/sh\n{line}\n")
            hook.chmod(0o755)
            hooks += f'{name} = "{hook}"\n'
        lab.up(SITE.replace('"n1"', '"n[1-2]"') + "[hooks]\n" + hooks)
        # A node takes no job until its first health check has passed.
        wait_for(lambda: "unhealthy" not in lab.out("berth nodes"))

        for name, dialect, line in [
            ("slurm", "slurm", "env"),
            ("slurm-step", "slurm", "srun -N1 -n1 -r1 env"),
            ("pbs", "pbs", "env"),
            ("pbs-task", "pbs", "pbsdsh -n 1 -- env"),
            ("lsf", "lsf", "env"),
            ("lsf-task", "lsf", "blaunch n1 env"),
        ]:
            lab.write(f"{name}.sh", f"#!/bin/sh\n{DIRECTIVES[dialect]}\n{line}\n")
        printed = {launch: lab.out(launch) for launch in LAUNCHES}
        lab.drain()
        printed |= {path.stem: path.read_text() for path in lab.work.glob("*.env")}

    found = set()
    for launch, text in printed.items():
        environment = variables(text.replace(str(folder), "FOLDER"))
        assert "BERTH_NODE" in environment or "SLURM_JOB_ID" in environment, launch
        for name, value in environment.items():
            if name in GROWING_LISTS:
                found |= {f"{launch}: {name} has {item}" for item in re.split("[:,]", value)}
            else:
                found.add(f"{launch}: {name}" + ("" if CHANGING.match(name) else f"={value}"))
    return found


def test_every_job_variable_is_set_to_the_same_value(release, tmp_path):
    old = job_variables(release.installed, tmp_path / "old")
    new = job_variables(BUILD, tmp_path / "new")
    assert not any(map(OF_OTHER_VENDORS.match, new))
    assert_all_kept({one for one in old if not OF_OTHER_VENDORS.match(one)}, new, at_least=450)
