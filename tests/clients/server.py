"""A real `whydex serve` on loopback."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def serving(binary: Path, environment: dict[str, str]) -> Iterator[tuple[str, str]]:
    """Gives the server's URL and a token for it."""
    token = subprocess.check_output([binary, "serve", "token", "add", "owner"], env=environment, text=True)
    command: list[str | Path] = [binary, "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as server:
        try:
            assert server.stderr
            listening = next(line for line in server.stderr if line.startswith("Listening on "))
            yield listening.split()[-1], token.strip()
        finally:
            server.kill()
