"""--snapshot, berth script and berth rerun."""

import os

import pytest
from harness import SITE, wait_for

GIT = "git -c user.name=ana -c user.email=ana@example.org -c protocol.file.allow=always"
# The harness's own gate would name the project by its full path.
GATE = "while [ -d .. ] && [ ! -e ../gate ]; do sleep 0.02; done"
NASTY = "-a 'b\" $(touch PWNED) *\nc"


def make_project(user, files):
    """Moves the user into a git repository, in which `files` are committed."""
    user.outside = user.work
    user.work = user.work / "my project"
    for name, content in files.items():
        user.write(name, content)
    user.run(["sh", "-c", f"git init -q && git add -A && {GIT} commit -qm first"])
    return user.out("git rev-parse HEAD").strip()


def snapshots_of(user):
    return sorted((user.user_home / ".local/state/berth/snapshots").glob("2*"))


def leftovers(user):
    return [*user.outside.glob(".*berth-job*"), *user.work.glob(".*berth-job*")]


def run_held(user, job):
    user.run(f"berth release {job}")
    user.run(f"berth wait {job}")
    return user.out(f"berth logs {job}")


def test_a_job_runs_the_files_as_they_were_and_its_outputs_land_in_the_project(anyone):
    script = """
        #!/bin/bash
        #PBS -N frozen
        # berth: snapshot
        cd "$PBS_O_WORKDIR" || exit
        python3 train.py
        cat ./-a* data/set ../shelf/set later
        git rev-parse HEAD; git status --short model.py
        mkdir -p results/1; echo loss >results/1/curve; echo saved >checkpoints/last
        echo new >>tracked.csv; echo top >../shelf/note
        """
    commit = make_project(
        anyone,
        {
            "job.sh": script,
            "train.py": "import model, extra; print(model.NAME, extra.NAME)\n",
            "model.py": "NAME = 'committed'\n",
            "tracked.csv": "old\n",
            "checkpoints/.gitkeep": "",
            ".gitignore": "data/\n",
        },
    )
    for name, content in {
        "model.py": "NAME = 'v1'\n",
        "extra.py": "NAME = 'untracked'\n",
        NASTY: "nasty\n",
        "data/set": "before\n",
        "../shelf/set": "beside\n",
    }.items():
        anyone.write(name, content)

    job = int(anyone.out("berth submit --hold job.sh"))
    anyone.write("model.py", "NAME = 'v2'\n")
    anyone.run("python3 train.py")  # which leaves compiled code of the same size and second
    (anyone.work / "extra.py").unlink()
    anyone.write("job.sh", "exit 1\n")
    anyone.write("data/set", "after\n")
    anyone.write("later", "from an earlier job\n")

    assert run_held(anyone, job) == (
        f"v1 untracked\nnasty\nafter\nbeside\nfrom an earlier job\n{commit}\n M model.py\n"
    )
    written = ["results/1/curve", "checkpoints/last", "tracked.csv", "../shelf/note", "model.py"]
    assert [anyone.read(name) for name in written] == [
        *("loss\n", "saved\n", "old\nnew\n", "top\n", "NAME = 'v2'\n")
    ]
    assert not (anyone.work / "results").is_symlink()
    assert not (anyone.work / "extra.py").exists()
    assert not leftovers(anyone)
    assert not list(anyone.outside.rglob("PWNED"))

    recorded = anyone.show(job)["snapshot"]
    assert (recorded["commit"], recorded["differs_from_commit"]) == (commit, True)
    assert f"at commit {commit[:12]} with changes" in anyone.out(f"berth show {job}")
    assert "python3 train.py" in anyone.out(f"berth script {job}")


def test_steps_run_the_snapshot(anyone):
    make_project(anyone, {"code": "frozen\n", "job": "#!/bin/sh\n#SBATCH -n2\nsrun cat code\n"})
    job = int(anyone.out("berth submit --snapshot --hold job"))
    anyone.write("code", "edited\n")
    assert run_held(anyone, job) == "frozen\n" * 2


def test_a_rerun_has_the_old_snapshot_and_options_unless_told_otherwise(anyone):
    make_project(anyone, {"say.sh": 'echo one "$SEED" "$1"\n'})
    first = anyone.submit("true")
    options = f"--snapshot --name say --time 1h --env SEED=1 --after {first}"
    job = int(anyone.out(f"berth submit {options} -- sh say.sh 'a b'"))
    anyone.run(f"berth wait {job}")
    assert anyone.out(f"berth script {job}") == "#!/bin/sh\nexec sh say.sh 'a b'\n"
    assert anyone.show(job)["snapshot"]["differs_from_commit"] is False
    anyone.write("say.sh", 'echo two "$SEED"\n')
    anyone.work = anyone.outside

    again = int(anyone.out("berth rerun say --hold --cpus 2"))
    assert run_held(anyone, again) == "one 1 a b\n"
    shown = anyone.show(again)
    assert (shown["name"], shown["cpus"], shown["walltime_s"]) == ("say", 2, 3600)
    assert (
        run_held(anyone, int(anyone.out(f"berth rerun {job} --hold --snapshot -e SEED=2")))
        == "two 2\n"
    )


