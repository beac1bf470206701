"""An OpenAI-compatible server on loopback, whose answers and faults a test decides.

with MockServer(lambda text: "positive") as server:
    labelplan.autolabel(items, model="mock", base_url=server.url, classes=...)
"""

import json
import math
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TOKEN_CHARACTERS = 3  # of a reply
TOKEN_PROBABILITY = 0.9


@dataclass
class Raw:
    """A response that is sent as it is."""

    status: int
    body: str = ""
    headers: dict = field(default_factory=dict)


def error(status, message="mock error", **headers):
    return Raw(status, json.dumps({"error": {"message": message}}), headers)


def completion(words, finish="stop", usage=(100, 5), **parts):
    """A 200 with one choice, which has no message if `words` is None."""
    choice = {"finish_reason": finish} | ({} if words is None else {"message": {"content": words}})
    counts = {"prompt_tokens": usage[0], "completion_tokens": usage[1]}
    return Raw(200, json.dumps({"choices": [choice | parts], "usage": counts}))


class MockServer:
    """`answer` takes an item's text, and gives the model's words or a `Raw` response.

    `usage` is the (input, output) tokens billed for each reply, or None to report none. `refuse`
    takes a request's body, and gives a `Raw` response or None. With `socks`, it is also the SOCKS
    proxy through which it must be reached.
    """

    def __init__(self, answer, *, usage=(100, 5), logprobs=True, refuse=None, delay=0, socks=False):
        self.answer, self.usage, self.logprobs = answer, usage, logprobs
        self.refuse, self.delay = refuse or (lambda body: None), delay
        self.bodies, self.headers = [], []  # of every request
        self.texts = []  # one for each reply that was billed
        self.most_at_once = self._at_once = 0
        self._lock = threading.Lock()
        self._http = _Http(("127.0.0.1", 0), _SocksHandler if socks else _Handler)
        self._http.mock = self
        self.url = f"http://127.0.0.1:{self._http.server_port}/v1"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *raised):
        self._http.shutdown()
        self._http.server_close()

    def respond(self, body, headers):
        with self._lock:
            self.bodies.append(body)
            self.headers.append({name.lower(): value for name, value in headers.items()})
            self._at_once += 1
            self.most_at_once = max(self.most_at_once, self._at_once)
        try:
            time.sleep(self.delay)
            item = json.loads(body["messages"][-1]["content"].split("\n")[-1])
            text = item.get("text", item)  # or all of an item's texts, by their names
            words = self.refuse(body) or self.answer(text)
            if isinstance(words, Raw):
                return words
            self.texts.append(text)
            return Raw(200, json.dumps(self._completion(words, body)))
        finally:
            with self._lock:
                self._at_once -= 1

    def _completion(self, words, body):
        tokens = [words[i : i + TOKEN_CHARACTERS] for i in range(0, len(words), TOKEN_CHARACTERS)]
        kept = tokens[: body.get("max_tokens") or body["max_completion_tokens"]]
        choice = {
            "message": {"role": "assistant", "content": "".join(kept)},
            "finish_reason": "stop" if kept == tokens else "length",
        }
        if self.logprobs and body.get("logprobs"):
            each = [{"token": token, "logprob": math.log(TOKEN_PROBABILITY)} for token in kept]
            choice["logprobs"] = {"content": each}
        found = {"choices": [choice]}
        if self.usage:
            found["usage"] = {
                "prompt_tokens": self.usage[0],
                "completion_tokens": self.usage[1],
            }
        return found


class _Http(ThreadingHTTPServer):
    request_queue_size = 64


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_known = self.path == "/v1/chat/completions"
        raw = self.server.mock.respond(body, self.headers) if is_known else error(404)
        content = raw.body.encode()
        with suppress(ConnectionError):  # the client has stopped waiting
            self.send_response(raw.status)
            headers = {"Content-Type": "application/json", "Content-Length": len(content)}
            for name, value in (headers | raw.headers).items():
                self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            self.wfile.write(content)

    def log_message(self, *parts):
        pass


class _SocksHandler(_Handler):
    def handle(self):
        """Grants a request for an IPv4 address (RFC 1928), and then answers in its place."""
        self.rfile.read(self.rfile.read(2)[1])
        self.wfile.write(b"\x05\x00")
        self.rfile.read(10)
        self.wfile.write(b"\x05\x00\x00\x01" + bytes(6))
        super().handle()
