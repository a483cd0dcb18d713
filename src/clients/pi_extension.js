function send(event, context, fields) {
  return ask(event, { ...fields, cwd: context.cwd, session_id: context.sessionManager.getSessionId() });
}

export default function (pi) {
  pi.on("before_agent_start", async ({ prompt }, context) => {
    const content = prompt && (await send("UserPromptSubmit", context, { prompt }));
    return content ? { message: { customType: "whydex", content, display: false } } : undefined;
  });
  pi.on("session_start", (_, context) => send("SessionStart", context));
  pi.on("session_compact", (_, context) => send("SessionStart", context, { source: "compact" }));
  pi.on("agent_end", (_, context) => send("Stop", context));
  pi.on("session_shutdown", (_, context) => send("SessionEnd", context));
}
