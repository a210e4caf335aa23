"""The chart's pods as processes. A folder stands for each volume, filled as by a kubelet."""

import re
import sys
import tempfile
from base64 import b64decode
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from marsql_core.http.auth import Authenticator
from marsql_core.http.middleware import RequestMiddleware
from marsql_core.settings.sections import KeySettings
from tests.databases import postgres
from tests.deploy.chart import SECRETS, container, pods, variables
from tests.deploy.tools import run
from tests.scripted import openai_app
from tests.servers import answers, free_port, running, serving, wait_until
from tests.stack import SERVICES


class Pods:
    def __init__(self, objects, folder):
        self.ports = {name: free_port() for name in (*SERVICES, "engine", "store")}
        self.processes = {}
        self._pods = pods(objects)
        self._folder = folder
        self.sync(objects)

    def url(self, name):
        return f"http://127.0.0.1:{self.ports[name]}"

    def post(self, route, key, **body):
        url, headers = self.url("orchestrator") + route, {"Authorization": f"Bearer {key}"}
        return httpx.post(url, json=body, headers=headers, timeout=60)

    def probe(self, name, kind):
        return self.url(name) + container(self._pods[name])[kind]["httpGet"]["path"]

    def command(self, name, container):
        words = container["command"] + container.get("args", [])
        return [self._local(name, container, word) for word in words]

    def options(self, name, container):
        given = variables(container).items()
        local = {variable: self._local(name, container, value) for variable, value in given}
        return {
            "env": local | {"PATH": str(Path(sys.executable).parent)},
            "cwd": self._local(name, container, container.get("workingDir", "/")),
        }

    def sync(self, objects):
        """Bring the volumes of the pods as they were started up to date with these objects."""
        for name, pod in self._pods.items():
            for volume in pod["spec"]["volumes"]:
                folder = self._folder / name / volume["name"]
                folder.mkdir(parents=True, exist_ok=True)
                if files := _files(volume, objects):
                    mounted = {f: self._mounted(name, container(pod), files[f]) for f in files}
                    _swap_in(folder, mounted)

    @contextmanager
    def up(self, cast, engine_key=SECRETS["engine-key"]):
        """Every engine is `cast`. As in a cluster, pods start before those that they call."""
        engine = openai_app(cast)
        auth = Authenticator({"engine": KeySettings(secret=engine_key)})
        engine.add_middleware(RequestMiddleware, "engine", auth, 2**25, 2**16)
        with ExitStack() as stack, ExitStack() as self.engine:
            if "MARSQL_STORE__URL" in variables(container(self._pods["orchestrator"])):
                store = stack.enter_context(postgres())
                store.run(None, f"CREATE USER marsql PASSWORD '{SECRETS['store-password']}'")
                store.run(None, "CREATE DATABASE marsql OWNER marsql")
                self.ports["store"] = store.port
            for name in sorted(SERVICES):
                self.processes[name] = stack.enter_context(self._running(name))
            self.engine.enter_context(serving(engine, self.ports["engine"]))
            wait_until(lambda: all(answers(self.probe(n, "readinessProbe")) for n in SERVICES), 60)
            yield self

    def _running(self, name):
        for first in self._pods[name]["spec"].get("initContainers", []):
            run(*self.command(name, first), **self.options(name, first))
        main = container(self._pods[name])
        started = self.probe(name, "startupProbe")
        return running(self.command(name, main), started, **self.options(name, main))

    def _mounted(self, name, container, text):
        """Only what a container mounts is given a path here, so a missing mount fails."""
        folders = {each["mountPath"]: each["name"] for each in container["volumeMounts"]}
        paths = rf"""(?<![^="])({"|".join(folders)})(?![^/])"""
        return re.sub(paths, lambda path: str(self._folder / name / folders[path[0]]), text)

    def _local(self, name, container, text):
        text = self._mounted(name, container, text)
        text = re.sub(r"http://[\w.-]+-engine:8000", self.url("engine"), text)
        text = re.sub(r"http://marsql-(\w+):8400", lambda found: self.url(found[1]), text)
        text = text.replace("@store:5432", f"@127.0.0.1:{self.ports['store']}")
        text = re.sub(r"^--port=\d+", f"--port={self.ports.get(name)}", text)
        return text.replace("host=0.0.0.0", "host=127.0.0.1")


def _files(source, objects):
    """What a volume, or one source of a projected volume, holds."""
    if projected := source.get("projected"):
        found = [_files(each, objects) for each in projected["sources"]]
        return {name: text for files in found for name, text in files.items()}
    if config := source.get("configMap"):
        return objects["ConfigMap"][config["name"]]["data"]
    if secret := source.get("secret"):
        data = objects["Secret"][secret.get("name") or secret["secretName"]]["data"] or {}
        items = secret.get("items") or [{"key": key, "path": key} for key in data]
        return {item["path"]: b64decode(data[item["key"]]).decode() for item in items}
    return {}


def _swap_in(folder, files):
    """A kubelet never edits a file. It writes a new folder, and moves one link to that."""
    version = Path(tempfile.mkdtemp(prefix="..", dir=folder))
    for name, text in files.items():
        (version / name).write_text(text)
    (folder / "..next").symlink_to(version.name)
    (folder / "..next").replace(folder / "..data")
    shown = {link.name for link in folder.glob("[!.]*")}
    for name in files.keys() - shown:
        (folder / name).symlink_to(f"..data/{name}")
    for name in shown - files.keys():
        (folder / name).unlink()
