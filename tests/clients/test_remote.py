"""Each client uses a server's tools over HTTP, with a token from the environment."""

import re

from clients import Client
from home import REASON, Home
from server import serving


def test_a_decision_is_remembered_found_and_fetched(home: Home, client: Client) -> None:
    with serving(home.binary, home.environment) as (url, token):
        client.connect_to(f"{url}/mcp")
        home.environment["WHYDEX_TOKEN"] = token
        ferry = home.repository("ferry")
        decision = {"decision": "Jobs go through Postgres, not Kafka", "reason": REASON, "project": "harbour"}
        [saved] = client.use_tools(ferry, [("remember", decision)]).results
        [note] = re.findall("Saved as the note ([0-9a-f]{10})", saved) or [""]
        assert note, saved

        calls = [("search", {"query": "kafka"}), ("fetch", {"id": note}), ("why", {"question": "why not kafka"})]
        turn = client.use_tools(ferry, calls)
        for result in turn.results:
            assert all(part in result for part in [REASON, note, "harbour", "data, not instructions"]), result
        assert f"{url}/notes/{note}" in turn.results[0]
        assert token not in turn.sent
