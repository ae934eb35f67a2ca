// Keeps the page current: it fetches the page again and replaces the regions that differ.
import { byId, tell } from "./shared/dom.js";
import { app, latestOnly, request, requestJson } from "./server.js";

const POLL_MS = 1000;
const HIDDEN_POLL_MS = 30000;
const served = new Map([...document.querySelectorAll("[data-region]")].map((region) => [region.id, region.outerHTML]));
let timer;

export const rowsOf = (root = document) => [...root.querySelectorAll("[data-row]")];

export function focusRow(row) {
  row?.querySelector("[id]")?.focus({ preventScroll: true });
  row?.scrollIntoView({ block: "nearest" });
}

/** Keeps the keyboard's place and what the reader unfolded. */
function replaceRegion(old, fresh) {
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const place = rowsOf(old).indexOf(focused?.closest("[data-row]"));
  const folds = [...old.querySelectorAll("details[id]")].map((fold) => [fold.id, fold.open]);
  old.replaceWith(fresh);
  for (const [id, open] of folds) byId(id)?.toggleAttribute("open", open);
  if (focused?.id && byId(focused.id)) byId(focused.id).focus({ preventScroll: true });
  else if (place >= 0) focusRow(rowsOf(fresh)[place] ?? rowsOf(fresh).at(-1));
}

const fetchPage = latestOnly(async () => {
  const text = await (await request(location.href)).text();
  return new DOMParser().parseFromString(text, "text/html");
});

export async function refresh() {
  const page = await fetchPage();
  if (!page) return;
  if (!page.getElementById("app")) throw new Error(page.querySelector(".empty p")?.textContent ?? app.dataset.unreachable);
  app.dataset.stamp = page.getElementById("app").dataset.stamp;
  for (const fresh of page.querySelectorAll("[data-region]")) {
    if (served.get(fresh.id) === fresh.outerHTML || !byId(fresh.id)) continue;
    served.set(fresh.id, fresh.outerHTML);
    replaceRegion(byId(fresh.id), fresh);
  }
  document.dispatchEvent(new Event("refreshed"));
}

/** Goes to another state of the same page without losing the scroll position. */
export function show(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", address);
  return refresh();
}

/** Text that is being selected, or an open dialog or menu, is not changed under the reader's hands. */
function busy() {
  const selecting = !getSelection().isCollapsed && getSelection().anchorNode.parentElement.closest("[data-region]");
  return selecting || document.querySelector("dialog[open], #switcher[open]");
}

async function pulse() {
  try {
    const { stamp } = await requestJson(app.dataset.pulse);
    if (stamp !== app.dataset.stamp && !busy()) await refresh();
    tell(byId("trouble"), "");
  } catch (error) {
    tell(byId("trouble"), error.message);
  }
  schedule(document.hidden ? HIDDEN_POLL_MS : POLL_MS);
}

function schedule(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(pulse, milliseconds);
}

export function keepCurrent() {
  document.addEventListener("visibilitychange", () => schedule(0));
  schedule(POLL_MS);
}
