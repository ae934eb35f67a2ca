/** An element whose children are nodes or plain text, never markup. Children that are false or null are left out. */
export function element(tag, attributes = {}, ...children) {
  const node = ["svg", "rect"].includes(tag)
    ? document.createElementNS("http://www.w3.org/2000/svg", tag)
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.flat().filter((child) => child !== false && child != null));
  return node;
}

export function byId(id) {
  return document.getElementById(id);
}

/** Shows a message in its element, or hides the element when there is none. */
export function tell(node, message) {
  if (node.textContent !== message) node.textContent = message;
  node.hidden = !message;
}

/** Puts values in the place of {names}. */
export function fill(text, values = {}) {
  return text.replace(/\{(\w+)\}/g, (_, name) => values[name].toLocaleString("en"));
}
