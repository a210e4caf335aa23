"""The chart, put to a real kube-apiserver."""

import json
import re

import psutil
import pytest

from tests.deploy.api_server import api_server
from tests.deploy.chart import CHART, VARIANTS, container, helm, pods, render, settings

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with api_server(tmp_path_factory.mktemp("api-server")) as server:
        yield server


@pytest.fixture
def namespace(server):
    return server.restricted_namespace()


def with_pods(objects):
    """Security is enforced on pods, so this adds those that the controllers would make."""
    made = []
    for name, pod in pods(objects).items():
        claims = objects.get("StatefulSet", {}).get(f"marsql-{name}", {"spec": {}})["spec"]
        volumes = pod["spec"]["volumes"] + [
            {"name": claim["metadata"]["name"], "persistentVolumeClaim": {"claimName": name}}
            for claim in claims.get("volumeClaimTemplates", [])
        ]
        metadata, spec = pod["metadata"] | {"name": name}, pod["spec"] | {"volumes": volumes}
        made.append({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
    return [each for named in objects.values() for each in named.values()] + made


def test_the_server_and_its_etcd_listen_on_loopback_only(server):
    for process in server.processes:
        sockets = psutil.Process(process.pid).net_connections()
        assert {each.laddr.ip for each in sockets if each.status == "LISTEN"} == {"127.0.0.1"}


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_object_and_pod_is_accepted_in_a_restricted_namespace(server, namespace, variant):
    objects = with_pods(render(VARIANTS[variant]))
    done = server.create(namespace, *objects)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count(" created\n") == len(objects)


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ({"readinesProbe": {}}, "unknown field"),
        ({"securityContext": {}}, 'forbidden: violates PodSecurity "restricted'),
        ({"volumeMounts": [{"name": "lost", "mountPath": "/lost"}]}, 'Not found: "lost"'),
    ],
)
def test_a_faulty_pod_is_refused(server, namespace, change, refusal):
    objects = render()
    container(pods(objects)["sandbox"]).update(change)
    done = server.create(namespace, *with_pods(objects))
    assert done.returncode != 0
    assert refusal in done.stderr


def test_a_release_is_installed_upgraded_and_removed_and_its_store_stays(server, namespace):
    def upgrade(*values):
        flags = ["--install", f"--namespace={namespace}"]
        done = helm("upgrade", "marsql", CHART, *flags, values=values, kubeconfig=server.kubeconfig)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def get(*what):
        return json.loads(server.kubectl("get", *what, "-o=json", "-n", namespace).stdout)

    notes = upgrade()
    assert get(re.search(r"port-forward (\S+)", notes)[1])["spec"]["ports"][0]["port"] == 8400
    assert "api-key" in get("secret", re.search(r"get secret (\S+)", notes)[1])["data"]
    key = '[keys.sales]\nsecret_file = "/etc/marsql/sales"'
    upgrade(settings("orchestrator", key, sales="the-sales-key"))
    assert get("secret", "marsql-orchestrator-config")["data"].keys() == {"sales"}
    upgrade()
    assert "data" not in get("secret", "marsql-orchestrator-config")
    assert get("deployment", "marsql-orchestrator")["spec"]["strategy"]["type"] == "Recreate"

    upgrade(VARIANTS["replicas"])
    assert get("deployment", "marsql-orchestrator")["spec"]["replicas"] == 3
    assert get("statefulset", "marsql-generation-engine")["spec"]["replicas"] == 2
    upgrade(VARIANTS["one-card"])
    assert len(get("statefulsets")["items"]) == 1

    done = helm("uninstall", "marsql", "-n", namespace, kubeconfig=server.kubeconfig)
    assert done.returncode == 0, done.stderr
    left = get("deployments,statefulsets,services,secrets,configmaps,netpol,pdb,pvc")["items"]
    assert [each["metadata"]["name"] for each in left] == ["marsql-store"]
