"""Stands in for the kubelet: starts one of the chart's Pods from the Pod object that the controllers made."""

import base64
import json
import secrets

from cleaner.sandbox.processes import wait_for
from tests.support.serving import Endpoints

ACCOUNT = "/var/run/secrets/kubernetes.io/serviceaccount"


class Kubelet:
    def __init__(self, world, engine, assigned_user=None):
        """`assigned_user` is for Pods that name none, as OpenShift assigns one."""
        self._world, self._engine, self._assigned_user = world, engine, assigned_user
        self.volumes = {}

    def start(self, namespace, component, host):
        """Returns the process and its endpoints once every probe passes. `host` stands for the Pod's address."""
        selector = f"--selector=app.kubernetes.io/component={component}"
        pod = wait_for(lambda: self._get(namespace, "pods", selector)["items"], f"the {component}'s Pod")[0]["spec"]
        (container,), config = pod["containers"], self._engine.config
        assert container["securityContext"]["readOnlyRootFilesystem"]
        assert not container.get("envFrom")
        ids = pod["securityContext"] | container["securityContext"]
        self.user = "{runAsUser}:{runAsGroup}".format(**ids) if "runAsUser" in ids else self._assigned_user
        env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": self._world.plane.port}
        env |= {variable["name"]: self._value(namespace, variable) for variable in container.get("env", ())}
        mounts = {mount["mountPath"]: self._folder() for mount in container["volumeMounts"]}
        mounts[ACCOUNT] = self._account(namespace, pod["serviceAccountName"])
        self.volumes |= {(component, path): folder for path, folder in mounts.items()}
        command = [*container.get("command", config["Entrypoint"]), *container.get("args", config["Cmd"])]
        log = self._world.folder / f"{component}.log"
        process = self._engine.start(self._world, command, user=self.user, env=env, mounts=mounts, log=log)
        self._world.callback(lambda: print(log.read_text()))
        ports, endpoints = {port["name"]: port["containerPort"] for port in container["ports"]}, Endpoints()
        for probe in (container[f"{name}Probe"]["httpGet"] for name in ("startup", "readiness", "liveness")):
            endpoints.address = f"{host}:{ports[probe['port']]}"
            endpoints.wait(probe["path"], process=process)
        return process, endpoints

    def _get(self, namespace, *what):
        return json.loads(self._world.plane.kubectl("get", *what, "-n", namespace, "-o", "json").stdout)

    def _value(self, namespace, variable):
        if "valueFrom" not in variable:
            return variable["value"]
        source = variable["valueFrom"]["secretKeyRef"]
        return base64.b64decode(self._get(namespace, "secret", source["name"])["data"][source["key"]]).decode()

    def _folder(self, mode=0o777):
        folder = self._world.folder / f"volume-{secrets.token_hex(4)}"
        folder.mkdir()
        folder.chmod(mode)
        return folder

    def _account(self, namespace, name):
        plane, folder = self._world.plane, self._folder(0o755)
        token = plane.kubectl("create", "token", name, "-n", namespace).stdout.strip()
        files = {"token": token, "namespace": namespace, "ca.crt": plane.authority.cert_pem.bytes().decode()}
        for file, text in files.items():
            (folder / file).write_text(text)
            (folder / file).chmod(0o644)
        return folder
