"""Installing with Helm, and running what was installed as a kubelet would."""

import json
import subprocess
from pathlib import Path

import yaml

from cleaner.sandbox.programs import program
from tests.support.serving import Endpoints

ROOT = Path(__file__).parents[2]
CHART = ROOT / "deploy" / "chart"
EVERY_OPTION = {
    "cleanerSelector": "shard in (a,b)",
    "requireReportNotification": True,
    "verbose": True,
    "restrictions": {"requireServiceAccount": True, "allowHosts": ["*.example.com"], "allowBackupPlaces": ["/backups"]},
    "image": {"repository": "example.com/cleaner", "digest": "sha256:" + "0" * 64, "pullSecrets": ["registry"]},
    "backups": {"enabled": True, "storageClassName": "fast"},
    "dashboard": {"enabled": True, "tokenSecret": "token", "allowChanges": True, "allowHosts": ["example.com"]},
    "metrics": {name: {"enabled": True, "labels": {"team": "ops"}} for name in ("serviceMonitor", "rules", "grafana")},
    "env": [{"name": "HTTPS_PROXY", "value": "http://proxy.example.com"}],
    "envFrom": [{"secretRef": {"name": "s3"}}],
    "podLabels": {"team": "ops"},
    "podAnnotations": {"team": "ops"},
    "nodeSelector": {"pool": "system"},
    "tolerations": [{"operator": "Exists"}],
}


def helm(*arguments, plane=None, values=None, check=True):
    command = [program("helm"), *arguments, *(["--kubeconfig", plane.kubeconfig] if plane else [])]
    command += ["--values", "-"] if values else []
    done = subprocess.run(command, input=json.dumps(values), capture_output=True, text=True, check=False)
    assert not (check and done.returncode), done.stderr
    return done


def rendered(values=None, release="cleaner"):
    return [obj for obj in yaml.safe_load_all(helm("template", release, CHART, values=values).stdout) if obj]


def install(world, values):
    """A release named as the test, in a namespace of its own. Gives that namespace."""
    namespace = f"{world.name}-system"
    where = (f"cleaner-{world.name}", "--namespace", namespace)
    helm("install", *where, CHART, "--create-namespace", plane=world.plane, values=values)
    world.callback(helm, "uninstall", *where, plane=world.plane)
    return namespace


def pod_template(plane, namespace, component="operator"):
    selector = f"--selector=app.kubernetes.io/component={component}"
    (deployment,) = json.loads(plane.kubectl("get", "deploy", "-n", namespace, selector, "-o", "json").stdout)["items"]
    return deployment["spec"]["template"]


def start_pod(world, namespace, component="operator"):
    """With the Deployment's own arguments and its ServiceAccount's token, but listening on loopback."""
    pod, endpoints = pod_template(world.plane, namespace, component)["spec"], Endpoints()
    (container,) = pod["containers"]
    local = {"--metrics-address": endpoints.address, "--host": "127.0.0.1", "--port": endpoints.port}
    flags = (argument.partition("=") for argument in container["args"])
    arguments = [f"{flag}{equals}{local.get(flag, value)}" for flag, equals, value in flags]
    kubeconfig = world.kubeconfig_of({"namespace": namespace, "name": pod["serviceAccountName"]})
    process = world.start(*arguments, kubeconfig=kubeconfig)
    for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
        endpoints.wait(container[probe]["httpGet"]["path"], process=process)
    return endpoints
