"""Listens, and serves the dashboard."""

import socket
from collections.abc import Callable

from waitress.server import create_server

from cleaner.api.errors import CleanerError
from cleaner.kube.cluster import Cluster
from cleaner.web.access import MOST_REQUEST_BYTES
from cleaner.web.app import create_app
from cleaner.web.settings import Settings

THREADS = 8


def serve(cluster: Cluster, settings: Settings, port: int, announce: Callable[[str], None]) -> None:
    """Returns on KeyboardInterrupt or SystemExit. `announce` gets the address once it can be opened."""
    host, app = settings.host, create_app(cluster, settings)
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (")[0]
        raise CleanerError(f"cannot listen on {host} port {port}: {cause}; choose another --port or --host") from None
    with listener:
        server = create_server(
            app, sockets=[listener], threads=THREADS, ident="cleaner", max_request_body_size=MOST_REQUEST_BYTES
        )
        announce(f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/")
        server.run()
