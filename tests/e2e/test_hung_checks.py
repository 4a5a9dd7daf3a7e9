"""The script checks, when a file system that they look at does not answer."""

import subprocess

from hung_mount import hung_mount


def test_checks_give_up_on_a_hung_mount_and_say_what_they_skipped(network, host):
    folder = network.folder / "hung"
    folder.mkdir()
    host.up()
    host.write(
        "named.sh",
        f"#!/bin/sh\npython3 -m torch.distributed.run --master_port 29500 x.py\n{folder}/train\n",
    )
    host.write("plain.sh", "#!/bin/sh\n\nuname\n")
    path = f"{host.alice.env['PATH']}".replace(":", f":{folder}:", 1)
    commands = [
        ("sbatch -H named.sh", {}),
        ("sbatch -H plain.sh", {"PATH": path}),
        ("berth check named.sh", {}),
    ]

    with hung_mount(host, folder):
        # The commands are named in full, so that nothing but the checks searches PATH.
        drop_ins = network.folder / "libexec/berth/drop-ins"
        running = []
        for command, env in commands:
            setting = " ".join(f"{name}={value}" for name, value in env.items())
            line = f"env {setting} {drop_ins}/{command}"
            running.append(host.alice.start(line, stdout=subprocess.PIPE, stderr=subprocess.STDOUT))
        # This also waits until no process has the output open.
        outputs = [command.communicate(timeout=60)[0].decode() for command in running]

    assert [command.returncode for command in running] == [0, 0, 0], outputs
    assert "named.sh:3: warning: a file system did not answer" in outputs[2]
    assert "[fixed-port]" in outputs[2]
    for job in (1, 2):
        skipped = host.alice.show(job)["findings"][-1]
        assert (skipped["rule"], skipped["line"]) == ("checks-skipped", 3)
