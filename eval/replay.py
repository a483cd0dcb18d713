#!/usr/bin/env python3
"""A judge that replays replies, so that any model or person can do the judging later and in batches.

As `command = ["/path/to/replay.py", "FOLDER"]` under [judge], it prints FOLDER/HASH.reply for a prompt that has one.
Otherwise it saves the prompt as FOLDER/HASH.prompt and fails. Write the replies, run again, and repeat until no new
prompt appears.
"""

import hashlib
import sys
from pathlib import Path

if __name__ == "__main__":
    prompt = sys.stdin.buffer.read()
    stem = Path(sys.argv[1]) / hashlib.sha256(prompt).hexdigest()[:12]
    if stem.with_suffix(".reply").exists():
        sys.stdout.buffer.write(stem.with_suffix(".reply").read_bytes())
    else:
        stem.with_suffix(".prompt").write_bytes(prompt)
        sys.exit(f"no reply yet for {stem.name}")
