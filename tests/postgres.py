"""A PostgreSQL server of the tests' own, on loopback."""

import os
import shutil
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager
from pathlib import Path

import psutil
import psycopg

from tests.cli import until

PASSWORD = "hunter2secret"


def programs():
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
    return Path(found[-1]).parent if found[-1] else None


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Postgres:
    def __init__(self):
        self.folder, self.port = Path(tempfile.mkdtemp()), free_port()
        self.user = "postgres" if os.geteuid() == 0 else None  # the server refuses to run as root
        if self.user:
            shutil.chown(self.folder, self.user)
        self._run("initdb", "--auth=trust", "--username=crawler", "--encoding=UTF8", "--no-sync")
        self.control("start")

    def _run(self, program, *words):
        command = [programs() / program, "-D", self.folder / "data", *words]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def control(self, verb):
        options = f"-p {self.port} -c listen_addresses=127.0.0.1 -c unix_socket_directories='' -c fsync=off"
        self._run("pg_ctl", "-w", "-m", "fast", "-l", self.folder / "log", "-o", options, verb)

    def url(self, name):
        return f"postgresql://crawler:{PASSWORD}@127.0.0.1:{self.port}/{name}"

    def new_database(self):
        name = f"crawl_{uuid.uuid4().hex}"
        self._execute(f"create database {name}")
        return self.url(name)

    def drop_database(self, url):
        self._execute(f"drop database {url.rpartition('/')[2]} with (force)")

    def _execute(self, sql):
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(sql)

    def close(self):
        self.control("stop")
        shutil.rmtree(self.folder)


@contextmanager
def pooler(server, program):
    """PgBouncer before a server, with one session for all its clients. Gives its port."""
    port, users, configuration = free_port(), server.folder / "users.txt", server.folder / "pgbouncer.ini"
    users.write_text(f'"crawler" "{PASSWORD}"\n')
    configuration.write_text(
        f"[databases]\n* = host=127.0.0.1 port={server.port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\n"
        f"listen_port = {port}\nunix_socket_dir =\nauth_type = trust\nauth_file = {users}\n"
        "pool_mode = transaction\ndefault_pool_size = 1\n"
    )
    with subprocess.Popen([program, "-q", configuration], user=server.user, cwd=server.folder) as process:
        try:
            until(psutil.Process(process.pid).net_connections)
            yield port
        finally:
            process.kill()
