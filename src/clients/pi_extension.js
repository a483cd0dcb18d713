// Gives pi what whydex recalls. `whydex setup pi` wrote this file, and `whydex setup --remove pi` deletes it.
import { execFile } from "node:child_process";

const [program, ...words] = HOOK_WORDS;

// Resolves to the hook's text, or to nothing. A hook that fails must not stop the prompt.
function ask(context, event) {
  return new Promise((resolve) => {
    const hook = execFile(program, words, { timeout: 5000 }, (_error, printed) => {
      try {
        resolve(JSON.parse(printed).hookSpecificOutput.additionalContext);
      } catch {
        resolve();
      }
    });
    hook.stdin?.on("error", () => {});
    hook.stdin?.end(JSON.stringify({ ...event, cwd: context.cwd, session_id: context.sessionManager.getSessionId() }));
  });
}

export default function (pi) {
  pi.on("before_agent_start", async ({ prompt }, context) => {
    const content = prompt && (await ask(context, { hook_event_name: "UserPromptSubmit", prompt }));
    return content ? { message: { customType: "whydex", content, display: false } } : undefined;
  });
  pi.on("session_start", (_, context) => ask(context, { hook_event_name: "SessionStart" }));
  pi.on("session_compact", (_, context) => ask(context, { hook_event_name: "SessionStart", source: "compact" }));
  pi.on("agent_end", (_, context) => ask(context, { hook_event_name: "Stop" }));
  pi.on("session_shutdown", (_, context) => ask(context, { hook_event_name: "SessionEnd" }));
}
