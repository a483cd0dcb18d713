export default {
  id: "whydex",

  register(api) {
    api.on("before_prompt_build", async (event, run) => {
      // Others can write in a chat channel, and they must not be told of the user's projects.
      const isLocal = [undefined, "webchat"].includes(run.channel ?? run.messageProvider);
      const isTyped = run.trigger === "user" && (run.inputProvenance?.kind ?? "external_user") === "external_user";
      if (!isLocal || !isTyped) return;
      // It does not keep what is added, so no session is named: a note may be given again.
      const prompt = event.currentUserMessage ?? event.prompt;
      const prependContext = await ask("UserPromptSubmit", { cwd: run.workspaceDir, prompt });
      return prependContext ? { prependContext } : undefined;
    });
  },
};
