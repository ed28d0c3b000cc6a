"""`ssh HOST replhold serve`, against a real sshd that the test starts on loopback."""

import getpass
import os
import shlex
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from host import BINARY, is_alive, until

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")


class Remote:
    """Gives each connection to an sshd of its own, as inetd does, so the test can cut it."""

    def __init__(self, place):
        assert SSHD, "sshd is missing: run scripts/setup"
        self.place, self.keys = place, place.root / "ssh"
        self.keys.mkdir()
        for name in ["host", "user"]:
            keygen = ["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.keys / name]
            subprocess.run(keygen, check=True)
        (self.keys / "known").write_text(f"remote {(self.keys / 'host.pub').read_text()}")
        (self.keys / "sshd_config").write_text(
            f"HostKey {self.keys}/host\n"
            f"AuthorizedKeysFile {self.keys}/user.pub\n"
            f"SetEnv HOME={place.home} REPLHOLD_HOME={place.state}\n"
            "AuthenticationMethods publickey\n"
            "DisableForwarding yes\n"
            "PermitUserRC no\n"
            "StrictModes no\n"
        )
        if os.geteuid() == 0:
            # The service manager makes this folder, and a root sshd will not run without it.
            os.makedirs("/run/sshd", mode=0o755, exist_ok=True)
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.listener.settimeout(60)
        self.connections = []

    def _accept(self):
        link, _ = self.listener.accept()
        command = [SSHD, "-i", "-f", self.keys / "sshd_config", "-E", self.keys / "log"]
        self.connections.append((link, subprocess.Popen(command, stdin=link, stdout=link)))

    def serve(self):
        options = {
            "BatchMode": "yes",
            "HostKeyAlias": "remote",
            "IdentitiesOnly": "yes",
            "IdentityAgent": "none",
            "IdentityFile": self.keys / "user",
            "Port": self.listener.getsockname()[1],
            "User": getpass.getuser(),
            "UserKnownHostsFile": self.keys / "known",
        }
        ssh = ["ssh", "-F", "none", "-T", *(f"-o{key}={value}" for key, value in options.items())]
        line = shlex.join([str(BINARY), "serve", "--workspace", str(self.place.work)])
        accepting = threading.Thread(target=self._accept, daemon=True)
        accepting.start()
        try:
            return self.place.connect([*ssh, "127.0.0.1", line], cwd=self.place.root)
        except (EOFError, BrokenPipeError):
            pytest.fail((self.keys / "log").read_text())
        finally:
            accepting.join()

    def cut(self):
        while self.connections:
            link, sshd = self.connections.pop()
            with link:
                try:
                    link.shutdown(socket.SHUT_RDWR)
                except OSError:
                    pass
            sshd.wait(60)


@pytest.fixture
def remote(place):
    remote = Remote(place)
    with remote.listener:
        yield remote
        remote.cut()


def server_pid(place):
    return int(place.meta()["caller"].partition(":")[2])


@pytest.mark.parametrize("ending", ["the link drops", "the host kills ssh"])
def test_sessions_outlive_the_connection(place, remote, ending):
    first = remote.serve()
    first.repl()
    first.send("import os; print(os.environ['SSH_CONNECTION'].split()[0])").expect("127.0.0.1")
    first.send("total = 40")
    first.cell("rows = [1, 2, 3]").expect(status="idle")
    if ending == "the link drops":
        remote.cut()
        assert first.process.wait(60) == 255
    else:
        first.kill()
    until(lambda: not is_alive(server_pid(place)), "the remote server's end")

    second = remote.serve()
    second.send("total + 2").expect("42")
    second.cell("sum(rows)").expect("6")


def test_output_of_a_call_that_the_drop_cut_short_comes_with_the_next_reply(place, remote):
    first = remote.serve()
    job = "echo before; touch began; until [ -e go ]; do sleep .02; done; echo after"
    first.begin("shell_exec", command=job, session_id="s")
    until((place.work / "began").exists, "the job's start")
    remote.cut()
    until(lambda: not is_alive(server_pid(place)), "the remote server's end")
    (place.work / "go").touch()
    remote.serve().read().expect("before\nafter", status="completed", exit_code=0)


def test_neither_server_nor_holder_opens_a_network_socket(place, host):
    host.repl()
    host.cell("1")
    holders = [place.meta(name)["holder_pid"] for name in ["s", "python"]]
    held = set()
    for pid in [host.process.pid, *holders]:
        for link in Path(f"/proc/{pid}/fd").iterdir():
            held.add(os.path.realpath(link).rpartition("/")[2])
    network = {
        f"socket:[{line.split()[9]}]"
        for kind in ["tcp", "tcp6", "udp", "udp6"]
        for table in Path("/proc/net").glob(kind)
        for line in table.read_text().splitlines()[1:]
    }
    assert any(name.startswith("socket:") for name in held) and not held & network
