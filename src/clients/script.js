// `whydex setup` wrote this file, and `whydex setup --remove` deletes it.
import { execFile } from "node:child_process";

const [whydex, ...hookArguments] = HOOK_WORDS;

// Resolves to the hook's text, or to nothing. A hook that fails must not stop the prompt.
function ask(hook_event_name, fields) {
  return new Promise((resolve) => {
    const options = { timeout: 5000, windowsHide: true };
    const hook = execFile(whydex, hookArguments, options, (_error, printed) => resolve(printed));
    hook.stdin?.on("error", () => {});
    hook.stdin?.end(JSON.stringify({ hook_event_name, ...fields }));
  })
    .then((printed) => JSON.parse(printed).hookSpecificOutput.additionalContext)
    .catch(() => undefined);
}

