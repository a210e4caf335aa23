"""A compose file's services as processes, with other hosts, ports, paths and engines."""

import re
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from marsql.sample import QUESTION
from marsql_core.http.auth import Authenticator
from marsql_core.http.middleware import RequestMiddleware
from marsql_core.settings.sections import KeySettings
from tests.databases import postgres
from tests.deploy.tools import run
from tests.scripted import openai_app
from tests.servers import free_port, running, serving
from tests.stack import SERVICES

PORTUGAL = "SELECT count(*) FROM shops WHERE country = 'Portugal'"


class Host:
    """`programs(service)` gives the folder that stands for the `PATH` of its image."""

    def __init__(self, services, volumes, programs=lambda _: Path(sys.executable).parent):
        self.services = services
        self.ports = {
            name: free_port() for name in (*SERVICES, "training-sandbox", "engine", "store")
        }
        self._volumes = volumes
        self._programs = programs

    def url(self, name):
        return f"http://127.0.0.1:{self.ports[name]}"

    def secret(self, name):
        return (self._volumes / name / "value").read_text().strip()

    def ask(self, key, **choices):
        headers = {"Authorization": f"Bearer {key}"} if key else {}
        body = {"database": "bookshop", "question": QUESTION, **choices}
        url = f"{self.url('orchestrator')}/v1/ask"
        return httpx.post(url, json=body, headers=headers, timeout=60)

    def command(self, name):
        return [self._local(name, word) for word in self.services[name]["command"]]

    def options(self, name):
        service = self.services[name]
        variables = {
            variable: self._local(name, value)
            for variable, value in service.get("environment", {}).items()
        }
        return {
            "env": variables | {"PATH": str(self._programs(service))},
            "cwd": self._local(name, service.get("working_dir", "/")),
        }

    def initialise(self):
        run(*self.command("init"), **self.options("init"))

    @contextmanager
    def up(self, cast):
        """Every engine is `cast`, which wants the engines' key as they do."""
        self.initialise()
        engine = openai_app(cast)
        auth = Authenticator({"engine": KeySettings(secret=self.secret("engine-key"))})
        engine.add_middleware(RequestMiddleware, "engine", auth, 2**25, 2**16)
        with ExitStack() as stack:
            self._start_store(stack.enter_context(postgres()))
            stack.enter_context(serving(engine, self.ports["engine"]))
            for name in SERVICES:
                ready = f"{self.url(name)}/readyz"
                stack.enter_context(running(self.command(name), ready, **self.options(name)))
            yield self

    def mounted(self, name, text):
        """Only what a service mounts is given a path here, so a missing mount fails."""
        for mount in self.services[name]["volumes"]:
            folder = str(self._volumes / mount["source"])  # a bind's source is absolute
            text = re.sub(rf"(?<![^=]){mount['target']}(?![^/])", folder, text)
        return text

    def _start_store(self, server):
        """As PostgreSQL's image does, from the same variables."""
        variables = self.services["store"]["environment"]
        password = Path(self.mounted("store", variables["POSTGRES_PASSWORD_FILE"])).read_text()
        user = variables["POSTGRES_USER"]
        server.run(None, f"CREATE USER {user} PASSWORD '{password.strip()}'")
        server.run(None, f"CREATE DATABASE {user} OWNER {user}")
        self.ports["store"] = server.port

    def _local(self, name, text):
        text = self.mounted(name, text)
        text = re.sub(r"http://[\w-]+-engine[\w-]*:8000", self.url("engine"), text)
        text = re.sub(r"http://(\w+):8400", lambda found: self.url(found[1]), text)
        text = text.replace("@store:5432", f"@127.0.0.1:{self.ports['store']}")
        text = re.sub(r"^--port=\d+", f"--port={self.ports.get(name)}", text)
        return text.replace("host=0.0.0.0", "host=127.0.0.1")
