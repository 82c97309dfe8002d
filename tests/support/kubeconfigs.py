"""Kubeconfigs for servers that a test sets up, and the real kubectl to compare with."""

import subprocess

from cleaner.api.documents import to_yaml
from cleaner.sandbox.programs import program


def write_kubeconfig(path, cluster, user, **more):
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "it", "cluster": cluster}],
        "users": [{"name": "me", "user": user}],
        "contexts": [{"name": "it", "context": {"cluster": "it", "user": "me"}}],
        "current-context": "it",
    }
    path.write_text(to_yaml([config | more]))
    return str(path)


def kubectl(folder, kubeconfig, *arguments):
    command = [program("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={folder}/cache", *arguments]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL, check=False)
