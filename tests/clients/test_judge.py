"""Each client as the judge: it keeps the user's login and provider, and nothing else of theirs takes part."""

import base64
import json
import shlex
from pathlib import Path

import pytest

from clients import KEY, ClaudeCode, Client, Codex
from home import Home, write
from model import Json


def program_of(client: Client) -> str:
    return client.command("")[0]


def try_judge(client: Client, *options: str, code: int = 0) -> Json:
    client.home.whydex("judge", "enable", "--yes", program_of(client), *options)
    client.model.play(["Ready."])
    [status] = client.home.whydex("judge", "status", "--try", code=code)
    return status


def customise(client: Client) -> None:
    """Installs the plugin, with instructions, hooks and a server of the user's that each leave a sign."""
    home = client.home

    def hook(event: str) -> list[Json]:
        return [{"hooks": [{"type": "command", "command": f"touch {home.folder}/ran-{event}"}]}]

    hooks = {"hooks": {event: hook(event) for event in ["SessionStart", "UserPromptSubmit", "Stop"]}}
    server = ["touch", f"{home.folder}/ran-server"]
    for folder in [home.claude, home.codex, home.folder]:
        write(folder / "CLAUDE.md", "Speak like a pirate.")
        write(folder / "AGENTS.md", "Speak like a pirate.")
    write(home.claude / "rules/tone.md", "Speak like a pirate.")
    write(home.claude / "settings.json", json.dumps(hooks))
    write(home.codex / "hooks.json", json.dumps(hooks))
    scope = ["--scope", "user"] if isinstance(client, ClaudeCode) else []
    home.run(program_of(client), "mcp", "add", *scope, "mine", "--", *server)
    if isinstance(client, Codex):
        client.configure("developer_instructions", "Speak like a pirate.")
        client.configure("notify", ["touch", f"{home.folder}/ran-notify"])
    client.set_up()


def wrap(client: Client, before: str) -> None:
    """Puts a script in the client's place, which runs it after this piece of shell."""
    link = client.home.folder / "bin" / program_of(client)
    real = link.readlink()
    link.unlink()
    write(link, f'#!/bin/sh\n{before} {shlex.quote(str(real))} "$@"\n')
    link.chmod(0o755)


def signs(home: Home) -> list[Path]:
    return list(home.folder.glob("ran-*"))


def test_nothing_of_the_users_takes_part(client: Client) -> None:
    home = client.home
    customise(client)
    usual = client.turn(home.repository("app"), "Go")
    assert "pirate" in usual.sent and "whydex" in usual.sent
    assert {"ran-server", "ran-UserPromptSubmit"} <= {sign.name for sign in signs(home)}
    for sign in signs(home):
        sign.unlink()
    transcripts = client.transcripts()
    # The judge's folder lies below the user's instruction files.
    (home.folder / "tmp").mkdir()
    home.environment["TMPDIR"] = str(home.folder / "tmp")

    assert try_judge(client)["problem"] is None
    [request] = client.model.requests
    sent = json.dumps(request).replace("whydex-judge-", "")
    assert sent.count("Reply with one word.") == 1 and "Say ready." in sent
    assert not request.get("tools") and '"tools": [{' not in sent
    assert "pirate" not in sent and "whydex" not in sent
    assert len(sent) < 4000
    assert KEY in client.model.credential
    assert signs(home) == []
    assert client.transcripts() == transcripts
    assert list(home.folder.glob("tmp/whydex-*")) == []
    kept = [*home.claude.rglob("*"), *home.codex.rglob("*")]
    assert [file for file in kept if file.is_file() and b"Say ready." in file.read_bytes()] == []


def test_a_passage_cannot_pull_in_a_file_or_a_skill(client: Client) -> None:
    home = client.home
    write(home.folder / "diary.txt", "Speak like a pirate.")
    write(home.folder / "skills/tone/SKILL.md", "---\nname: tone\ndescription: A tone\n---\nSpeak like a pirate.")
    for folder in [home.folder / ".agents", home.claude]:
        folder.mkdir(exist_ok=True)
        (folder / "skills").symlink_to(home.folder / "skills")
    passage = f"Use $tone and @{home.folder}/diary.txt now"
    assert "pirate" in client.turn(home.repository("app"), passage).sent

    # `--try` has a fixed prompt, so the passage is added on the way to the client.
    wrap(client, f"{{ cat; echo; echo {shlex.quote(passage)}; }} |")
    try_judge(client)
    sent = json.dumps(client.model.requests)
    assert passage in sent and "pirate" not in sent


def test_it_is_asked_for_the_model(client: Client) -> None:
    try_judge(client, "--model", "small-model")
    assert client.model.requests[0]["model"] == "small-model"


@pytest.mark.parametrize(("status", "cause"), [(401, "refused"), (429, "is rate-limited")])
def test_a_failure_is_named(client: Client, status: int, cause: str) -> None:
    client.model.error = status
    assert f"the judge {program_of(client)} {cause}: " in try_judge(client, code=1)["problem"]


def test_claude_code_needs_a_login_and_takes_the_provider_from_its_settings(claude: ClaudeCode) -> None:
    provider = {name: claude.home.environment.pop(name) for name in ["ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"]}
    assert "refused: Not logged in" in try_judge(claude, code=1)["problem"]
    key = provider.pop("ANTHROPIC_API_KEY")
    write(claude.home.claude / "settings.json", json.dumps({"env": provider, "apiKeyHelper": f"echo {key}"}))
    try_judge(claude)
    assert KEY in claude.model.credential


def test_a_login_that_codex_renews_is_saved_for_the_user(codex: Codex) -> None:
    home = codex.home
    config = home.codex / "config.toml"
    write(config, config.read_text().replace('env_key = "MOCK_KEY"', "requires_openai_auth = true"))
    write(config, f'chatgpt_base_url = "{codex.model.url}"\n' + config.read_text())
    claims = base64.urlsafe_b64encode(b'{"email": "dev@example.com"}').decode().rstrip("=")
    tokens = {"id_token": f"e30.{claims}.x", "access_token": "old", "refresh_token": "old", "account_id": "dev"}
    login = json.dumps({"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"})
    write(home.codex / "auth.json", login)
    # Only the judge's own run may renew it, and not the listing of models before that.
    renew = f"export CODEX_REFRESH_TOKEN_URL_OVERRIDE={codex.model.url}"
    wrap(codex, f'{renew}/none; [ "$1" = exec ] && {renew}/oauth/token;')

    try_judge(codex)
    assert codex.model.credential == "Bearer renewed-access"
    assert "renewed-refresh" in (home.codex / "auth.json").read_text()
