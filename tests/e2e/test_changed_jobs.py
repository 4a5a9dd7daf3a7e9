"""A change gives no way round a rule or a bill, and the changes that `berth why` offers work."""

from harness import SITE

QOS = '[[qos]]\nname = "cheap"\ncost = 0.1\n'
LARGE_GPUS_NEED_APPROVAL = """
[[nodes]]
names = "n1"
cpus = 8
memory = "32G"
gpus = { model = "a100", count = 2, memory = "80G" }

[[rules]]
name = "large-gpu"
when = "gpu_memory >= 40G"
action = "hold"
"""
TWO_NODES = '[[nodes]]\nnames = "n[1-2]"\ncpus = 4\nmemory = "32G"\ngpus = 2\n'


def test_a_waiting_tasks_new_qos_does_not_reach_the_running_task(user):
    user.up(SITE + QOS)
    user.run("sbatch -a 0-1%1 --wrap 'sleep 600'")
    user.started("1_0")
    user.run("scontrol update job=1 qos=cheap nice=7")
    assert sorted(user.out("squeue -h -r -o %K,%q,%y").split()) == ["0,normal,0", "1,cheap,7"]


def test_each_finished_task_keeps_the_request_that_it_ran_with(user):
    user.up()
    user.run("sbatch -H -a 0-2 -t 1 --wrap true")
    for task in (0, 1):
        user.run(f"scontrol release 1_{task}")
        user.finished(f"1_{task}")
        user.run(f"scontrol update job=1 TimeLimit={task + 2}")
    user.kill("controller")
    user.run("berth up")
    assert user.out("sacct -j 1 -nXP -o timelimitraw").split() == ["1", "2", "3"]


def test_asking_for_more_gpu_memory_in_a_change_needs_approval(user):
    user.up(LARGE_GPUS_NEED_APPROVAL)
    user.run("sbatch -H --gres=gpu:1 --wrap true")
    user.run("scontrol update job=1 gres=gpu:1,gpumem:40G")
    user.run("berth release 1")
    assert "approval" in user.out("berth why 1")
    user.run("berth approve 1")
    assert user.finished(1)["state"] == "completed"


def test_a_job_keeps_its_node_through_the_remedy_that_starts_it(user):
    user.up(TWO_NODES)
    user.run("sbatch -w n1 -c 3 --wrap 'sleep 600'")
    user.started(1)
    user.run("sbatch -w n1 --gpus=2 -c 2 --wrap 'echo $SLURM_JOB_NODELIST'")

    commands = [remedy["command"] for remedy in user.json("berth why --json 2")["remedies"]]
    assert commands == ["berth change 2 --cpus 1"]
    user.run(commands[0])
    user.finished(2)
    assert user.read("slurm-2.out") == "n1\n"


def test_other_users_neither_see_nor_can_guess_an_unnamed_bsubs_command_line(host):
    shared = host.up("")
    shared.alice.run("bsub -H ./train --token hunter2")
    shared.alice.run("bsub -H", stdin="TOKEN=hunter2 ./train\n")
    shared.alice.run("srun './train --token hunter2'", code=None)
    assert "--token hunter2" in shared.alice.out("bjobs -w")

    for command in [
        "bjobs -w -u all",
        "bjobs -l 1 2",
        "bhist -l -u all",
        "squeue -o %j",
        "scontrol show job",
        "sacct -a -P -o jobname",
        "qstat -f",
        "berth queue --json",
        "berth show --json 1",
        "berth why 2",
    ]:
        shown = shared.bob.run(command, code=None)
        assert shown.stdout and "hunter2" not in shown.stdout + shown.stderr, command

    for command in ["bjobs -u all -J '{}*'", "bkill -u alice -J '{}*' 0"]:
        right = shared.bob.run(command.format("./train --token h"), code=None)
        wrong = shared.bob.run(command.format("./train --token x"), code=None)
        assert (right.returncode, right.stdout) == (wrong.returncode, wrong.stdout), command
