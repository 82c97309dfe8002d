"""Waits for a process, and reads what it serves and logs."""

import json
from contextlib import contextmanager, suppress

import urllib3
from prometheus_client.parser import text_string_to_metric_families

from cleaner.sandbox.processes import free_ports, wait_for


class Endpoints:
    def __init__(self):
        (self.port,) = free_ports(1)
        self.address = f"127.0.0.1:{self.port}"
        self.flag = f"--metrics-address={self.address}"

    def get(self, path, **more):
        """The status and the text. Status 0: no answer."""
        try:
            answer = urllib3.request("GET", f"http://{self.address}{path}", retries=False, timeout=10, **more)
        except urllib3.exceptions.HTTPError:
            return 0, ""
        return answer.status, answer.data.decode()

    def wait(self, path, status=200, saying="", process=None):
        def answers():
            if process:
                process.check()
            code, text = self.get(path)
            return code == status and saying in text

        wait_for(answers, f"{status} {saying} from {path}")

    def value(self, name, **labels):
        """The sum of the series that have these labels, or None if there is none."""
        samples = [s for family in text_string_to_metric_families(self.get("/metrics")[1]) for s in family.samples]
        found = [s.value for s in samples if s.name == f"k8s_cleaner_{name}" and labels.items() <= s.labels.items()]
        return sum(found) if found else None


@contextmanager
def running(process, ready_url, name):
    """Enters once `ready_url` answers 200, and stops the process afterwards."""

    def ready():
        process.check()
        with suppress(urllib3.exceptions.HTTPError):
            return urllib3.request("GET", ready_url, retries=False).status == 200

    try:
        wait_for(ready, name)
        yield
    finally:
        process.stop()


def log_lines(process):
    """Fails on a line that is not JSON."""
    return [json.loads(line) for line in process.log.read_text().split("\n")[:-1]]


def wait_for_log(process, text):
    return wait_for(lambda: process.check() or text in process.log.read_text(), f"{text!r} in the log")


def deletions(process):
    return [line["name"] for line in log_lines(process) if line.get("state") == "Deleted"]
