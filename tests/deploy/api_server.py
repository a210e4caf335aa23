"""A real kube-apiserver and its etcd, on loopback. With no controller or node, no pod starts."""

import json
import secrets
import subprocess
from contextlib import contextmanager

from tests.deploy.tools import run, tool
from tests.needs import program
from tests.servers import free_port, running


class ApiServer:
    def __init__(self, kubeconfig, processes):
        self.kubeconfig = kubeconfig
        self.processes = processes

    def kubectl(self, *arguments, objects=()):
        return subprocess.run(
            [tool("kubectl"), f"--kubeconfig={self.kubeconfig}", *arguments],
            input="\n".join(map(json.dumps, objects)),
            env={"HOME": str(self.kubeconfig.parent)},
            capture_output=True,
            text=True,
        )

    def create(self, namespace, *objects):
        """An unknown field, or so much as a warning, is a failure."""
        flags = ["--validate=strict", "--warnings-as-errors", f"--namespace={namespace}"]
        return self.kubectl("create", *flags, "--filename=-", objects=objects)

    def restricted_namespace(self):
        name = f"test-{secrets.token_hex(4)}"
        levels = {
            f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")
        }
        done = self.create(
            name,
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": levels}},
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}},
        )
        assert done.returncode == 0, done.stderr
        return name


@contextmanager
def api_server(folder):
    clients, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, key = free_port(), secrets.token_hex(16), folder / "accounts.key"
    url = f"https://127.0.0.1:{port}"
    run(program("openssl"), "genrsa", "-out", key, "2048")
    (folder / "tokens.csv").write_text(f"{token},admin,admin,system:masters\n")
    cluster = {"server": url, "certificate-authority": str(folder / "apiserver.crt")}
    config = {
        "clusters": [{"name": "test", "cluster": cluster}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(json.dumps(config))
    etcd = [
        tool("etcd"),
        f"--data-dir={folder}/etcd",
        f"--listen-client-urls={clients}",
        f"--advertise-client-urls={clients}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    server = [
        tool("kube-apiserver"),
        f"--etcd-servers={clients}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        "--endpoint-reconciler-type=none",  # which is what lets it advertise loopback
        f"--secure-port={port}",
        f"--cert-dir={folder}",
        f"--token-auth-file={folder}/tokens.csv",
        "--authorization-mode=RBAC",
        f"--service-account-issuer={url}",
        f"--service-account-key-file={key}",
        f"--service-account-signing-key-file={key}",
        "--service-cluster-ip-range=10.96.0.0/16",  # numbers for Services; nothing routes them
    ]
    with (
        running(etcd, f"{clients}/health", env={}) as store,
        running(server, f"{url}/readyz", 120, env={}) as api,
    ):
        yield ApiServer(folder / "kubeconfig", [store, api])
