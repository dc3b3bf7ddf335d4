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
