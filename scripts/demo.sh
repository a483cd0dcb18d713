#!/bin/sh
# Builds a small repository with made-up sessions of Claude Code and Codex, and runs whydex in it.
# All of it lies in a scratch home folder, which is removed afterwards.
#
#   scripts/demo.sh why upload.py:4
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
HOME=$(cd "$scratch" && pwd -P)
unset XDG_CONFIG_HOME XDG_DATA_HOME XDG_CACHE_HOME GIT_DIR GIT_WORK_TREE GIT_INDEX_FILE
export HOME CLAUDE_CONFIG_DIR="$HOME/.claude" CODEX_HOME="$HOME/.codex"
repository=$HOME/scanner
project=$CLAUDE_CONFIG_DIR/projects/$(printf %s "$repository" | tr -c 'A-Za-z0-9' -)
mkdir -p "$repository" "$project" "$CODEX_HOME/sessions"
cd "$repository"
git init --quiet

commit() { # TIME SUBJECT BODY
  git add --all
  GIT_AUTHOR_DATE=$1 GIT_COMMITTER_DATE=$1 \
    git -c user.name=Dana -c user.email=dana@example.com commit --quiet -m "$2" -m "$3"
}

claude() { # TIME ID ROLE CONTENT
  session=5d1f7a20-3c4b-4e8a-9f60-7b2e1c9d4a35
  printf '{"type":"%s","uuid":"%s","sessionId":"%s","cwd":"%s","timestamp":"%s","message":{"content":%s}}\n' \
    "$3" "$2" "$session" "$repository" "$1" "$4" >>"$project/$session.jsonl"
}

codex() { # TIME TYPE PAYLOAD
  printf '{"timestamp":"%s","type":"%s","payload":%s}\n' "$1" "$2" "$3" >>"$CODEX_HOME/sessions/rollout-demo.jsonl"
}

cat >upload.py <<'PYTHON'
from depot import send

TIMEOUT_SECONDS = 120

def upload(scan):
    send(scan, timeout=TIMEOUT_SECONDS)
PYTHON
commit 2026-03-02T12:00:00Z "Upload scans to the depot" "A full tray takes 90 seconds, so wait two minutes."

time=2026-03-09T12:00:00Z
claude $time t1 user '"large scans fail about half the time, find out what is wrong"'
claude $time a1 assistant '[{"type":"text","text":"The proxy at the depot drops any request over 50 KB without a reply. I can send each scan in chunks."}]'
time=2026-03-09T12:05:00Z
claude $time t2 user '"yes, do it"'
claude $time a2 assistant '[{"type":"tool_use","id":"w1","name":"Write","input":{"file_path":"upload.py","content":"from depot import send\n\nTIMEOUT_SECONDS = 120\nCHUNK_BYTES = 36_000\n\ndef upload(scan):\n    for start in range(0, len(scan), CHUNK_BYTES):\n        send(scan[start:start + CHUNK_BYTES], timeout=TIMEOUT_SECONDS)\n"}}]'
claude $time r2 user '[{"type":"tool_result","tool_use_id":"w1","content":"Done"}]'
claude $time a3 assistant '[{"type":"text","text":"CHUNK_BYTES is 36,000 because base64 adds a third, and the request must stay under 50 KB."}]'
cat >upload.py <<'PYTHON'
from depot import send

TIMEOUT_SECONDS = 120
CHUNK_BYTES = 36_000

def upload(scan):
    for start in range(0, len(scan), CHUNK_BYTES):
        send(scan[start:start + CHUNK_BYTES], timeout=TIMEOUT_SECONDS)
PYTHON
commit 2026-03-09T12:30:00Z "Fix large uploads" ""

time=2026-03-20T12:00:00Z
codex $time session_meta '{"id":"019d0b1e-6a00-7c31-8d52-4e9f0a7b6c13","cwd":"'"$repository"'"}'
codex $time event_msg '{"type":"task_started","turn_id":"019d0b1e-6a00-7c31-8d52-4e9f0a7b6c14"}'
codex $time event_msg '{"type":"user_message","message":"the depot shows some of the scans twice in its list, can you stop that"}'
codex $time response_item '{"type":"custom_tool_call","call_id":"p1","name":"apply_patch","input":"*** Begin Patch\n*** Update File: upload.py\n@@\n+    send(b\"\", timeout=TIMEOUT_SECONDS)\n*** End Patch"}'
codex $time response_item '{"type":"custom_tool_call_output","call_id":"p1","output":"Success. Updated the following files"}'
codex $time event_msg '{"type":"task_complete","last_agent_message":"I now send an empty chunk last, because the depot files a scan again unless it is told that it has ended."}'
echo '    send(b"", timeout=TIMEOUT_SECONDS)' >>upload.py
commit 2026-03-20T12:30:00Z "Stop duplicate scans" ""

whydex archive enable --yes >/dev/null
whydex "$@"
