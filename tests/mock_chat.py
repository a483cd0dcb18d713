"""A mock of OpenAI's chat completions and Gemini's API on loopback. It plays a script, and records what it is sent."""

import json
from collections.abc import Iterable, Iterator

from model import Call, Handler, Json, Model

# What a request gets that offers no tool, such as one for a title. It leaves the script where it is.
ASIDE = "Ferry timetables"


def completion(reply: str | Call, number: int) -> Json:
    message: Json = {"role": "assistant", "content": reply}
    if isinstance(reply, Call):
        function = {"name": reply.tool, "arguments": json.dumps(reply.input)}
        call = {"index": 0, "id": f"call_{number}", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
    return {
        "id": f"chatcmpl-{number}",
        "object": "chat.completion",
        "created": 0,
        "model": "mock",
        "choices": [{"index": 0, "message": message, "finish_reason": "stop" if message["content"] else "tool_calls"}],
        "usage": {"prompt_tokens": 1, "completion_tokens": 1, "total_tokens": 2},
    }


def completion_chunks(whole: Json) -> Iterator[str]:
    [choice] = whole["choices"]
    chunk = whole | {"object": "chat.completion.chunk"}
    yield json.dumps(chunk | {"choices": [{"index": 0, "delta": choice["message"]}], "usage": None})
    yield json.dumps(chunk | {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]})
    yield "[DONE]"


def generated_content(reply: str | Call) -> Json:
    part = {"text": reply} if isinstance(reply, str) else {"functionCall": {"name": reply.tool, "args": reply.input}}
    return {
        "candidates": [{"index": 0, "content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}],
        "usageMetadata": {"promptTokenCount": 1, "candidatesTokenCount": 1, "totalTokenCount": 2},
    }


class ChatModel(Model):
    """It also answers as `Model` does, so that Claude Code can share it."""

    def __init__(self) -> None:
        super().__init__()
        self.RequestHandlerClass = ChatHandler


class ChatHandler(Handler):
    def do_POST(self) -> None:
        path = self.path.partition("?")[0]
        if not path.endswith(("/chat/completions", ":generateContent", ":streamGenerateContent")):
            super().do_POST()
            return
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        reply = self.server.reply_to(request) if request.get("tools") else ASIDE
        if path.endswith(":generateContent"):
            self.send_json(200, generated_content(reply))
        elif path.endswith(":streamGenerateContent"):
            self.send_events([json.dumps(generated_content(reply))])
        elif request.get("stream"):
            self.send_events(completion_chunks(completion(reply, next(self.server.numbers))))
        else:
            self.send_json(200, completion(reply, next(self.server.numbers)))

    def send_events(self, events: Iterable[str]) -> None:
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream")
        self.end_headers()
        for event in events:
            self.wfile.write(f"data: {event}\n\n".encode())
