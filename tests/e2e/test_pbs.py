"""qsub, qstat and qdel. The expected texts are from OpenPBS's source and manuals."""

from pathlib import Path

import pytest
from harness import USER, variables

HEADER = (
    "Job id            Name             User              Time Use S Queue\n"
    "----------------  ---------------- ----------------  -------- - -----\n"
)


def job_variables(lab, options, env=None):
    lab.run(f"qsub -W block=true -o env.out {options}", stdin="env\n", env=env)
    return variables(lab.read("env.out"))


def test_a_script_starts_at_home_and_writes_where_it_was_submitted(lab):
    lab.write("job.sh", "#!/bin/sh\n#PBS -N fit\npwd; echo err >&2; exit 5\n")
    assert lab.out("qsub -W block=true job.sh", code=5) == "1.lab\n"
    assert lab.read("fit.o1") == f"{lab.user_home}\n"
    assert lab.read("fit.e1") == "err\n"


def test_streams_join_and_go_to_folders(lab):
    lab.run("qsub -W block=true -j oe -o logs/", stdin="echo out; echo err >&2\n")
    assert lab.read("logs/1.lab.OU") == "out\nerr\n"


def test_variables(lab):
    select = "-l select=2:ncpus=4:mpiprocs=2:ngpus=1"
    found = job_variables(lab, f"-N fit {select}", {"MINE": "x"})
    expected = {
        "PBS_JOBID": "1.lab",
        "PBS_JOBNAME": "fit",
        "PBS_QUEUE": "main",
        "PBS_O_WORKDIR": str(lab.work),
        "PBS_O_PATH": lab.env["PATH"],
        "PBS_ENVIRONMENT": "PBS_BATCH",
        "NCPUS": "4",
        "OMP_NUM_THREADS": "4",
        "CUDA_VISIBLE_DEVICES": "0,1",
        "MINE": None,
    }
    assert {name: found.get(name) for name in expected} == expected
    assert not [name for name in found if name.startswith(("SLURM", "LSB_", "LS_"))]
    assert not Path(found["TMPDIR"]).exists()


def test_the_environment_is_passed_on_request(lab):
    assert job_variables(lab, "-V", {"A": "1"})["A"] == "1"
    found = job_variables(lab, """-v "A,B='x,y'" """, {"A": "1", "C": "3"})
    assert (found["A"], found["B"], found.get("C")) == ("1", "x,y", None)


def test_the_node_file_has_a_line_for_each_mpi_process(lab):
    lab.write("job.sh", "#PBS -l select=2:ncpus=4:mpiprocs=3\ncat $PBS_NODEFILE\n")
    assert lab.out("berth run job.sh") == "n1\n" * 6


def test_start_up_files_run_but_cannot_take_other_gpus(lab):
    (lab.user_home / ".profile").write_text("export FROM_PROFILE=1 CUDA_VISIBLE_DEVICES=7\n")
    found = job_variables(lab, "-S /bin/bash -l ngpus=1")
    assert (found["FROM_PROFILE"], found["CUDA_VISIBLE_DEVICES"]) == ("1", "0")


def test_arrays(lab):
    reply = lab.out("qsub -N a -J 1-5:4", stdin="echo $PBS_ARRAY_INDEX $PBS_JOBID\n")
    assert reply == "1[].lab\n"
    lab.drain()
    assert (lab.read("a.o1.1"), lab.read("a.o1.5")) == ("1 1[1].lab\n", "5 1[5].lab\n")


def test_a_dependent_is_held_until_its_parent_succeeds(lab):
    lab.run("qsub", stdin=lab.gate())
    lab.run("qsub -W depend=afterok:1.lab", stdin="true")
    assert lab.out("qstat 2").splitlines()[2].split()[4] == "H"
    lab.open_gate()
    assert lab.finished(2)["state"] == "completed"


def test_qstat(lab):
    assert lab.out("qstat") == ""
    lab.run("qsub -h -N train", stdin="true")
    row = f"{'1.lab':17} {'train':16} {USER:16}  {0:8} H {'main':16}\n"
    assert lab.out("qstat") == HEADER + row
    assert lab.out(f"qstat -u {USER}").startswith("\nlab: \n")


def test_qdel_and_finished_jobs(lab):
    lab.run("qsub -h", stdin="true")
    unknown = lab.run("qdel 99 1.lab", code=153)
    assert (unknown.stdout, unknown.stderr) == ("", "qdel: Unknown Job Id 99.lab\n")
    assert lab.run("qdel 1", code=35).stderr == "qdel: Job has finished 1.lab\n"
    assert lab.run("qstat 1", code=35).stderr == (
        "qstat: 1.lab Job has finished, use -x or -H to obtain historical job information\n"
    )
    assert lab.out("qstat -x").splitlines()[2].split()[4] == "F"
    assert lab.run("qstat 99", code=153).stderr == "qstat: Unknown Job Id 99.lab\n"


@pytest.mark.parametrize(
    ("options", "code", "reply"),
    [
        ("-q nope", 170, "qsub: Unknown queue"),
        (
            "-l walltime=soon",
            166,
            "qsub: Illegal attribute or resource value Resource_List.walltime",
        ),
        ("-l select=1:ngpus=3", 188, "qsub: Job violates queue and/or server resource limits"),
        (
            "-l select=1 -l mem=1gb",
            5,
            'qsub: "-lresource=" cannot be used with "select" or "place", resource is: mem',
        ),
    ],
)
def test_refusals_have_pbss_words_and_then_a_fix(lab, options, code, reply):
    refusal = lab.run(f"qsub {options}", stdin="true", code=code).stderr
    assert refusal.splitlines()[0] == reply
    assert "fix: " in refusal


def test_torques_node_spec_gives_its_variables(lab):
    script = "#PBS -l nodes=1:ppn=2:gpus=1\necho $NCPUS $PBS_NP; cat $PBS_GPUFILE\n"
    assert lab.out("berth run -", stdin=script) == "2 2\nn1-gpu0\n"


def test_a_finished_array_has_an_exit_status(lab):
    lab.run("qsub -J 0-1 -W block=true", stdin="exit $PBS_ARRAY_INDEX", code=1)
    assert "    Exit_status = 1\n" in lab.out("qstat -xf 1[]")
