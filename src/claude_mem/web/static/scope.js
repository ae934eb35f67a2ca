// The MemScope panel of a stored conversation.
import { latestOnly, requestJson } from "./server.js";
import { byId, element } from "./shared/dom.js";
import { drawReport } from "./shared/memscope.js";

const fetchReport = latestOnly(requestJson);
const drawn = new WeakMap();

async function draw() {
  const panel = byId("memscope");
  if (!panel) return;
  try {
    const report = await fetchReport(panel.dataset.report);
    if (!report || drawn.get(panel) === JSON.stringify(report)) return;
    drawn.set(panel, JSON.stringify(report));
    panel.replaceChildren(drawReport(report, (turn) => `${panel.dataset.transcript}&turn=${report.turn_ids[turn - 1] ?? ""}`));
  } catch (error) {
    drawn.delete(panel);
    panel.replaceChildren(element("p", { class: "notice bad" }, error.message));
  }
}

document.addEventListener("refreshed", draw);
draw();
