import { latestOnly, onTyping, perform } from "./server.js";
import { byId, element, fill, tell } from "./shared/dom.js";

const words = byId("builder").dataset;
const source = byId("source");
const kindButtons = [...document.querySelectorAll(".kinds [data-kind]")];
const fetchAnchors = latestOnly((fields) => perform("anchor", fields));
const TONES = { sparse: "", good: "good", dense: "warn", "too dense": "bad" };
let text = "";
let spans = [];
let chosen = new Set();

function refuse(message) {
  tell(byId("refusal"), message);
  byId("working").hidden = true;
}

function drawText() {
  // The server counts code points, and JavaScript counts UTF-16 units.
  const characters = Array.from(text);
  const pieces = document.createDocumentFragment();
  let at = 0;
  for (const span of spans) {
    const button = element("button", { class: "anchor", "data-kind": span.kind, "data-span": span.id, title: span.kind }, span.text);
    pieces.append(characters.slice(at, span.start).join(""), button);
    at = span.end;
  }
  byId("tagged").replaceChildren(pieces, characters.slice(at).join(""));
}

function drawChoice() {
  for (const button of byId("tagged").children) button.ariaPressed = chosen.has(Number(button.dataset.span));
  for (const button of kindButtons) {
    const ids = idsOf(button.dataset.kind);
    const on = ids.filter((id) => chosen.has(id)).length;
    button.hidden = !ids.length;
    button.ariaPressed = on > 0;
    button.lastElementChild.textContent = `${on}/${ids.length}`;
  }
}

const idsOf = (kind) => spans.filter((span) => span.kind === kind).map((span) => span.id);

async function build(fields = {}) {
  const sent = source.value;
  if (sent.length > Number(words.most)) return refuse(words.tooLong);
  refuse("");
  byId("working").hidden = sent === text;
  const answer = await fetchAnchors({ text: sent, ...fields }).catch((error) => refuse(error.message));
  if (!answer) return;
  const retagged = sent !== text || answer.spans.length !== spans.length;
  [text, spans, chosen] = [sent, answer.spans, new Set(answer.chosen)];
  if (retagged) drawText();
  drawChoice();
  byId("working").hidden = true;
  byId("built").hidden = !text.trim();
  byId("needs-model").hidden = !answer.needs_model;
  byId("markdown").textContent = answer.markdown;
  byId("density").className = `notice ${TONES[answer.density.level]}`;
  byId("density").children[0].textContent = fill(words.count, answer.density);
  byId("density").children[1].textContent = answer.density.advice;
  byId("thin").hidden = answer.density.level === "good";
}

function choose(ids) {
  chosen = new Set(ids);
  drawChoice();
  build(source.value === text ? { chosen: [...chosen].join(",") } : {});
}

function toggle(ids) {
  const switched = new Set(ids);
  choose(ids.some((id) => chosen.has(id)) ? [...chosen].filter((id) => !switched.has(id)) : [...chosen, ...ids]);
}

function use(content) {
  source.value = content;
  build();
}

async function readFile(file) {
  if (file.size > 4 * Number(words.most)) return refuse(words.tooLong);
  let content;
  try {
    content = new TextDecoder("utf-8", { fatal: true }).decode(await file.arrayBuffer());
  } catch {
    return refuse(words.notText);
  }
  if (content.includes("\0")) return refuse(words.notText);
  return content.trim() ? use(content) : refuse(words.empty);
}

async function download({ target: button }) {
  const label = button.textContent;
  Object.assign(button, { disabled: true, textContent: button.dataset.busy });
  await perform("download-tagger").then(() => build(), (error) => refuse(error.message));
  Object.assign(button, { disabled: false, textContent: label });
}

onTyping(source, 400, () => build());
byId("tagged").addEventListener("click", ({ target }) => target.dataset.span && toggle([Number(target.dataset.span)]));
for (const button of kindButtons) button.addEventListener("click", () => toggle(idsOf(button.dataset.kind)));
byId("all").addEventListener("click", () => choose(spans.map((span) => span.id)));
byId("none").addEventListener("click", () => choose([]));
byId("thin").addEventListener("click", () => build({ thin: "" }));
byId("example").addEventListener("click", () => use(words.example));
byId("download").addEventListener("click", download);
byId("choose-file").addEventListener("click", () => byId("file").click());
byId("file").addEventListener("change", async ({ target }) => {
  await readFile(target.files[0]);
  target.value = "";
});
