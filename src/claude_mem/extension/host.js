// Requests to claude-mem on this machine. The browser starts it, and ends it when the panel closes.
import { say } from "./shared/words.js";

const HOST = "claude_mem.host";
const waiting = new Map();
let port = null;
let lastId = 0;

function failAll(message) {
  for (const { reject } of waiting.values()) reject(new Error(message));
  waiting.clear();
}

function connect() {
  const opened = chrome.runtime.connectNative(HOST);
  opened.onMessage.addListener(({ id, result, error }) => {
    if (id === null) return failAll(error);
    if (error) waiting.get(id)?.reject(new Error(error));
    else waiting.get(id)?.resolve(result);
    waiting.delete(id);
  });
  opened.onDisconnect.addListener(() => {
    port = null;
    const cause = chrome.runtime.lastError?.message ?? "";
    failAll(`${say("Cannot reach claude-mem. Run: claude-mem install --client chrome")}\n${cause}`);
  });
  return opened;
}

export function askHost(action, fields = {}) {
  return new Promise((resolve, reject) => {
    waiting.set(++lastId, { resolve, reject });
    port ??= connect();
    port.postMessage({ id: lastId, action, ...fields });
  });
}
