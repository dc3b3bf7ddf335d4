export const Rembric = async ({ client, directory }) => {
  const sessions = new Map();

  function remember(info, source) {
    if (!sessions.has(info.id)) {
      const isSubagent = Boolean(info.parentID) || /subagent\)$/.test(info.title ?? "");
      sessions.set(info.id, { id: info.id, isSubagent, source, texts: new Map() });
    }
    return sessions.get(info.id);
  }

  /** A resumed session announces nothing, so opencode is asked whose it is. */
  async function lookUp(id) {
    if (sessions.has(id)) return sessions.get(id);
    const found = await harmless(() => client.session.get({ path: { id } }))();
    return remember({ ...found?.data, id }, "resume");
  }

  function opened(id) {
    const session = sessions.get(id);
    return session?.isOpen ? session : undefined;
  }

  async function tell(session, name, fields) {
    const { block, notice } = await send(name, session.id, directory, fields);
    if (notice) {
      harmless(() => client.tui.showToast({ body: { message: notice, variant: "info" } }))();
    }
    return block;
  }

  function open(session) {
    // opencode does not say when the user leaves a session. Two open ones would make it a guess
    // which of them a saved memory came from.
    for (const other of sessions.values()) {
      if (other.isOpen && !other.isBusy) close(other, "switch");
    }
    tell(session, "SessionStart", { source: session.source });
    Object.assign(session, { isOpen: true, source: "resume" });
  }

  function finishTurn(session) {
    const answer = session.isBusy && session.texts.get(session.answerId);
    if (session.isBusy) tell(session, "Stop", { last_assistant_message: answer || "" });
    session.isBusy = false;
    session.texts.clear();
  }

  function close(session, reason) {
    finishTurn(session);
    tell(session, "SessionEnd", { reason });
    session.isOpen = false;
  }

  const events = {
    "message.updated"(session, { info }) {
      if (info.role === "assistant") session[info.summary ? "summaryId" : "answerId"] = info.id;
    },
    "message.part.updated"(session, { part }) {
      if (part.type === "text" && !part.synthetic) session.texts.set(part.messageID, part.text);
      if (part.type === "tool" && part.state.status === "error") {
        // Too late to add to the result, so it is only captured.
        const { input, error } = part.state;
        tell(session, "ToolError", { tool: part.tool, callID: part.callID, args: input, error });
      }
    },
    "session.compacted"(session) {
      tell(session, "PostCompact", { compact_summary: session.texts.get(session.summaryId) });
      session.restored = tell(session, "SessionStart", { source: "compact" });
    },
    "session.idle": finishTurn,
    "session.deleted": (session) => close(session, "deleted"),
  };

  const hooks = {
    config(config) {
      const command = [CLIENT.bridge.command, ...CLIENT.bridge.args, "--directory", directory];
      const enabled = config.mcp?.rembric?.enabled ?? true;
      config.mcp = { ...config.mcp, rembric: { type: "local", command, enabled } };
    },
    event({ event: { type, properties } }) {
      if (type === "session.created") remember(properties.info, "startup");
      const { sessionID, part, info } = properties;
      const session = opened(sessionID ?? part?.sessionID ?? info?.sessionID ?? info?.id);
      if (session) events[type]?.(session, properties);
    },
    async "chat.message"({ sessionID }, { message, parts }) {
      const session = await lookUp(sessionID);
      if (session.isSubagent) return;
      if (!session.isOpen) open(session);
      session.isBusy = true;
      const text = await tell(session, "UserPromptSubmit", { prompt: textOf(parts) });
      const last = parts.at(-1)?.id;
      if (text && last) {
        const ids = { id: `${last}r`, sessionID, messageID: message.id };
        parts.push({ ...ids, type: "text", synthetic: true, text });
      }
    },
    async "tool.execute.after"({ sessionID, tool, callID, args }, result) {
      const session = opened(sessionID);
      const block = session && (await tell(session, "AfterTool", { tool, callID, args, result }));
      if (!block) return;
      if (typeof result.output === "string") result.output += `\n\n${block}`;
      else result.content.push({ type: "text", text: block });
    },
    async "experimental.session.compacting"({ sessionID }) {
      const session = opened(sessionID);
      if (!session) return;
      session.restored = undefined;
      await tell(session, "PreCompact");
    },
    // The one hook that reaches the request which follows a compaction.
    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      const block = await sessions.get(sessionID)?.restored;
      if (block) system.push(block);
    },
    // Nobody waits for `event`, so what it began is finished here.
    async dispose() {
      for (const session of sessions.values()) if (session.isOpen) close(session, "exit");
      await pending;
    },
  };
  return Object.fromEntries(Object.entries(hooks).map(([name, hook]) => [name, harmless(hook)]));
};
