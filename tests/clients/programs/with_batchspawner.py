"""A real JupyterHub starts a server through each of batchspawner's classes, and stops it again."""

import asyncio
import getpass
import json
import os
import secrets

import batchspawner
import batchspawner.api
from jupyterhub.app import JupyterHub
from jupyterhub.proxy import Proxy
from jupyterhub.utils import random_port
from tornado.httpclient import AsyncHTTPClient
from traitlets import Unicode
from traitlets.config import Config

USER = getpass.getuser()
TOKEN = secrets.token_hex(16)
HUB_PORT = random_port()
routes = {}
hosts = {}


class NoProxy(Proxy):
    """The test goes to each server directly."""

    should_start = False

    async def add_route(self, routespec, target, data):
        routes[routespec] = {"routespec": routespec, "target": target, "data": data}

    async def delete_route(self, routespec):
        routes.pop(routespec, None)

    async def get_all_routes(self):
        return dict(routes)


def on_loopback(base):
    class OnLoopback(base):
        ip = Unicode("127.0.0.1")
        req_homedir = Unicode(os.environ["HOME"])

        def state_gethost(self):
            hosts[self.name] = super().state_gethost()
            return "127.0.0.1"

    return OnLoopback


SPAWNERS = {
    "slurm": on_loopback(batchspawner.SlurmSpawner),
    "pbs": on_loopback(batchspawner.PBSSpawner),
    "lsf": on_loopback(batchspawner.LsfSpawner),
}


class ByServerName(batchspawner.BatchSpawnerBase):
    """A hub has one spawner class, and starting three hubs would be slow."""

    def __new__(cls, **options):
        return SPAWNERS.get(options["orm_spawner"].name, SPAWNERS["slurm"])(**options)


def configuration():
    c = Config()
    c.JupyterHub.update(
        hub_bind_url=f"http://127.0.0.1:{HUB_PORT}",
        proxy_class=NoProxy,
        spawner_class=ByServerName,
        authenticator_class="null",
        allow_named_servers=True,
        services=[{"name": "test", "api_token": TOKEN}],
        load_roles=[
            {"name": "test", "services": ["test"], "scopes": ["admin:servers", "access:servers"]}
        ],
        tornado_settings={"slow_spawn_timeout": 50},
    )
    c.Authenticator.allowed_users = {USER}
    c.Spawner.update(
        args=["--allow-root"],
        env_keep=["PATH", "HOME", "BERTH_HOME"],
        environment={f"JUPYTER_{kind}_DIR": os.getcwd() for kind in ("CONFIG", "DATA", "RUNTIME")},
    )
    c.BatchSpawnerBase.update(
        exec_prefix="",
        startup_poll_interval=0.1,
        req_queue="main",
        req_nprocs="2",
        req_runtime="00:10:00",
        req_prologue=f"PATH={os.environ['PATH']}",
    )
    c.PBSSpawner.req_memory = "1gb"
    return c


async def ask(url, method="GET"):
    response = await AsyncHTTPClient().fetch(
        url,
        method=method,
        body="" if method == "POST" else None,
        headers={"Authorization": f"token {TOKEN}"},
        request_timeout=55,
    )
    return response.body


async def use_server(name):
    server = f"http://127.0.0.1:{HUB_PORT}/hub/api/users/{USER}/servers/{name}"
    await ask(server, "POST")
    prefix = f"/user/{USER}/{name}/"
    status = json.loads(await ask(f"{routes[prefix]['target']}{prefix}api/status"))
    await ask(server, "DELETE")
    return f"{name} on {hosts[name]} with {status['kernels']} kernels"


async def main():
    hub = JupyterHub.instance(config=configuration())
    await hub.initialize([])
    await hub.start()
    print(", ".join(await asyncio.gather(*map(use_server, SPAWNERS))), flush=True)


asyncio.run(main())
