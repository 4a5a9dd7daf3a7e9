"""The dashboard as a site serves it: from a login node, behind nginx, with TLS and a prefix."""

import contextlib
import socket
import socketserver
import threading

import pytest
from browser import Page, in_both_browsers
from harness import ROOT, wait_for
from web import Server

NGINX = ROOT / ".cache/nginx/bin/nginx"
NGINX_SETTINGS = """
daemon off;
user root root;
master_process off;
pid {folder}/nginx.pid;
error_log {folder}/nginx.log;
events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}/body;
    proxy_temp_path {folder}/proxy;
    fastcgi_temp_path {folder}/fastcgi;
    scgi_temp_path {folder}/scgi;
    uwsgi_temp_path {folder}/uwsgi;
    server {{
        listen unix:{folder}/nginx.sock ssl;
        ssl_certificate {folder}/cert.pem;
        ssl_certificate_key {folder}/key.pem;
        {location}
    }}
}}
"""


def documented_location(upstream):
    manual = (ROOT / "docs/administrators/dashboard.md").read_text()
    location = manual.partition("```nginx\n")[2].partition("```")[0]
    assert "http://127.0.0.1:7466/" in location
    return location.replace("http://127.0.0.1:7466/", upstream)


def copy_bytes(source, target):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


@contextlib.contextmanager
def port_for(path):
    """A port on this machine's loopback that leads to a socket of a host's own network."""

    class Relay(socketserver.BaseRequestHandler):
        def handle(self):
            with socket.socket(socket.AF_UNIX) as inner:
                inner.connect(str(path))
                threading.Thread(target=copy_bytes, args=(inner, self.request), daemon=True).start()
                copy_bytes(self.request, inner)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Relay) as relay:
        relay.daemon_threads = True
        threading.Thread(target=relay.serve_forever, daemon=True).start()
        yield relay.server_address[1]
        relay.shutdown()


@contextlib.contextmanager
def proxy_on(host, upstream):
    if not NGINX.exists():
        pytest.skip("nginx is not installed: scripts/setup browser")
    folder = host.folder
    host.run(
        f"openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=login "
        f"-keyout {folder}/key.pem -out {folder}/cert.pem"
    )
    settings = NGINX_SETTINGS.format(folder=folder, location=documented_location(upstream))
    (folder / "nginx.conf").write_text(settings)
    with host.start(f"{NGINX} -e stderr -c {folder}/nginx.conf") as nginx:
        try:
            wait_for((folder / "nginx.sock").exists, "nginx")
            with port_for(folder / "nginx.sock") as port:
                yield f"https://127.0.0.1:{port}/berth/"
        finally:
            nginx.terminate()


@in_both_browsers
def test_two_users_share_a_tab(network, browser):
    head, node = network.cluster(nodes=1)
    login = network.add("login")
    login.join(head, "--login")
    alice, bob = login.alice, login.bob

    with (
        Server(login, "--no-link") as server,
        proxy_on(login, server.address) as address,
        Page.signed_in(browser, address, alice.out("berth token").strip()) as page,
    ):
        job = alice.submit(f"echo private words; {alice.gate()}", "--gpus 1 --name hers")
        page.sees("1 of 2 free").click("a.gpu.own").sees("private words", "job-log")
        page.open("check").click("textarea").press("her script")

        # Her token lapses, so the tab is not cleared by her signing out.
        alice.run("berth token --revoke all")
        page.sees("Sign in").click("[name=token]").press(bob.out("berth token"))
        page.sees("bob", "#user").sees("Paste a Slurm")
        assert page.value("document.querySelector('textarea').value") == ""
        page.open(f"job/{job}").sees("hers", "h1").sees("alice", "job-log")
        assert not page.has("private words") and not page.texts("[data-ask]")

        node.run("berth down")
        page.open("node/gpu1").sees("offline", "h1 + .pill")
        alice.open_gate()


def test_a_job_that_the_kernel_kills_shows_what_it_used_and_where(host, browser):
    if not host.up().node("gpu1")["confines"]["memory"]:
        pytest.skip(host.out("berth nodes").splitlines()[-1])
    job = host.alice.submit("head -c 2G /dev/zero | tail", "--mem 300M")
    assert host.finished(job)["state"] == "out_of_memory"

    with (
        Server(host, "--no-link") as server,
        proxy_on(host, server.address) as address,
        Page.signed_in(browser, address, host.alice.out("berth token").strip()) as page,
    ):
        page.open(f"job/{job}").sees("out of memory", "h1 + .pill").sees("gpu1", "dd a")
        used = next(
            line
            for line in host.alice.out(f"berth show {job}").splitlines()
            if line.startswith("used")
        )
        page.sees(used.removeprefix("used").strip(), "dd").sees("Memory, of 300M")
        label = page.value("document.querySelector('[aria-label^=Memory]').ariaLabel")
        assert int(label.rpartition(" ")[2].removesuffix("M")) >= 270
