// Written by `make docs`.
import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

const HOME = process.env.PI_CODING_AGENT_DIR || join(homedir(), ".pi", "agent");
const MAIN = fileURLToPath(new URL("../__main__.py", import.meta.url));
const WORDS = ["-I", "-S", MAIN, "plugin", "pi"];
const CLIENT = {
  hook: ["python3", ...WORDS, "hook"],
  bridge: { command: "python3", args: [...WORDS, "mcp"] },
  isNeedless: existsSync(join(HOME, "extensions", "rembric.js")),
};

import { spawn } from "node:child_process";

// The hook leaves by itself after 4 s. This is for one that cannot.
const LONGEST_MS = 5000;
const NOTHING = { block: "", notice: "" };

let pending = Promise.resolve(NOTHING);

/** Hands one event to the client, after those before it. It never rejects. */
function send(name, session, cwd, fields = {}) {
  const payload = { hook_event_name: name, session_id: session, cwd, ...fields };
  pending = pending.then(() => runHook(payload)).catch(() => NOTHING);
  return pending;
}

function runHook(payload) {
  return new Promise((resolve, reject) => {
    const input = JSON.stringify(payload);
    const [program, ...args] = CLIENT.hook;
    const child = spawn(program, args, { stdio: ["pipe", "pipe", "ignore"], windowsHide: true });
    const output = [];
    const timer = setTimeout(() => {
      child.kill("SIGKILL");
      reject();
    }, LONGEST_MS);
    const finish = () => {
      clearTimeout(timer);
      resolve(Buffer.concat(output).toString());
    };
    child.on("error", finish).on("close", finish);
    child.stdout.on("data", (chunk) => output.push(chunk));
    child.stdin.on("error", () => {}).end(input);
  }).then((output) => {
    const reply = JSON.parse(output || "{}");
    const block = reply.hookSpecificOutput?.additionalContext ?? "";
    return { block, notice: reply.systemMessage ?? "" };
  });
}

/** A throw in a handler would cost the user's turn. */
function harmless(handler) {
  return async (...args) => {
    try {
      return await handler(...args);
    } catch {
      return undefined;
    }
  };
}

function textOf(parts) {
  const texts = parts.filter((part) => part.type === "text" && !part.synthetic);
  return texts.map((part) => part.text).join("\n");
}

// A reload, and any reason that Pi adds later, is the same session going on.
const CLOSING = ["quit", "new", "resume", "fork"];

const OUR_TOOLS = "mcp__rembric__";

/** A result is one line until the user expands it. */
async function collapseResults(pi) {
  const { Text } = await import("@earendil-works/pi-tui");
  pi.registerToolRenderer((tool, next) => {
    if (!tool.startsWith(OUR_TOOLS)) return next();
    const name = tool.slice(OUR_TOOLS.length).replace("_", ".");
    return {
      renderCall: (_, theme, { isPartial }) =>
        new Text(isPartial ? theme.fg("toolTitle", name) : "", 0, 0),
      renderResult({ content }, { expanded, isPartial }, theme, { isError, keyText }) {
        if (isPartial) return new Text("", 0, 0);
        const head = `${isError ? theme.fg("error", "✗") : theme.fg("success", "✓")} ${name}`;
        const text = textOf(content);
        if (expanded) return new Text(`${head}\n${text}`, 0, 0);
        const size = `${text.length.toLocaleString("en")} characters`;
        const hint = ` · ${size} · ${keyText("app.tools.expand")} to expand`;
        return new Text(head + theme.fg("dim", hint), 0, 0);
      },
    };
  });
}

export default async function (pi) {
  if (CLIENT.isNeedless) return;
  const on = (name, handler) => pi.on(name, harmless(handler));
  const hidden = (content) => ({ customType: "rembric", content, display: false });

  async function tell(ctx, name, fields) {
    const { block, notice } = await send(name, ctx.sessionManager.getSessionId(), ctx.cwd, fields);
    if (notice) harmless(() => ctx.ui.notify(notice, "info"))();
    return block;
  }

  harmless(() => pi.registerMcpServer("rembric", { ...CLIENT.bridge, exposure: "direct" }))();

  on("session_start", async ({ reason }, ctx) => {
    if (reason === "reload") return;
    const hasHistory = ctx.sessionManager.getEntries().some((entry) => entry.type === "message");
    const source = hasHistory ? "resume" : "startup";
    await tell(ctx, "SessionStart", { source, attended: ctx.hasUI });
  });

  on("before_agent_start", async ({ prompt }, ctx) => {
    const block = await tell(ctx, "UserPromptSubmit", { prompt });
    return block ? { message: hidden(block) } : undefined;
  });

  on("tool_result", async (event, ctx) => {
    const { toolName, toolCallId, input, content, isError, structuredContent } = event;
    const exitCode = structuredContent?.exit_code;
    const call = { toolName, toolCallId, input, output: textOf(content), isError, exitCode };
    const text = await tell(ctx, "AfterTool", call);
    return text ? { content: [...content, { type: "text", text }], structuredContent } : undefined;
  });

  on("agent_end", async ({ messages }, ctx) => {
    const answer = messages.findLast((message) => message.role === "assistant");
    await tell(ctx, "Stop", { last_assistant_message: textOf(answer?.content ?? []) });
  });

  on("session_before_compact", async (_, ctx) => {
    await tell(ctx, "PreCompact");
  });

  on("session_compact", async ({ compactionEntry }, ctx) => {
    await tell(ctx, "PostCompact", { compact_summary: compactionEntry.summary });
    const block = await tell(ctx, "SessionStart", { source: "compact" });
    if (block) pi.sendMessage(hidden(block));
  });

  on("session_shutdown", async ({ reason, targetSessionFile }, ctx) => {
    const isSame = reason === "resume" && targetSessionFile === ctx.sessionManager.getSessionFile();
    if (CLOSING.includes(reason) && !isSame) await tell(ctx, "SessionEnd", { reason });
    await pending;
  });

  await harmless(collapseResults)(pi);
}
