"""A chat-completions server on loopback that behaves as each test tells it to."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(action, finish_reason="tool_calls"):
    """An OpenAI response that makes this call."""
    call = json.loads(action)
    function = {"name": call["name"], "arguments": json.dumps(call["arguments"])}
    calls = [{"id": "x", "type": "function", "function": function}]
    message = {"role": "assistant", "content": None, "tool_calls": calls}
    return {"choices": [{"message": message, "finish_reason": finish_reason}]}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        self.body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.time = time.monotonic()
        with self.server.lock:
            self.number = len(self.server.requests)
            self.server.requests.append(self)
        with suppress(ConnectionError):
            self.server.behave(self)

    do_GET = do_POST  # noqa: N815

    def send(self, body, status=200, **headers):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in ({"Content_Length": len(body)} | headers).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def hang(self):
        self.server.closing.wait()

    def log_message(self, *_):
        pass


class MockServer(ThreadingHTTPServer):
    """`behave(request)` answers each request, and `requests` has them all."""

    request_queue_size = 64

    def __init__(self, behave):
        super().__init__(("127.0.0.1", 0), Handler)
        self.behave, self.requests, self.lock = behave, [], threading.Lock()
        self.closing, self.url = threading.Event(), f"http://127.0.0.1:{self.server_port}/v1"
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()
