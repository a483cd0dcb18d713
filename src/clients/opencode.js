const mcpServer = { type: "local", command: [whydex, "mcp"] };
const startOver = ({ sessionID }) => ask("SessionStart", { session_id: sessionID, source: "compact" });

// opencode 1 calls `server`, and opencode 2 calls `setup`. Neither takes synthetic text for the user's own.
export default {
  id: "whydex",

  async server({ directory: cwd }) {
    ask("SessionStart", { cwd });
    return {
      async config(config) {
        config.mcp = { whydex: mcpServer, ...config.mcp };
      },
      async "chat.message"({ sessionID }, { message, parts }) {
        const typed = parts.filter((part) => part.type === "text" && !part.synthetic);
        const prompt = typed.map((part) => part.text).join("\n");
        const text = prompt && (await ask("UserPromptSubmit", { session_id: sessionID, cwd, prompt }));
        if (text) {
          // Parts are sorted by their ids.
          const id = `${parts.at(-1).id}w`;
          parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
        }
      },
      "experimental.session.compacting": startOver,
    };
  },

  async setup({ location, mcp, session }) {
    // opencode 1 may call this too, with less to hook into.
    if (!mcp || !session) return;
    const cwd = location.directory;
    ask("SessionStart", { cwd });
    await mcp.transform((servers) => {
      if (!servers.get("whydex")) servers.set("whydex", { ...mcpServer, codemode: false });
    });
    await session.hook("prompt", async ({ sessionID, prompt }) => {
      const text = await ask("UserPromptSubmit", { session_id: sessionID, cwd, prompt: prompt.text });
      if (text) await session.synthetic({ sessionID, text, resume: false });
    });
    await session.hook("compaction", startOver);
  },
};
