"""Drives a real operator process."""

import secrets

from cleaner.api.names import RUN_NOW
from cleaner.sandbox.processes import wait_for


def run_now(world, cleaner):
    """Asks for one run, waits until it is dealt with, and gives the Cleaner's status."""
    request, name = secrets.token_hex(4), cleaner["metadata"]["name"]
    world.annotate(cleaner, {RUN_NOW: request})
    return wait_for(lambda: (status := world.status(name)).get("lastRunNow") == request and status, f"a run of {name}")


def events(world, cleaner):
    selector = f"--field-selector=involvedObject.uid={cleaner['metadata']['uid']}"
    return world.plane.kubectl("get", "events", selector, "-o", "jsonpath={.items[*].reason}").stdout.split()
