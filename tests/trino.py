"""A private Trino server on loopback. Its catalogue `memory` stands for the other servers' data."""

import base64
import hashlib
import hmac
import json
import os
import re
import signal
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import httpx

from tests.databases import PASSWORD, Server
from tests.needs import missing
from tests.servers import free_port

HOME = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "marsql-tools/trino"
PLUGINS = ("memory", "password-authenticators", "postgresql", "tpch")
SIGNING_KEY = b"a key for this test server's tokens, of more than 256 bits"
JAVA = [
    *["-Xmx1500m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-Xshare:auto"],
    *["-Djdk.attach.allowAttachSelf=true", "-Dfile.encoding=UTF-8", "-Duser.timezone=UTC"],
]
# What the other engines' scripts say, as near as the connector `memory` comes to it.
RESPELLED = {
    r"(?i) PRIMARY KEY\b(?! \()": "",
    r"(?i)CREATE (INDEX|SEQUENCE) [^;]*": "",
    r"(?s)WITH RECURSIVE.*?(\d+)\)\s+SELECT i FROM r": r"SELECT * FROM UNNEST(sequence(1, \1))",
    r"(?i) text\b": " varchar",
    r"repeat\('x', (\d+)\)": r"rpad('', \1, 'x')",
    r"'(\d{4}-\d\d-\d\d)'": r"DATE '\1'",
    r"'(\{\".*?\}|null)'": r"JSON '\1'",
}


class Trino(Server):
    dialect = "trino"
    _stop_signal = signal.SIGKILL

    def __init__(self, folder, postgres=None):
        import trino

        if not (HOME / "bin/java").exists():
            missing("Trino is not installed; .ci/install-trino installs it")
        super().__init__(folder)
        self._refusal = (trino.exceptions.Error, trino.exceptions.HttpError, OSError)
        self.secure_port, self.certificate = free_port(), folder / "server.pem"
        self._configure(postgres)

    def url(self, database, catalogue="memory"):
        return f"trino://admin@127.0.0.1:{self.port}/{catalogue}/{database}"

    def create(self, database, script=""):
        self.run(None, f"CREATE SCHEMA {database}")
        self.run(database, script)
        return self.url(database)

    def connect(self, database, catalogue="memory"):
        import trino

        connection = trino.dbapi.connect(
            "127.0.0.1", self.port, "admin", catalog=catalogue, schema=database, max_attempts=1
        )
        if database is None:  # it takes connections before it can run anything
            connection.cursor().execute("SELECT count(*) FROM tpch.tiny.region").fetchall()
        return connection

    def run(self, database, script):
        for written, meant in RESPELLED.items():
            script = re.sub(written, meant, script)
        rows = []
        with closing(self.connect(database or "default")) as connection:
            for statement in _merged(filter(None, map(str.strip, script.split(";")))):
                rows = connection.cursor().execute(statement).fetchall()
        return rows

    def queries(self):
        """Those of the sandbox's that the server still remembers."""
        reply = httpx.get(
            f"http://127.0.0.1:{self.port}/v1/query", headers={"X-Trino-User": "admin"}
        )
        return [
            each for each in reply.json() if each["session"].get("source", "").startswith("marsql")
        ]

    def busy(self):
        return [
            each["queryId"]
            for each in self.queries()
            if each["state"] not in ("FINISHED", "FAILED")
        ]

    def token(self, user):
        def encoded(data):
            return base64.urlsafe_b64encode(data).rstrip(b"=")

        signed = b".".join(
            encoded(json.dumps(part).encode()) for part in ({"alg": "HS256"}, {"sub": user})
        )
        return (signed + b"." + encoded(hmac.digest(SIGNING_KEY, signed, "sha256"))).decode()

    def _configure(self, postgres):
        (plugins := self.folder / "plugin").mkdir()
        for name in PLUGINS:
            (plugins / name).symlink_to(HOME / "opt/trino-server/plugin" / name)
        (self.folder / "etc/catalog").mkdir(parents=True)
        key = ["-newkey", "rsa:2048", "-nodes", "-keyout", "key.pem", "-out", self.certificate]
        subject = ["-subj", "/CN=trino", "-addext", "subjectAltName=IP:127.0.0.1"]
        self._initialise("openssl", "req", "-x509", *key, *subject)
        salt, rounds = b"salt", 1000
        hashed = hashlib.pbkdf2_hmac("sha1", PASSWORD.encode(), salt, rounds)
        config = {
            "node.environment": "test",
            "node.bind-ip": "127.0.0.1",
            "node.internal-address": "127.0.0.1",
            "discovery.uri": f"http://127.0.0.1:{self.port}",
            "http-server.http.port": self.port,
            "http-server.log.enabled": "false",
            "http-server.https.enabled": "true",
            "http-server.https.port": self.secure_port,
            "http-server.https.keystore.path": "both.pem",
            "http-server.authentication.type": "PASSWORD,JWT",
            "http-server.authentication.jwt.key-file": "signing.key",
            "http-server.authentication.allow-insecure-over-http": "true",
            "internal-communication.shared-secret": "only this server",
            "task.concurrency": 1,
            "task.max-worker-threads": 4,
            "query.min-expire-age": "30s",
        }
        catalogues = {
            "memory": {"connector.name": "memory", "memory.splits-per-node": 1},
            "tpch": {
                "connector.name": "tpch",
                "tpch.splits-per-node": 1,
                "tpch.column-naming": "STANDARD",
            },
        }
        if postgres:
            catalogues["pg"] = {
                "connector.name": "postgresql",
                "connection-url": f"jdbc:postgresql://127.0.0.1:{postgres.port}/postgres",
                "connection-user": "admin",
                "connection-password": PASSWORD,
            }
        properties = {
            "config": config,
            "password-authenticator": {
                "password-authenticator.name": "file",
                "file.password-file": "users",
            },
            **{f"catalog/{name}": settings for name, settings in catalogues.items()},
        }
        for name, settings in properties.items():
            lines = "".join(f"{key}={value}\n" for key, value in settings.items())
            (self.folder / f"etc/{name}.properties").write_text(lines)
        (self.folder / "users").write_text(f"admin:{rounds}:{salt.hex()}:{hashed.hex()}\n")
        (self.folder / "signing.key").write_bytes(base64.b64encode(SIGNING_KEY))
        both = (self.folder / "key.pem").read_text() + self.certificate.read_text()
        (self.folder / "both.pem").write_text(both)

    def _command(self):
        library = ["-cp", f"{HOME}/opt/trino-server/lib/*", "-Dconfig=etc/config.properties"]
        return [HOME / "bin/java", *JAVA, *library, "io.trino.server.TrinoServer"]


def _merged(statements):
    """A table's inserts as one, since each takes a moment."""
    merged = {}
    for statement in statements:
        head, values, rows = statement.partition(" VALUES ")
        if values and head.startswith("INSERT"):
            merged[head] = f"{merged[head]}, {rows}" if head in merged else statement
        else:
            merged[len(merged)] = statement
    return merged.values()


@contextmanager
def trino_server(postgres=None):
    """With a running PostgreSQL, its database `postgres` is the catalogue `pg`."""
    with tempfile.TemporaryDirectory(prefix="marsql-trino-") as folder:
        server = Trino(Path(folder), postgres)
        try:
            server.start()
            yield server
        finally:
            server.stop()
