"""Private PostgreSQL and MariaDB servers on loopback, each in a temporary folder."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from tests.needs import missing
from tests.servers import free_port, wait_until

PASSWORD = "tiger-Lily7"


class Server:
    """Its superuser is `admin`. It can be stopped, and started again on the same port."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_port()
        self._process = None

    def url(self, database, user="admin", password=PASSWORD):
        return f"{self.dialect}://{user}:{password}@127.0.0.1:{self.port}/{database}"

    def create(self, database, script=""):
        """Make a database, and return its URL."""
        self.run(None, f"CREATE DATABASE {database}")
        if script:
            self.run(database, script)
        return self.url(database)

    def start(self):
        log = self.folder / "log"
        with log.open("w") as output:
            self._process = subprocess.Popen(
                self._command(), stdout=output, stderr=subprocess.STDOUT, **self._as_owner()
            )

        def up():
            assert self._process.poll() is None, log.read_text()[-4000:]
            with suppress(self._refusal), closing(self.connect(None)):
                return True

        wait_until(up, 180)

    def stop(self):
        if self._process:
            self._process.send_signal(self._stop_signal)
            try:
                self._process.wait(20)
            except subprocess.TimeoutExpired:
                self._process.kill()
                self._process.wait()

    @contextmanager
    def frozen(self):
        """It still takes connections, and answers nothing."""
        first = self._process.pid
        os.kill(first, signal.SIGSTOP)
        children = subprocess.run(["pgrep", "-P", str(first)], capture_output=True).stdout.split()
        try:
            for child in children:
                os.kill(int(child), signal.SIGSTOP)
            yield
        finally:
            for process in *children, first:
                os.kill(int(process), signal.SIGCONT)

    def _initialise(self, *command):
        done = subprocess.run(command, capture_output=True, text=True, **self._as_owner())
        assert done.returncode == 0, done.stdout + done.stderr

    def _as_owner(self):
        owner = self.folder.stat()
        if owner.st_uid == os.geteuid():
            return {"cwd": self.folder}
        return {"cwd": self.folder, "user": owner.st_uid, "group": owner.st_gid, "extra_groups": []}


class Postgres(Server):
    dialect = "postgresql"
    _stop_signal = signal.SIGINT

    def __init__(self, folder):
        import psycopg

        super().__init__(folder)
        self._refusal = psycopg.OperationalError
        (folder / "password").write_text(PASSWORD)
        self._initialise(
            *[_program("initdb"), "--pgdata=data", "--username=admin", "--pwfile=password"],
            *["--auth=md5", "--encoding=UTF8", "--locale=C", "--no-sync"],
        )

    def connect(self, database):
        import psycopg

        return psycopg.connect(self.url(database or "postgres"), autocommit=True)

    def run(self, database, script):
        """Run statements as the superuser, and return the rows of the last."""
        with self.connect(database) as connection:
            cursor = connection.execute(script)
            while cursor.nextset():
                pass
            return cursor.fetchall() if cursor.description else []

    def busy(self):
        """The numbers of the sessions that are running a query of the sandbox's."""
        sql = """SELECT pid FROM pg_stat_activity
            WHERE application_name LIKE 'marsql%' AND state <> 'idle'"""
        return [number for (number,) in self.run(None, sql)]

    def disconnect(self, number):
        self.run(None, f"SELECT pg_terminate_backend({number})")

    def _command(self):
        settings = ["listen_addresses=127.0.0.1", "unix_socket_directories=", "fsync=off"]
        options = [f"--{setting}" for setting in [*settings, f"port={self.port}", "timezone=UTC"]]
        return [_program("postgres"), "-D", "data", *options]


class Mariadb(Server):
    dialect = "mysql"
    _stop_signal = signal.SIGTERM

    def __init__(self, folder):
        import pymysql

        super().__init__(folder)
        self._refusal = pymysql.OperationalError
        self._options = [
            *["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=8M"],
            *["--skip-name-resolve", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"],
        ]
        self._initialise(_program("mariadb-install-db"), *self._options, "--skip-test-db")
        (folder / "init.sql").write_text(
            f"GRANT ALL ON *.* TO admin IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;\n"
        )

    def connect(self, database):
        import pymysql

        return pymysql.connect(
            host="127.0.0.1",
            port=self.port,
            user="admin",
            password=PASSWORD,
            database=database,
            autocommit=True,
            ssl_disabled=True,
            client_flag=pymysql.constants.CLIENT.MULTI_STATEMENTS,
        )

    def run(self, database, script):
        """Run statements as the superuser, and return the rows of the last."""
        with self.connect(database) as connection, connection.cursor() as cursor:
            cursor.execute(script)
            while cursor.nextset():
                pass
            return list(cursor.fetchall())

    def busy(self):
        """The numbers of the sessions that are running a query of the sandbox's."""
        sql = "SELECT ID FROM information_schema.PROCESSLIST WHERE INFO LIKE '/* marsql%'"
        return [number for (number,) in self.run(None, sql)]

    def disconnect(self, number):
        self.run(None, f"KILL {number}")

    def _command(self):
        return [
            *[_program("mariadbd"), *self._options, "--bind-address=127.0.0.1"],
            *[f"--port={self.port}", f"--socket={self.folder}/socket"],
            *[f"--init-file={self.folder}/init.sql", "--character-set-server=utf8mb4"],
            *["--innodb-file-per-table=0", "--default-time-zone=+00:00"],
        ]


def postgres():
    """A context manager for a running PostgreSQL."""
    return _running(Postgres)


def mariadb():
    """A context manager for a running MariaDB."""
    return _running(Mariadb)


@contextmanager
def _running(kind):
    # Not under pytest's folder, which only its owner can enter.
    with tempfile.TemporaryDirectory(prefix=f"marsql-{kind.dialect}-") as folder:
        if os.geteuid() == 0:
            # Neither server runs as root.
            nobody = pwd.getpwnam("nobody")
            os.chown(folder, nobody.pw_uid, nobody.pw_gid)
        server = kind(Path(folder))
        try:
            server.start()
            yield server
        finally:
            server.stop()


def _program(name):
    """Debian keeps the servers' programs off a user's PATH."""
    versions = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *versions, "/usr/sbin"]))
    if found is None:
        missing(f"{name} is not installed; .ci/install-debian installs it")
    return found
