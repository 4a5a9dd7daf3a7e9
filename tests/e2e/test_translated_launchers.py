"""The stand-ins for srun, blaunch and pbsdsh in a translated script, and what they leave behind."""

import pytest
from test_translate import SUBMIT, run_as, translate

import scripts

# pbs_tmrsh as a real PBS has it: the task starts at home with none of the caller's variables and no
# input, and its output goes to the job's own file. Only the exit code comes back.
REAL_TMRSH = """
    #!/bin/sh
    host=$1; shift
    exec {tmrsh} "$host" "cd; env -i PATH=/usr/bin:/bin BERTH_NODE=$host $* >>{log} 2>&1" </dev/null
"""


def run_on_real_pbs(user, script):
    """Returns the job's log."""
    user.up(scripts.TWO_NODES)
    tmrsh = user.out("sh -c 'command -v pbs_tmrsh'").strip()
    user.write("bin/pbs_tmrsh", REAL_TMRSH.format(tmrsh=tmrsh, log=user.work / "elsewhere"))
    (user.work / "bin/pbs_tmrsh").chmod(0o755)
    translate(user, "pbs", script.replace("@PATH@", f"PATH={user.work}/bin:$PATH"))
    user.run("qsub new")
    user.drain()
    assert user.read("elsewhere") == ""
    assert not list(user.user_home.glob(".task*"))
    return user.read("log")


def test_sruns_output_input_and_code_come_back_on_real_pbs(user):
    script = """
        #!/bin/bash
        #SBATCH -N 2 -o log
        @PATH@
        export MINE=$'a "b"\\nc'
        ranks=$(srun printenv SLURM_PROCID | sort); echo $ranks
        echo data | srun -w n2 -n1 sh -c 'cat; echo "$MINE" ${PWD##*/}; echo e >&2; exit 3' 2>err
        echo $? $(cat err)
    """
    assert run_on_real_pbs(user, script) == '0 1\ndata\na "b"\nc work\n3 e\n'


def test_blaunchs_output_comes_back_on_real_pbs(user):
    script = """
        #!/bin/sh
        #BSUB -n 2 -R span[ptile=1] -o log
        @PATH@
        echo "[$(blaunch n2 'echo $LSF_PM_TASKID' two)]"
        blaunch -z 'n1 n2' -no-shell echo '$x' | sort
    """
    assert run_on_real_pbs(user, script) == "[1 two]\n$x\n$x\n"


@pytest.mark.parametrize("to", ["pbs", "lsf"])
def test_sruns_options_are_carried(user, to):
    user.write("bin/apptainer", '#!/bin/sh\necho "in $*"\n')
    (user.work / "bin/apptainer").chmod(0o755)
    script = """
        #!/bin/bash
        #SBATCH -N 2 -o log
        PATH=$PWD/bin:$PATH
        srun -l --export=ALL,A=1 -c 2 sh -c 'echo $A $SLURM_CPUS_PER_TASK' | sort
        srun -x n1 --chdir / pwd
        srun --output=task.%t printenv SLURMD_NODENAME; cat task.1
        srun -n1 --container /images/a.sif true
    """
    run_as(user, to, script)
    assert user.read("log") == "0: 1 2\n1: 1 2\n/\nn2\nin exec --nv /images/a.sif true\n"


def test_each_other_option_is_named_and_no_task_leaves_its_container(user):
    script = """
        #!/bin/bash
        #SBATCH -o log
        srun --cpu-bind=cores \\
            --mem 2G -K echo ran
        IMAGE="--container-image=nvcr.io/pytorch --container-mounts /data"
        srun $IMAGE echo outside
    """
    said = translate(user, "pbs", script).stderr
    for line, option in [(3, "--cpu-bind"), (3, "--mem"), (3, "-K"), (6, "--container-image")]:
        assert f"old:{line}: warning: srun's {option} is not carried over to PBS" in said
    run_as(user, "pbs", script)
    assert user.read("log") == (
        "ran\nsrun: --container-image is not carried over to PBS, so the step is not run\n"
    )


@pytest.mark.parametrize("to", ["slurm", "lsf"])
@pytest.mark.parametrize(
    "script",
    [
        "#!/bin/bash\n#PBS -o log\ntrap : EXIT\ntouch $TMPDIR/x && wc -l <$PBS_NODEFILE\n",
        "#!/usr/bin/python3\n#PBS -o log\nimport os\n"
        "print(len(open(os.environ['PBS_NODEFILE']).readlines()))\n",
    ],
    ids=["bash", "python"],
)
def test_no_temporary_file_is_left(user, to, script):
    """The translation is run by hand, since berth would clear a job's TMPDIR itself."""
    (user.work / "tmp").mkdir()
    translate(user, to, script)
    given = {"TMPDIR": str(user.work / "tmp"), "SLURMD_NODENAME": "n1", "LSB_MCPU_HOSTS": "n1 1"}
    assert user.out("bash new", env=given) == "1\n"
    assert not list((user.work / "tmp").iterdir())


@pytest.mark.parametrize("to", SUBMIT)
@pytest.mark.parametrize("directive", ["#SBATCH -n 9", "#PBS -l ncpus=9", "#BSUB -n 9"])
def test_directives_in_a_here_document_belong_to_the_child(user, to, directive):
    body = f"cat <<-'END' >child.sh\n\t#!/bin/sh\n{directive}\n\tEND\necho 'a\n{directive}\n'\n"
    own = directive.replace("9", "2")
    assert body in translate(user, to, f"#!/bin/sh\n{own}\n{body}").stdout
    assert user.json(f"berth inspect --json --dialect {to} new")["cpus"] == 2


def test_a_chunk_that_its_ranks_do_not_divide_keeps_its_size(user):
    translate(user, "slurm", "#PBS -l select=2:ncpus=64:mpiprocs=3\ntrue\n")
    asked = user.json("berth inspect --json new")
    assert (asked["nodes"], asked["cpus"]) == (2, 128)
