"""Mail, through a stand-in for sendmail that keeps its arguments and the message."""

import email
import email.policy

import pytest
from harness import SITE, USER, wait_for

SENDMAIL = """\
#!/bin/sh
{{ echo "X-Caller: $(id -un) $*"; cat; }} > {0}/.$$ && mv {0}/.$$ {0}/$(date +%s%N).eml
"""


class Mailbox:
    def __init__(self, cluster):
        self.folder = cluster.work / "mail"
        self.folder.mkdir()
        self.program = cluster.work / cluster.write("sendmail", SENDMAIL.format(self.folder))
        self.program.chmod(0o755)

    def read(self, count):
        wait_for(lambda: len(list(self.folder.glob("*.eml"))) >= count, f"{count} mails")
        files = sorted(self.folder.glob("*.eml"))
        return [
            email.message_from_bytes(file.read_bytes(), policy=email.policy.default)
            for file in files
        ]

    def subjects(self, count):
        return sorted(mail["Subject"] for mail in self.read(count))


@pytest.fixture
def box(user):
    made = Mailbox(user)
    user.up(f'{SITE}\n[mail]\nsendmail = "{made.program}"\ndomain = "example.org"\n')
    return made


@pytest.mark.parametrize(
    "command",
    [
        "sbatch -J fit --mail-type=BEGIN,END --mail-user=a@example.net",
        "qsub -N fit -m abe -M a@example.net",
        "bsub -J fit -B -N -u a@example.net",
    ],
)
def test_mail_at_the_beginning_and_the_end(user, box, command):
    user.run(command, stdin="#!/bin/sh\nexit 3\n")
    assert box.subjects(2) == ["[lab] job 1 (fit) began", "[lab] job 1 (fit) exited with code 3"]
    for mail in box.read(2):
        assert (mail["To"], mail["X-Caller"]) == ("a@example.net", f"{USER} -oi -- a@example.net")
        assert "berth show 1" in mail.get_content()


def test_failure_mail_goes_to_the_owner_and_only_on_failure(user, box):
    user.run("sbatch --wait --mail-type=FAIL --wrap true")
    user.run("sbatch --wait --mail-type=FAIL --wrap false", code=1)
    (mail,) = box.read(1)
    assert (mail["To"], mail["Subject"]) == (
        f"{USER}@example.org",
        "[lab] job 2 (wrap) exited with code 1",
    )


def test_an_array_sends_one_mail_for_each_occasion_unless_it_asks_for_more(user, box):
    user.run(
        "sbatch --wait -J a -a 1-5 --mail-type=ALL --wrap '[ $SLURM_ARRAY_TASK_ID != 2 ]'", code=1
    )
    assert box.subjects(2) == [
        "[lab] job 1 (a) began",
        "[lab] job 1 (a) ended: 4 of 5 tasks succeeded",
    ]
    user.run("sbatch --wait -J b -a 1-9 --mail-type=END,ARRAY_TASKS --wrap true")
    assert len(box.subjects(11)) == 11


def test_a_requeue_sends_mail(user, box):
    user.run(["sbatch", "--mail-type=REQUEUE", "--wrap", user.gate()])
    user.started(1)
    user.run("scontrol requeue 1")
    assert box.subjects(1) == ["[lab] job 1 (wrap) was requeued"]


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("a\nBcc: x@example.net\n\n.", "a\\nBcc: x@example.net\\n\\n."),
        ("größe " * 8 + "模型", "größe " * 8 + "模型"),
        ("=?utf-8?q?x=0ABcc:_y?=", "=?utf-8?q?x=0ABcc:_y?="),
    ],
)
def test_a_name_stays_text_in_the_subject(user, box, name, shown):
    user.run(["sbatch", "-J", name, "--mail-type=BEGIN", "--wrap", "true"])
    (mail,) = box.read(1)
    assert (mail["Subject"], mail["Bcc"]) == (f"[lab] job 1 ({shown}) began", None)


@pytest.mark.parametrize(
    "address", ["-oQ/tmp", "|touch x", "/etc/passwd", "<your email>", "a@b\nBcc: c"]
)
def test_what_is_not_an_address_gets_no_mail_and_stops_no_job(user, box, address):
    user.run(["sbatch", "--wait", f"--mail-user={address}", "--mail-type=ALL", "--wrap", "true"])
    assert [finding["rule"] for finding in user.show(1)["findings"]] == ["no-mail"]
    user.run("sbatch --mail-type=END --wrap true")
    assert box.subjects(1) == ["[lab] job 2 (wrap) exited with code 0"]


def test_a_sendmail_that_hangs_holds_up_no_job_and_one_that_fails_is_logged(user, box):
    box.program.write_text(f"#!/bin/sh\n{user.gate()}\nexit 75\n")
    user.run("sbatch --wait -a 1-6 --mail-type=ALL,ARRAY_TASKS --wrap true")
    user.open_gate()
    log = user.home / "log/controller.log"
    wait_for(lambda: log.read_text().count("sendmail failed with code 75") == 12)


def test_a_cluster_that_sends_none_says_so(lab):
    lab.run("bsub -K -N true")
    assert "this cluster sends none" in lab.out("berth show 1")
