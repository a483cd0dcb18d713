"""Calls the tools through the official MCP SDK, on stdio and HTTP, with each opening. Takes the binary's path."""

import asyncio
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Literal

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import TextContent

sys.path.append(str(Path(__file__).parent / "clients"))
from server import serving

SAMPLE = Path(__file__).resolve().parent.parent / "sample"
NOTE = SAMPLE / "projects/-home-dev-checkout/memory/queue-choice.md"
CALLS: dict[str, tuple[dict[str, str | int], str]] = {
    "search": ({"query": "kafka"}, "queue-choice.md"),
    "why": ({"question": "why did we drop kafka"}, "nobody on call"),
    "read_note": ({"note": str(NOTE)}, "SKIP LOCKED"),
    "find_similar": ({"text": "Never push without asking first"}, "ask-before-push.md"),
    "digest": ({"type": "feedback"}, "Never push without asking first"),
    "tidy": ({"type": "feedback"}, "Never push without asking first"),
    "audit": ({"check": "expired"}, "merge-freeze.md"),
    "decisions": ({"project": "checkout"}, "nobody on call"),
    "log": ({"limit": 1}, "Paint the button green"),
    "read_session": ({"session": "painting"}, "> It is green."),
}


def archive_a_session(binary: str, home: str) -> None:
    time = "2026-05-04T10:00:00Z"
    turn = {
        "version": 1,
        "turn": "one",
        "agent": "claude-code",
        "time": time,
        "extent": {"until": time, "records": 2},
        "parts": [{"kind": "prompt", "text": "Paint the button green"}, {"kind": "answer", "text": "It is green."}],
        "workplace": {"repository": home, "folder": home, "launched_in": home, "slug": ""},
        "sightings": [{"session": "painting", "transcript": "/gone.jsonl", "line": 1}],
    }
    command, env = [binary, "archive", "import", "-", "--yes"], {"HOME": home, "CLAUDE_CONFIG_DIR": str(SAMPLE)}
    subprocess.run(command, input=json.dumps(turn) + "\n", env=env, text=True, check=True)


async def use_every_tool(binary: str, home: str, mode: Literal["auto", "legacy"]) -> None:
    server = StdioServerParameters(command=binary, args=["mcp"], env={"HOME": home, "CLAUDE_CONFIG_DIR": str(SAMPLE)})
    async with Client(server, mode=mode, read_timeout_seconds=60) as client:
        has_discovered = client.protocol_version >= "2026-07-28"
        assert has_discovered == (mode == "auto"), client.protocol_version
        assert {tool.name for tool in (await client.list_tools()).tools} == CALLS.keys()
        for tool, (arguments, expected) in CALLS.items():
            result = await client.call_tool(tool, arguments)
            [content] = result.content
            assert not result.is_error and isinstance(content, TextContent) and expected in content.text, result
        print(f"{len(CALLS)} tools answer at revision {client.protocol_version}")


async def use_a_server(url: str, token: str, mode: Literal["auto", "legacy"]) -> None:
    http = httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}, timeout=60, trust_env=False)
    async with http, Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client:
        assert (client.protocol_version >= "2026-07-28") == (mode == "auto"), client.protocol_version
        assert {tool.name for tool in (await client.list_tools()).tools} == CALLS.keys() | {"fetch", "remember"}
        decision = {"decision": "Jobs go through Postgres, not Kafka", "reason": "nobody on call could run a broker"}
        assert not (await client.call_tool("remember", decision)).is_error
        # The SDK checks structured content against the tool's own schema.
        [found] = (await client.call_tool("search", {"query": "kafka"})).structured_content["results"]
        assert found["url"] == f"{url}/notes/{found['id']}", found
        for tool, arguments in [("fetch", {"id": found["id"]}), ("why", CALLS["why"][0]), ("decisions", {})]:
            [content] = (await client.call_tool(tool, arguments)).content
            assert isinstance(content, TextContent) and "nobody on call" in content.text, content
        print(f"a server answers at revision {client.protocol_version}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        archive_a_session(sys.argv[1], scratch)
        asyncio.run(use_every_tool(sys.argv[1], scratch, "auto"))
        asyncio.run(use_every_tool(sys.argv[1], scratch, "legacy"))
        with serving(Path(sys.argv[1]), {"HOME": scratch}) as (url, token):
            asyncio.run(use_a_server(url, token, "auto"))
            asyncio.run(use_a_server(url, token, "legacy"))