def test_new_files_show_while_the_job_runs_and_survive_its_cancelling(anyone):
    make_project(anyone, {"notes": "mine\n", "both": "old\n"})
    line = f"mkdir runs; echo 1 >runs/log; echo job >both; {GATE}"
    job = anyone.submit(line, "--snapshot")
    anyone.wait_for_text("runs/log")
    anyone.write("both", "edited meanwhile\n")

    anyone.run(f"berth cancel {job}")
    wait_for(lambda: not leftovers(anyone), "the working copy to go")
    assert not (anyone.work / "runs").is_symlink()
    assert [anyone.read(name) for name in ("runs/log", "both", f"both.job-{job}")] == [
        *("1\n", "edited meanwhile\n", "job\n")
    ]
    assert "both was also changed outside the job" in anyone.run(f"berth logs {job}").stderr


def test_rotated_checkpoints_keep_their_old_contents(lab):
    make_project(lab, {".gitignore": "*.pt\nckpt*\nlogs\narchive\nbest\n"})
    names = ["ckpt/model.pt", "last.pt", "prev.pt", "best.pt", "logs/1", "archive/0", "mine.pt"]
    names.append("best/b")
    for name in names:
        lab.write(name, f"old {name}")
    lab.write("../elsewhere", "the user's")
    os.utime(lab.outside / "elsewhere", (0, 0))
    line = f"""
        mv ckpt ckpt.old; mkdir ckpt; printf new >ckpt/model.pt
        mv last.pt prev.pt; printf new >last.pt; printf ' and more' >>best.pt
        mkdir new; printf new >new/a; rm -rf best; mv new best; ln -s "$PWD/best/a" archive/latest
        mv logs archive/; mkdir logs; printf new >logs/1
        printf job >notes; echo >archive/ready; {GATE}"""
    job = lab.submit(line, "--snapshot")
    lab.wait_for_text("archive/ready")
    (lab.outside / "elsewhere").replace(lab.work / "notes")
    (lab.work / "mine.pt").unlink()
    lab.write("../gate", "")
    lab.run(f"berth wait {job}")

    expected = {
        "ckpt.old/model.pt": "old ckpt/model.pt",
        "prev.pt": "old last.pt",
        "best.pt": "old best.pt and more",
        "archive/logs/1": "old logs/1",
        f"best.before-job-{job}/b": "old best/b",
        "archive/latest": "new",
        "notes": "the user's",
        f"notes.job-{job}": "job",
    } | dict.fromkeys(["ckpt/model.pt", "last.pt", "logs/1"], "new")
    assert {name: lab.read(name) for name in expected} == expected
    assert not (lab.work / "mine.pt").exists()
    assert not (lab.work / "best/b").exists()
    assert [path.name for path in lab.work.rglob("*") if path.is_symlink()] == ["latest"]


def test_a_later_run_sees_and_can_remove_what_an_earlier_one_wrote(lab):
    make_project(lab, {"count": "0\n"})
    line = """
        n=$(($(cat count) + 1)); echo $n >new; mv new count; echo $n >>history
        rm -rf step-*; mkdir step-$n; touch step-$n.pt; [ $n = 2 ]"""
    lab.run(["berth", "run", "--snapshot", "--retry", "1", "--", "sh", "-c", line])
    assert (lab.read("count"), lab.read("history")) == ("2\n", "1\n2\n")
    assert sorted(os.listdir(lab.work)) == [".git", "count", "history", "step-2", "step-2.pt"]


def test_a_job_that_starts_in_an_ignored_folder_still_runs_the_snapshot(lab):
    make_project(lab, {"code": "frozen\n", ".gitignore": "runs\n"})
    lab.write("runs/1/input", "data\n")
    lab.work = lab.work / "runs/1"
    job = lab.submit("cat ../../code input >output", "--snapshot --hold")
    lab.write("../../code", "edited\n")
    run_held(lab, job)
    assert lab.read("output") == "frozen\ndata\n"


def test_the_tasks_of_an_array_merge_their_outputs(lab):
    make_project(lab, {"code": ""})
    line = "mkdir -p out/deep; echo $BERTH_ARRAY_INDEX >out/deep/$BERTH_ARRAY_INDEX"
    lab.run(f"berth wait {lab.submit(line, '--snapshot --array 1-12')}")
    assert sorted(map(int, os.listdir(lab.work / "out/deep"))) == list(range(1, 13))
    assert not leftovers(lab)


def test_the_files_of_a_job_whose_supervisor_died_are_taken_up_by_its_next_run(lab):
    make_project(lab, {"code": ""})
    line = f"cat saved && exit; echo step 7 >saved; echo $PPID >pid; {GATE}"
    job = lab.submit(line, "--snapshot --requeue")
    os.kill(int(lab.wait_for_text("pid")), 9)
    lab.run(f"berth wait {job}")
    assert lab.out(f"berth logs {job}") == "step 7\n"
    assert not (lab.work / "saved").is_symlink()


