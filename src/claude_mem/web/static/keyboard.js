// A key presses the nearest control whose data-key names it: in the current row, or else outside the rows.
import { focusRow, rowsOf } from "./live.js";
import { app } from "./server.js";
import { byId } from "./shared/dom.js";

let prefix = "";

function move(step) {
  const rows = rowsOf();
  const current = rows.indexOf(document.activeElement.closest("[data-row]"));
  const firstInView = rows.findIndex((row) => row.getBoundingClientRect().top >= 0);
  focusRow(rows[current < 0 ? Math.max(0, firstInView) : current + step]);
}

function press(key) {
  const selector = `[data-key="${CSS.escape(key)}"]`;
  const control =
    document.activeElement.closest("[data-row]")?.querySelector(selector) ??
    [...document.querySelectorAll(selector)].find((one) => !one.closest("[data-row]"));
  control?.click();
  return Boolean(control);
}

/** Whether the key was one of ours. */
function handle(key) {
  const typed = prefix + key;
  prefix = typed === "g" ? "g " : "";
  if (typed === "j" || typed === "k") move(typed === "j" ? 1 : -1);
  else if (typed === "/") byId("search") ? byId("search").select() : location.assign(app.dataset.search);
  else if (typed === "Escape" && byId("switcher").open) byId("switcher").open = false;
  else return press(typed);
  return true;
}

export function listenToKeys() {
  document.addEventListener("keydown", (event) => {
    if (event.isComposing) return;
    const dialog = document.querySelector("dialog[open]");
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) dialog?.querySelector("form")?.requestSubmit();
    if (dialog || event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.target.matches("input, textarea, select")) {
      const leavesSearch = event.target.id === "search" && event.key === "ArrowDown";
      if (event.key !== "Escape" && !leavesSearch) return;
      event.preventDefault();
      event.target.blur();
      if (leavesSearch) move(1);
    } else if ((!event.repeat || "jk".includes(event.key)) && handle(event.key)) {
      event.preventDefault();
    }
  });
}
