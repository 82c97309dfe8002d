"""A webhook receiver on loopback that stands in for the teams' chats in the demo."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Inbox(ThreadingHTTPServer):
    """Takes messages for these channels, and answers 404 for any other."""

    def __init__(self, *channels: str) -> None:
        messages = self.messages = {channel: list[str]() for channel in channels}

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                if (channel := messages.get(self.path.lstrip("/"))) is not None:
                    channel.append(json.loads(body)["text"])
                self.send_response(404 if channel is None else 204)
                self.end_headers()

            def log_message(self, *_: object) -> None:
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def url(self, channel: str) -> str:
        return f"http://127.0.0.1:{self.server_port}/{channel}"

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
