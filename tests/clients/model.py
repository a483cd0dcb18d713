"""A mock of both makers' APIs on loopback. It plays a script, and records what it is sent."""

import itertools
import json
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

Json = dict[str, Any]


@dataclass(frozen=True)
class Call:
    """A call of a tool. Codex's `exec` takes JavaScript, and all others take an object."""

    tool: str
    input: Json | str


# What the model does next: it says a text, calls a tool, or chooses a call after reading the request.
Step = str | Call | Callable[[Json], Call]


def messages_events(reply: str | Call, number: int) -> Iterator[Json]:
    """The reply as Anthropic's Messages API streams it."""
    usage = {"input_tokens": 1, "output_tokens": 1}
    message = {"id": f"msg_{number}", "type": "message", "role": "assistant", "model": "mock", "content": []}
    yield {"type": "message_start", "message": {**message, "usage": usage}}
    block: Json
    if isinstance(reply, str):
        block = {"type": "text", "text": ""}
        delta = {"type": "text_delta", "text": reply}
        stop_reason = "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{number}", "name": reply.tool, "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(reply.input)}
        stop_reason = "tool_use"
    yield {"type": "content_block_start", "index": 0, "content_block": block}
    yield {"type": "content_block_delta", "index": 0, "delta": delta}
    yield {"type": "content_block_stop", "index": 0}
    yield {"type": "message_delta", "delta": {"stop_reason": stop_reason}, "usage": usage}
    yield {"type": "message_stop"}


def responses_events(reply: str | Call, number: int) -> Iterator[Json]:
    """The reply as OpenAI's Responses API streams it."""
    response = {"id": f"resp_{number}"}
    item: Json
    if isinstance(reply, str):
        content = [{"type": "output_text", "text": reply}]
        item = {"type": "message", "role": "assistant", "phase": "final_answer", "content": content}
    else:
        item = {"type": "custom_tool_call", "call_id": f"call_{number}", "name": reply.tool, "input": reply.input}
    yield {"type": "response.created", "response": response}
    yield {"type": "response.output_item.done", "item": {"id": f"item_{number}", **item}}
    yield {"type": "response.completed", "response": response}


APIS = {"/v1/messages": messages_events, "/v1/responses": responses_events}


class Model(ThreadingHTTPServer):
    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.numbers = itertools.count(1)
        self.steps: list[Step] = []
        self.requests: list[Json] = []
        # The key or token of the last request.
        self.credential = ""
        # While it is set, every request gets this HTTP status.
        self.error: int | None = None
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def play(self, steps: Sequence[Step]) -> None:
        self.steps = list(steps)
        self.requests = []

    def reply_to(self, request: Json) -> str | Call:
        self.requests.append(request)
        step = self.steps.pop(0) if self.steps else "The script has ended."
        return step(request) if callable(step) else step

    def stop(self) -> None:
        self.shutdown()
        self.server_close()


class Handler(BaseHTTPRequestHandler):
    server: Model

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.path == "/oauth/token":
            self.send_json(200, {"access_token": "renewed-access", "refresh_token": "renewed-refresh"})
            return
        self.server.credential = self.headers["X-Api-Key"] or self.headers["Authorization"]
        if self.server.error:
            self.send_json(self.server.error, {"type": "error", "error": {"type": "error", "message": "Not now."}})
            return
        events_of = APIS.get(self.path.partition("?")[0])
        if events_of is None:
            self.send_error(404)
            return
        reply = self.server.reply_to(json.loads(body))
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events_of(reply, next(self.server.numbers)):
            self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    def send_json(self, status: int, body: Json) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, format: str, *args: Any) -> None:
        """A line for each request would bury the tests' own output."""
