"""Shares of cards, MIG slices and countable resources, as berth's own commands show them."""

import pytest
from harness import wait_for
from web import Server, load

SITE = """\
kill_grace = "1s"

[licenses]
matlab = 2

[[nodes]]
names = "n1"
cpus = 64
memory = "64G"
gpus = { model = "a100", count = 2, memory = "80G" }
resources = { tmp = "100G" }
"""
SLICED = SITE.replace('"80G" }', '"80G", slices = ["3g.40gb", "2g.20gb"], sliced = 1 }')


@pytest.fixture
def lab(user):
    return user.up(SITE)


def line_with(text, part):
    return next(" ".join(line.split()) for line in text.splitlines() if part in line)


def test_shares_of_one_card_are_added_up(lab):
    for job in [lab.submit(lab.gate(), f"--gpu-share {share}") for share in ("30G", "0.5")]:
        lab.started(job)

    assert "70G shared out, 10G left: job 1, 2" in lab.out("berth nodes")
    assert "running 30G 1" in line_with(lab.out("berth queue"), "(30G of GPU 0)")
    assert "0.5 of 1 GPU" in line_with(lab.out("berth show 2"), "asks for")
    share = {"memory_mib": None, "fraction": 0.5, "is_limit": True}
    assert lab.show(2)["gpu_share"] == lab.show(2)["allocation"][0]["gpu_share"] == share
    cards = lab.json("berth nodes --json")["nodes"][0]["gpus"]
    assert [(card["state"], card["memory_shared_mib"]) for card in cards] == [
        ("allocated", 70 * 1024),
        ("free", 0),
    ]


def test_why_says_how_much_of_a_card_is_left(lab):
    lab.started(lab.submit(lab.gate(), "--gpus 1"))
    lab.started(lab.submit(lab.gate(), "--gpu-share 60G"))
    waiting = lab.submit("true", "--gpu-share 30G")

    why = lab.out(f"berth why {waiting}")
    assert "it needs 30G of a GPU, and no card of n1 that it may share has over 20G free" in why
    assert "60G of 1 GPU" in line_with(why, "job 2 of")
    assert lab.json(f"berth why --json {waiting}")["shortages"] == [
        {"resource": "gpu_memory", "nodes": ["n1"], "needed": 30 * 1024, "free": 20 * 1024}
    ]

    assert f"berth change {waiting} --gpu-share 20G" in why
    lab.run(f"berth change {waiting} --gpu-share 20G")
    assert lab.finished(waiting)["state"] == "completed"


def test_licences_and_scratch_are_counted_everywhere(lab):
    lab.started(lab.submit(lab.gate(), "--license matlab:2 --tmp 60G"))
    waiting = lab.submit("true", "--license matlab:1 --tmp 50G")

    why = lab.out(f"berth why {waiting}")
    assert "it needs 1 matlab licence, and the cluster has 0 free of 2" in why
    assert "it needs 50G of tmp, and n1 has 40G free" in why
    nodes = lab.out("berth nodes")
    assert line_with(nodes, "matlab") == "(licence) matlab 2 / 2"
    assert line_with(nodes, " tmp ") == "n1 tmp 60G / 100G"
    cluster = lab.json("berth nodes --json")
    assert cluster["licenses"] == {"matlab": {"total": 2, "used": 2}}
    assert cluster["nodes"][0]["resources"] == {"tmp": {"total": 102400, "used": 61440}}
    with Server(lab) as server:
        metrics = server.fetch("metrics")[1]
    assert 'berth_licenses_allocated{license="matlab"} 2\n' in metrics

    lab.open_gate()
    assert lab.finished(waiting)["licenses"] == {"matlab": 1}


def test_a_slice_is_listed_with_its_card_and_goes_to_whoever_names_it(user):
    user.up(SLICED)
    gpus = user.json("berth nodes --json")["nodes"][0]["gpus"]
    slices = {gpu["index"]: gpu for gpu in gpus if gpu["slice"]}
    assert len(slices) == 2 and len({gpu["slice"]["card"] for gpu in slices.values()}) == 1

    [named] = user.finished(user.submit("true", "--gpus 3g:1"))["allocation"][0]["gpus"]
    [plain] = user.finished(user.submit("true", "--gpus 1"))["allocation"][0]["gpus"]
    assert slices[named]["model"].endswith("3g.40gb")
    assert plain not in slices


def test_a_finished_job_is_told_that_a_share_would_have_done(lab):
    job = lab.submit(f"{load(50, 6000)}; {lab.gate()}", "--gpus 1")
    wait_for(lambda: lab.show(job)["gpu_busy_percent"] == 50)
    lab.open_gate()

    assert lab.finished(job)["efficiency"]["fitted"]["gpu_share_mib"] == 8 * 1024
    assert "--gpu-share 8G" in line_with(lab.out(f"berth show {job}"), "would fit")


@pytest.mark.parametrize(
    "header, cells",
    [
        ("gpus", "0.25"),
        ("gpus,gpu_milli", "1,250"),
        ("gpus,gpu_share", "1,20G"),
        ("AllocTRES", '"cpu=1,gres/mps=25"'),
    ],
)
def test_replay_runs_four_quarters_on_one_card(user, header, cells):
    user.write("trace", f"submit,duration,{header}\n" + f"0,100,{cells}\n" * 5)
    result = user.json("berth replay --json --policy site --nodes 1 --gpus-per-node 1 trace")
    assert (result["mean_wait_s"], result["utilisation"]) == (20, 0.625)
