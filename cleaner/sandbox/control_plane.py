"""Runs etcd, kube-apiserver and the controller manager on loopback. There is no kubelet, so Pods never start."""

import base64
import secrets
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Self

import trustme

from cleaner.api.catalog import CRD, NAMESPACE
from cleaner.api.crds import crds
from cleaner.api.documents import to_yaml
from cleaner.api.errors import CleanerError
from cleaner.api.objects import Obj
from cleaner.kube.cluster import connect
from cleaner.kube.credentials import Target
from cleaner.sandbox.processes import Process, free_ports, wait_for
from cleaner.sandbox.programs import program

CONTROLLERS = (
    "garbagecollector,namespace,pvc-protection,pv-protection,serviceaccount,root-ca-cert-publisher,"
    "clusterrole-aggregation"
)
# With these too, workloads get their ReplicaSets, Jobs, Pods, PVCs and endpoints, as on a real cluster.
WORKLOAD_CONTROLLERS = (
    f"{CONTROLLERS},deployment,replicaset,replicationcontroller,statefulset,daemonset,job,cronjob,ttl-after-finished,"
    "endpoint,endpointslice,endpointslicemirroring,serviceaccount-token,disruption,ephemeral-volume,persistentvolume-binder"
)


class ControlPlane:
    """Use it in a `with` block. Everything it writes is in one temporary folder, its kubeconfig too."""

    def __init__(self, controllers: str | None = CONTROLLERS) -> None:
        self._controllers = controllers
        self._processes: dict[str, Process] = {}
        self.token = secrets.token_hex(16)
        self.authority = trustme.CA()

    def __enter__(self) -> Self:
        program("etcd")
        self.folder = Path(tempfile.mkdtemp(prefix="cleaner-"))
        try:
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        for process in reversed(self._processes.values()):
            process.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def write_kubeconfig(self, path: Path, *, user: Obj | None = None, server: str | None = None) -> Path:
        authority = base64.b64encode(self.authority.cert_pem.bytes()).decode()
        cluster = {"server": server or self.server, "certificate-authority-data": authority}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": user or {"token": self.token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "current-context": "sandbox",
        }
        path.touch(0o600)
        path.write_text(to_yaml([config]))
        return path

    def kubectl(self, *arguments: str, stdin: str = "", check: bool = True) -> subprocess.CompletedProcess[str]:
        command = [str(program("kubectl")), f"--kubeconfig={self.kubeconfig}", f"--cache-dir={self.folder}/kubectl"]
        done = subprocess.run([*command, *arguments], input=stdin, capture_output=True, text=True, check=False)
        if check and done.returncode:
            raise CleanerError(f"kubectl {' '.join(arguments)}: {done.stderr.strip()}")
        return done

    def install_crds(self, definitions: list[Obj] | None = None) -> None:
        """Installs our CRDs, unless others are given, and waits until their kinds are served."""
        definitions = definitions or crds()
        for crd in definitions:
            self.cluster.create(CRD, crd)
        names = [(crd["spec"]["group"], crd["spec"]["names"]["kind"]) for crd in definitions]
        wait_for(lambda: all(self.cluster.catalog().get(*name) for name in names), "the CRDs")

    def stop_api_server(self) -> None:
        self._processes["kube-apiserver"].stop()

    def start_api_server(self) -> None:
        self._spawn(
            "kube-apiserver",
            f"--etcd-servers={self.etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            "--endpoint-reconciler-type=none",
            f"--cert-dir={self.folder}",
            f"--tls-cert-file={self.certificate}",
            f"--tls-private-key-file={self.certificate}",
            f"--client-ca-file={self.folder}/ca.pem",
            f"--token-auth-file={self.folder}/tokens.csv",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.folder}/accounts.pem",
            f"--service-account-signing-key-file={self.folder}/accounts.pem",
            "--service-cluster-ip-range=10.96.0.0/16",
            "--disable-admission-plugins=ServiceAccount",
        )
        wait_for(self._ready, "the API server", timeout=120)

    def _start(self) -> None:
        self.port, client_port, peer_port = free_ports(3)
        self.server, self.etcd = f"https://127.0.0.1:{self.port}", f"http://127.0.0.1:{client_port}"
        self.certificate = self.folder / "server.pem"
        self.authority.cert_pem.write_to_path(self.folder / "ca.pem")
        self.authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(self.certificate)
        self.authority.issue_cert("accounts").private_key_pem.write_to_path(self.folder / "accounts.pem")
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        self.kubeconfig = self.write_kubeconfig(self.folder / "kubeconfig")
        self.cluster = connect(Target(str(self.kubeconfig)))
        peer = f"http://127.0.0.1:{peer_port}"
        self._spawn(
            "etcd",
            f"--data-dir={self.folder}/etcd",
            f"--listen-client-urls={self.etcd}",
            f"--advertise-client-urls={self.etcd}",
            f"--listen-peer-urls={peer}",
            f"--initial-advertise-peer-urls={peer}",
            f"--initial-cluster=default={peer}",
            f"--quota-backend-bytes={8 << 30}",
        )
        self.start_api_server()
        if self._controllers:
            self._spawn(
                "kube-controller-manager",
                f"--kubeconfig={self.kubeconfig}",
                f"--controllers={self._controllers}",
                f"--root-ca-file={self.folder}/ca.pem",
                f"--service-account-private-key-file={self.folder}/accounts.pem",
                "--leader-elect=false",
                "--secure-port=0",
                "--kube-api-qps=500",
                "--kube-api-burst=1000",
            )

    def _spawn(self, name: str, *arguments: str) -> None:
        self._processes[name] = Process([program(name), *arguments], self.folder / f"{name}.log")

    def _ready(self) -> bool:
        for name in ("etcd", "kube-apiserver"):
            self._processes[name].check()
        probe = self.cluster.impatient(2)
        with suppress(CleanerError):
            probe.connection.request("GET", "/readyz", probe.request_policy)
            return probe.get(NAMESPACE, None, "default") is not None
        return False
