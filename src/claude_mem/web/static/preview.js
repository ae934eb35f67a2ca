import { latestOnly, onTyping, perform } from "./server.js";
import { byId, element } from "./shared/dom.js";

const fetchPreview = latestOnly(() => perform("preview", { prompt: byId("prompt").value }));

async function update() {
  try {
    const answer = await fetchPreview();
    if (answer) byId("previewed").replaceChildren(...new DOMParser().parseFromString(answer.html, "text/html").body.childNodes);
  } catch (error) {
    byId("previewed").replaceChildren(element("p", { class: "notice bad" }, error.message));
  }
}

onTyping(byId("prompt"), 200, update);
document.addEventListener("refreshed", update);
