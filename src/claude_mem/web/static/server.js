// Requests to the viewer. A failure is an Error whose message can be shown as it is.
import { byId } from "./shared/dom.js";

export const app = byId("app");

export async function request(address, options) {
  try {
    return await fetch(address, options);
  } catch {
    throw new Error(app.dataset.unreachable);
  }
}

export async function requestJson(address, options = {}) {
  const response = await request(address, { ...options, headers: { Accept: "application/json" } });
  // A later run on the same port has another token.
  if (response.status === 403) throw new Error(app.dataset.unreachable);
  const answer = await response.json().catch(() => ({ error: `${response.status} ${response.statusText}` }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

export function perform(action, fields = {}, address = app.dataset.do) {
  const body = JSON.stringify(fields, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
  return requestJson(address.replace("ACTION", action), { method: "POST", body });
}

/** Wraps an async function so that a call which a later one has overtaken gives null. */
export function latestOnly(task) {
  let calls = 0;
  return async (...values) => {
    const call = ++calls;
    const result = await task(...values);
    return call === calls ? result : null;
  };
}

/** Calls `task` once typing has paused, and not in the middle of composing a Chinese word. */
export function onTyping(node, milliseconds, task) {
  let timer;
  for (const kind of ["input", "compositionend"]) {
    node.addEventListener(kind, (event) => {
      clearTimeout(timer);
      if (!event.isComposing) timer = setTimeout(task, milliseconds, event);
    });
  }
}
