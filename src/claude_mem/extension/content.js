// Runs in claude.ai's tab. It does nothing until the side panel asks, and sends nothing anywhere else.

function messages() {
  const any = `${SITE.prompt}, ${SITE.reply}`;
  return [...document.querySelectorAll(any)].filter((node) => !node.parentElement.closest(any));
}

/** A conversation that shows no prompt, or several prompts and no reply, means that the selectors are out of date. */
function stateOf(roles) {
  const prompts = roles.filter((role) => role === "user").length;
  if (!roles.length) return SITE.conversationPath.test(location.pathname) ? "unreadable" : "empty";
  return prompts === 0 || (prompts > 1 && prompts === roles.length) ? "unreadable" : "ready";
}

const requests = {
  read() {
    const nodes = messages();
    const roleOf = (node) => (node.matches(SITE.prompt) ? "user" : "assistant");
    // Half a number would count as a wrong one.
    const finished = nodes.filter((node) => !node.closest(SITE.unfinished) && node.innerText.trim());
    const turns = finished.map((node) => ({ role: roleOf(node), text: node.innerText.toWellFormed() }));
    return { state: stateOf(nodes.map(roleOf)), turns, selection: String(getSelection()).trim() };
  },

  reveal({ turn }) {
    messages()
      .filter((node) => node.innerText.trim())
      .at(turn - 1)
      ?.scrollIntoView({ block: "center" });
    return true;
  },

  insert({ text }) {
    // An earlier prompt that is being edited has a box too; the one for a new message comes last.
    const box = [...document.querySelectorAll(SITE.messageBox)].at(-1);
    if (!box) return false;
    box.focus();
    getSelection().selectAllChildren(box);
    getSelection().collapseToStart();
    // The editor keeps its own copy of the text, and only this reaches it as typing does.
    return document.execCommand("insertText", false, `${text}\n`);
  },
};

chrome.runtime.onMessage.addListener((request, sender, respond) => respond(requests[request.action](request)));