def test_submodules_and_installed_packages_are_frozen_too(lab):
    make_project(lab, {"pyproject.toml": "", "src/mine/__init__.py": "print('frozen')\n"})
    lab.write("../library/tool", "frozen too\n")
    lab.run(["sh", "-c", f"cd ../library && git init -q && git add -A && {GIT} commit -qm first"])
    lab.run(f"{GIT} submodule add -q ../library vendor/library")
    # This is what `pip install -e .` leaves.
    packages = lab.out("python3 -m site --user-site").strip()
    lab.write(f"{packages}/mine.pth", f"{lab.work}/src\n")

    job = lab.submit("python3 -c 'import mine'; cat vendor/library/tool", "--snapshot --hold")
    lab.write("src/mine/__init__.py", "print('live')\n")
    lab.write("vendor/library/tool", "live\n")
    assert run_held(lab, job) == "frozen\nfrozen too\n"


def test_a_job_that_it_submits_starts_in_the_project(lab):
    make_project(lab, {"code": ""})
    line = "berth run --snapshot -- berth submit --hold -- sh -c 'pwd; echo \"$PYTHONPATH\"'"
    child = int(lab.out(line, env={"PYTHONPATH": str(lab.work)}))
    assert run_held(lab, child) == f"{lab.work}\n" * 2


def test_snapshots_share_storage_and_go_with_the_history(user):
    user.up('history = "2s"\n' + SITE)
    make_project(user, {"same": "x" * 1000, "changed": "1"})
    waiting = user.submit("true", "--snapshot --hold")
    user.write("changed", "2")
    gone = user.submit("true", "--snapshot")
    first, second = (next(s for s in snapshots_of(user) if (s / "files/changed").read_text() == n)
                     for n in "12")  # fmt: skip
    assert (first / "files/same").samefile(second / "files/same")

    wait_for(lambda: user.run(f"berth show {gone}", code=None).returncode == 1, "the job to go")
    user.submit("true", "--snapshot --hold")
    assert (first.exists(), second.exists()) == (True, False)
    assert run_held(user, waiting) == ""


def test_many_snapshots_that_must_stay_do_not_shield_a_later_one(lab):
    make_project(lab, {"code": ""})
    job = lab.submit("true", "--snapshot --hold")
    (first,) = snapshots_of(lab)
    cluster = (first / "jobs").read_text().split()[0]
    old = [first.with_name(f"20200101{number:06}-0") for number in range(150)]
    for folder in old:
        folder.mkdir()
        (folder / "jobs").write_text(f"{cluster} {999 if folder == old[-1] else job}\n")

    for _ in range(2):
        lab.submit("true", "--snapshot --hold")
    assert [folder for folder in old if not folder.exists()] == old[-1:]


def test_a_folder_that_is_no_repository_is_frozen_by_its_gitignore(lab):
    lab.outside = lab.work.parent
    for name in ("code", "data/set", "big"):
        lab.write(name, "old\n")
    lab.write(".gitignore", "data\n")
    lab.write(".berthignore", "big\n")
    job = lab.submit("cat code data/set big", "--snapshot --hold")
    for name in ("code", "data/set", "big"):
        lab.write(name, "new\n")
    assert run_held(lab, job) == "old\nnew\nnew\n"
    assert lab.show(job)["snapshot"]["commit"] is None


@pytest.mark.parametrize(
    ("prepare", "command", "message"),
    [
        (
            "truncate -s 3G weights.pt",
            "-- true",
            "limit is 200M; the largest parts are 'weights.pt",
        ),
        ("mkdir env; cd env; seq 20001 | xargs touch", "-- true", "with the most in 'env/'"),
        ('printf \'cd "%s"\\n\' "$PWD" >job.sh', "job.sh", "[outside-snapshot]"),
        ("mkdir out; echo 'tar czf out.tgz out/' >job.sh", "job.sh", "which tar would not follow"),
        ("true", "--container a.sif --container-mounts '{work}:/w' -- true", "gets '"),
        ("echo '\"$1\"' >job.sh", "job.sh '--config={work}/code'", "this path to"),
        ("true", "--queue short --time 9h -- true", "1h"),
    ],
)
def test_a_refused_job_leaves_no_snapshot(lab, prepare, command, message):
    make_project(lab, {"code": ""})
    lab.run(["sh", "-c", prepare])
    line = f"berth submit --snapshot {command.format(work=lab.work)}"
    assert message in lab.run(line, code=1, env={"BERTH_IGNORE": "missing-file"}).stderr
    assert not snapshots_of(lab)
    assert not lab.jobs()


def test_the_home_folder_is_not_frozen_and_a_lost_snapshot_runs_nothing(lab):
    make_project(lab, {"code": ""})
    job = lab.submit("touch ran", "--snapshot --hold")
    lab.run(["rm", "-r", *snapshots_of(lab)])
    lab.run(f"berth release {job}")
    assert "is not on this node" in lab.run(f"berth wait {job}", code=127).stderr
    assert not (lab.work / "ran").exists()
    assert "has been removed" in lab.run(f"berth rerun {job}", code=1).stderr

    lab.work = lab.user_home
    assert "whole home folder" in lab.run("berth submit --snapshot -- true", code=1).stderr
