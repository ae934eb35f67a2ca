import { askHost } from "./host.js";
import { byId, element, tell } from "./shared/dom.js";
import { copyButton, drawReport } from "./shared/memscope.js";
import { say } from "./shared/words.js";

const POLL_MS = 1500;
// A conversation is briefly blank while it loads.
const BLANK_READS_ALLOWED = 1;
let analysed = "";
let blankReads = 0;

/** Null when the active tab is not claude.ai, or was opened before the extension. */
async function askPage(action, fields = {}) {
  const [tab] = await chrome.tabs.query({ active: true, currentWindow: true });
  return tab ? chrome.tabs.sendMessage(tab.id, { action, ...fields }).catch(() => null) : null;
}

function showTrouble(message) {
  byId("trouble").hidden = !message;
  byId("trouble").firstElementChild.textContent = message;
}

function showOutcome(tone, message) {
  byId("outcome").className = `notice ${tone}`;
  tell(byId("outcome"), message);
}

function describe(state) {
  if (state === "empty") return say("MemScope starts with the first message.");
  if (state === "unreadable") {
    return say("Cannot read this conversation: claude.ai may have changed its layout. Update claude-mem. Saving a selection still works.");
  }
  return state === "ready" ? "" : say("Open a conversation on claude.ai. If one is open, reload its tab.");
}

async function refresh() {
  const page = await askPage("read");
  blankReads = page?.state === "unreadable" ? blankReads + 1 : 0;
  byId("page-state").classList.toggle("warn", blankReads > 0);
  tell(byId("page-state"), blankReads && blankReads <= BLANK_READS_ALLOWED ? "" : describe(page?.state));
  const turns = page?.state === "ready" ? JSON.stringify(page.turns) : "";
  if (turns === analysed) return;
  analysed = turns;
  if (!turns) return byId("report").replaceChildren();
  try {
    const report = await askHost("memscope", { turns: page.turns });
    byId("report").replaceChildren(drawReport(report, (turn) => `#${turn}`));
  } catch (error) {
    byId("report").replaceChildren();
    throw error;
  }
}

async function watch() {
  await refresh().catch((error) => showTrouble(error.message));
  setTimeout(watch, POLL_MS);
}

async function loadProjects() {
  const projects = await askHost("projects");
  const repeated = (project) => projects.some((other) => other !== project && other.name === project.name);
  const label = (project) => (project.root && repeated(project) ? `${project.name} (${project.root})` : project.name);
  byId("project").replaceChildren(...projects.map((project) => element("option", { value: project.id }, label(project))));
}

function start() {
  showTrouble("");
  analysed = "";
  loadProjects().catch((error) => showTrouble(error.message));
}

async function insertBriefing() {
  const { text, tokens, off } = await askHost("briefing", { project: byId("project").value });
  if (off) return showOutcome("warn", say("Memory is off in this project."));
  if (!text) return showOutcome("", say("This project has no memories yet, so there is no briefing."));
  if (await askPage("insert", { text })) {
    return showOutcome("good", say("The briefing ({n} tokens) is in the message box, not yet sent.", { n: tokens }));
  }
  showOutcome("warn", say("The message box was not found. Copy the briefing from here."));
  byId("briefing").replaceChildren(element("pre", { class: "stored" }, text), copyButton(text));
}

/** The person reads, and may reword, the selection before it is saved in their name. */
async function draftSelection() {
  const selection = (await askPage("read"))?.selection;
  if (!selection) return showOutcome("", say("Select text in the conversation to save it as a memory."));
  byId("text").value = selection;
  byId("draft").hidden = false;
  byId("text").focus();
}

async function saveDraft() {
  const { action, replaced } = await askHost("save", { project: byId("project").value, text: byId("text").value.toWellFormed() });
  const values = { project: byId("project").selectedOptions[0]?.textContent ?? "personal", text: replaced[0] };
  byId("draft").hidden = true;
  if (replaced.length) return showOutcome("good", say("Saved to {project}. It replaces “{text}”.", values));
  showOutcome("good", action === "merged" ? say("Already saved in {project}.", values) : say("Saved to {project}.", values));
}

function onPress(id, task) {
  byId(id).addEventListener("click", async (event) => {
    event.preventDefault();
    showOutcome("", "");
    byId("briefing").replaceChildren();
    byId(id).disabled = true;
    await task().catch((error) => showOutcome("bad", error.message));
    byId(id).disabled = false;
  });
}

document.documentElement.lang = navigator.language.startsWith("zh") ? "zh-CN" : "en";
for (const node of document.querySelectorAll("[data-say]")) node.textContent = say(node.textContent);
onPress("insert", insertBriefing);
onPress("select", draftSelection);
onPress("save", saveDraft);
byId("cancel").addEventListener("click", () => (byId("draft").hidden = true));
byId("retry").addEventListener("click", start);
byId("report").addEventListener("click", (event) => {
  if (!event.target.hash) return;
  event.preventDefault();
  askPage("reveal", { turn: Number(event.target.hash.slice(1)) });
});
start();
watch();
