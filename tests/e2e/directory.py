"""Gives a host a directory of users, as LDAP would, that can be slow, fail or forget someone."""

from harness import wait_for

CAROL, DAVE = 61010, 61011
PASSWD = "carol:*:61010:61010::/tmp:/bin/sh\ndave:*:61011:61011::/tmp:/bin/sh\n"
# Like many directories, it has its users in far more groups than the cluster cares about.
GROUP = "carol:*:61010:\ndave:*:61011:\nstudents:*:63000:carol,dave\n" + "".join(
    f"list{number}:*:{64000 + number}:carol\n" for number in range(30)
)


class Directory:
    """Only the host's daemons use it, so that commands are as quick as the daemons let them be."""

    def __init__(self, host):
        self.folder = host.folder / "var-lib/directory"
        self.folder.mkdir()
        self.write("passwd", PASSWD)
        self.write("group", GROUP)
        self.write(
            "nsswitch.conf", "passwd: files directory\ngroup: files directory\nhosts: files\n"
        )
        host.run(f"mount --bind {self.folder}/nsswitch.conf /etc/nsswitch.conf")
        self.carol, self.dave = (self.user_on(host, uid) for uid in (CAROL, DAVE))

    @staticmethod
    def user_on(host, uid):
        user = host.acting_as("work", uid)
        user.launcher = [*host.entry, "env", "-u", "LD_LIBRARY_PATH", *user.launcher[-4:-1]]
        user.launcher.append("--clear-groups")
        return user

    def write(self, name, text):
        (self.folder / "new").write_text(text)
        (self.folder / "new").replace(self.folder / name)

    def become(self, mode):
        self.write("mode", mode)

    def asked(self):
        path = self.folder / "asked"
        return path.read_text().splitlines() if path.exists() else []

    def await_question(self, question):
        before = self.asked().count(question)
        wait_for(lambda: self.asked().count(question) > before, question)
