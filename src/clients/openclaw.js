const isLocal = (channel) => [undefined, "webchat"].includes(channel);

export default {
  id: "whydex",

  register(api) {
    // Others can write and read in a chat channel, and they must not be told of the user's projects.
    api.on("before_tool_call", (event, run) => {
      const { channel, senderIsOwner } = run.requester ?? {};
      const isGroup = /:(group|channel):/.test(run.sessionKey ?? "");
      const isAlone = !isGroup && (isLocal(channel) || senderIsOwner === true);
      if (isAlone || !event.toolName.startsWith("whydex__")) return;
      return { block: true, blockReason: "whydex answers only its owner, and never in a group." };
    });
    api.on("before_prompt_build", async (event, run) => {
      const isTyped = run.trigger === "user" && (run.inputProvenance?.kind ?? "external_user") === "external_user";
      if (!isLocal(run.channel ?? run.messageProvider) || !isTyped) return;
      // It does not keep what is added, so no session is named: a note may be given again.
      const prompt = event.currentUserMessage ?? event.prompt;
      const prependContext = await ask("UserPromptSubmit", { cwd: run.workspaceDir, prompt });
      return prependContext ? { prependContext } : undefined;
    });
  },
};
