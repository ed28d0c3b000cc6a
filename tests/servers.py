"""Real database servers for one test run, on private sockets."""

import contextlib
import getpass
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

from host import PROJECT, until

QUIET = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
MYSQL = PROJECT / "target/test-env/conda-mysql/bin"


def ask(command):
    """Runs a client once, as a second connection."""
    done = subprocess.run(command, shell=True, capture_output=True, text=True, cwd="/")
    return done.stdout.strip() if done.returncode == 0 else None


@contextlib.contextmanager
def running(command, is_up, stop=signal.SIGTERM, **options):
    server = subprocess.Popen(command, **QUIET, **options)
    try:
        until(lambda: ask(is_up), f"{command[0]} starts", seconds=80)
        yield
    finally:
        server.send_signal(stop)
        server.wait()


@contextlib.contextmanager
def postgres():
    """Yields psql's arguments."""
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    with tempfile.TemporaryDirectory(prefix="replhold-pg-") as folder:
        # PostgreSQL refuses to run as root.
        owner = {"user": "postgres" if os.geteuid() == 0 else None, "cwd": folder}
        if owner["user"]:
            shutil.chown(folder, owner["user"])
        create = [programs / "initdb", "-U", "postgres", "-A", "trust", "--no-sync", "data"]
        subprocess.run(create, check=True, **QUIET, **owner)
        rules = "local all postgres trust\nlocal all all scram-sha-256\n"
        Path(folder, "data/pg_hba.conf").write_text(rules)
        arguments = f"-h {folder} -U postgres"
        serve = [programs / "postgres", "-D", "data", "-F", "-k", folder, "-h", ""]
        # At SIGTERM it would wait for every client to leave.
        with running(serve, f"psql -X {arguments} -c 'select 1'", signal.SIGINT, **owner):
            yield arguments


@contextlib.contextmanager
def mariadb():
    """Yields the client's arguments."""
    with tempfile.TemporaryDirectory(prefix="replhold-maria-") as folder:
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"]
        # A server that starts deletes the temporary tables of any other in the same folder.
        common += [f"--tmpdir={folder}"]
        common += ["--user=root"] if os.geteuid() == 0 else []
        # Whoever runs the tests gets in without a password.
        create = ["mariadb-install-db", *common, f"--auth-root-socket-user={getpass.getuser()}"]
        subprocess.run([*create, "--skip-test-db"], check=True, stdout=subprocess.DEVNULL)
        serve = [shutil.which("mariadbd", path=f"{os.environ['PATH']}:/usr/sbin"), *common]
        serve += [f"--socket={folder}/socket", "--skip-networking"]
        arguments = f"--socket={folder}/socket"
        with running(serve, f"mariadb {arguments} -e 'select 1'"):
            yield arguments


@contextlib.contextmanager
def mysql():
    """Yields the arguments of MySQL's own client, which is in `MYSQL`."""
    with tempfile.TemporaryDirectory(prefix="replhold-mysql-") as folder:
        serve = [MYSQL / "mysqld", "--no-defaults", f"--datadir={folder}/data", "--skip-log-bin"]
        serve += [f"--tmpdir={folder}"]
        serve += ["--innodb-flush-method=nosync", "--innodb-redo-log-capacity=8M"]
        serve += ["--user=root"] if os.geteuid() == 0 else []
        subprocess.run([*serve, "--initialize-insecure"], check=True, **QUIET)
        serve += [f"--socket={folder}/socket", "--skip-networking", "--mysqlx=off"]
        arguments = f"--socket={folder}/socket -u root"
        with running(serve, f"{MYSQL}/mysql --no-defaults {arguments} -e 'select 1'"):
            yield arguments


@contextlib.contextmanager
def redis():
    """Yields redis-cli's arguments."""
    with tempfile.TemporaryDirectory(prefix="replhold-redis-") as folder:
        serve = ["redis-server", "--port", "0", "--unixsocket", f"{folder}/socket", "--save", ""]
        with running(serve, f"redis-cli -s {folder}/socket ping", cwd=folder):
            yield f"-s {folder}/socket"
