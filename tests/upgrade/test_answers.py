"""Every JSON key, route and metric of the release is still there.

Each build gets a cluster of its own and the same work. The lists are the release's real answers.
"""

import re
from dataclasses import dataclass

import pytest
from comparisons import assert_all_kept, typed_keys
from harness import BUILD
from installations import add_host, installed_cluster, manual_pages
from web import Server
from workload import Workload

TRACE = "submit,run,limit,nodes,user\n0,100,100,1,ann\n1,50,60,1,ben\n"
FAULTY_SCRIPT = "#SBATCH --gpus=1 --mem=1G --time=10 --array=1-2 --switches=1\npython3 gone.py\n"


@dataclass
class Answers:
    commands: dict  # each command line, and its JSON
    routes: dict  # each method and path, and its JSON
    description: dict  # openapi.json
    metrics: str


def ask_routes(web, workload, description):
    """Calls every route of the description, in its order."""
    answers = {}
    for path, methods in description["paths"].items():
        for method in methods:
            is_about_waiting = method == "post" or path.endswith("/why")
            job = (
                workload.pending["waiting"] if is_about_waiting else workload.finished["completed"]
            )
            body = FAULTY_SCRIPT if method == "post" else None
            answers[f"{method} {path}"] = web.api(path[1:].replace("{job}", str(job)), body=body)
    answers["a refusal"] = web.api("jobs/999", 404)
    return answers


def ask_commands_that_act(workload):
    lab = workload.lab
    held, sweep = workload.pending["held"], workload.pending["sweep"]
    script, trace = lab.write("job.sh", FAULTY_SCRIPT), lab.write("trace.csv", TRACE)
    answers = {
        "a refusal": lab.json("berth show --json 999", code=1),
        "berth check --json": lab.json(f"berth check --json {script}", code=None),
        "berth doctor --json": lab.json("berth doctor --json", code=None),
    }
    for command in [
        f"berth inspect --json {script}",
        "berth submit --json --hold --time 3d -- true",
        f"berth replay --json --nodes 1 {trace}",
        "berth envs --json --all",
        "berth quota --json",
        "berth env --json",
        "berth token --json",
        f"berth change --json {held} --time 20m",
        f"berth move --json {held} short",
        f"berth hold --json {sweep}",
        f"berth release --json {sweep}",
        f"berth cancel --json {sweep}",
        f"berth approve --json {workload.pending['unapproved']}",
        f"berth exempt --json {workload.running['wide']}",
        f"berth requeue --json {workload.finished['failed']}",
        "berth reserve --json later --maintenance --from +20h --for 1h",
        "berth unreserve --json later",
        "berth drain --json n2",
        "berth resume --json n2",
        "berth reload --json",
        "berth backup --json saved",
        "berth up --json",
        "berth down --json --cancel",
        "berth restore --json saved",
    ]:
        answers[command] = lab.json(command)
    lab.run("berth up")
    return answers


def collect_answers(build, folder, description=None):
    with installed_cluster(build, folder) as lab:
        workload = Workload(lab)
        commands = {question: lab.json(question) for question in workload.json_questions()}
        with Server(lab) as web:
            own_description = web.api("openapi.json")
            metrics = web.fetch("metrics", token="")[1]
            routes = ask_routes(web, workload, description or own_description)
        commands |= ask_commands_that_act(workload)
    return Answers(commands, routes, own_description, metrics)


@pytest.fixture(scope="module")
def old(release, tmp_path_factory):
    return collect_answers(release.installed, tmp_path_factory.mktemp("old"))


@pytest.fixture(scope="module")
def new(old, tmp_path_factory):
    return collect_answers(BUILD, tmp_path_factory.mktemp("new"), old.description)


def keys_by_question(answers):
    return {f"{question} {key}" for question, json in answers.items() for key in typed_keys(json)}


def test_every_json_key_is_there_with_its_type(old, new):
    assert_all_kept(keys_by_question(old.commands), keys_by_question(new.commands), at_least=2500)


HOST_COMMANDS = {"berth init", "berth invite", "berth join", "berth declare-dead", "berth remove"}


def test_every_command_with_json_was_asked(user, old):
    offered = {command for command, page in manual_pages(user).items() if "--json" in page}
    own = {command for command in offered if command.startswith("berth ")}
    asked = {question.partition(" --json")[0] for question in old.commands}
    assert_all_kept(own, asked | HOST_COMMANDS, at_least=35)


def test_the_commands_for_hosts_keep_their_json_keys(release, network):
    def ask(build, head_name, node_name):
        head, node = add_host(network, head_name, build), add_host(network, node_name, build)
        answers = {"berth init": head.json("berth init --json --login")}
        answers["berth invite"] = head.json("berth invite --json")
        answers["berth join"] = node.json(answers["berth invite"]["join"] + " --json")
        node.run("berth down")
        head.wait_for_state(node_name, "offline")
        for command in ("berth declare-dead", "berth remove"):
            answers[command] = head.json(f"{command} --json {node_name}")
        assert set(answers) == HOST_COMMANDS
        return keys_by_question(answers)

    assert_all_kept(
        ask(release.installed, "head", "gpu1"), ask(BUILD, "login", "gpu2"), at_least=20
    )


def test_every_route_answers_with_its_keys(old, new):
    assert len(old.routes) >= 15
    old_keys, new_keys = (
        keys_by_question({route: json for route, json in answers.items() if "openapi" not in route})
        for answers in (old.routes, new.routes)
    )
    assert_all_kept(old_keys, new_keys, at_least=500)


def test_every_route_and_parameter_is_still_described(old, new):
    def described(description):
        found = set()
        for path, methods in description["paths"].items():
            for method, operation in methods.items():
                route = f"{method} {description['servers'][0]['url']}{path}"
                names = [one["name"] for one in operation.get("parameters", []) if "name" in one]
                found |= {route, *(f"{route}?{name}" for name in names)}
        for name, schema in description["components"]["schemas"].items():
            found |= {f"{name}.{key}" for key in schema.get("properties", {})}
        return found

    assert_all_kept(described(old.description), described(new.description), at_least=100)


def test_every_metric_has_its_type_labels_and_value(old, new):
    def lines(text):
        kept = [line for line in text.splitlines() if not line.startswith("# HELP")]
        return [re.sub(r"(longest_wait_seconds{.*}) .*", r"\1", line) for line in kept]

    assert_all_kept(lines(old.metrics), lines(new.metrics), at_least=35)
