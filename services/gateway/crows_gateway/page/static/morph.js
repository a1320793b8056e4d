// Changes a live element to match a freshly fetched one, touching only what differs.
// Focus, typed text, ticks and opened details therefore survive. Children are matched by id, else by order.

const isOurs = (name) => name === "open" || name === "aria-disabled" || name.startsWith("data-is-");
const keyOf = (node) => node.id || node.nodeName;

/** `special` maps an id to a function that updates that element's children in its own way. */
export function morph(node, fresh, special = {}) {
  if (node.nodeType !== Node.ELEMENT_NODE) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.hasAttribute("data-is-filled")) return;
  for (const name of node.getAttributeNames()) {
    if (!isOurs(name) && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (!isOurs(name) && node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  (special[node.id] ?? morphChildren)(node, fresh, special);
}

export function morphChildren(parent, fresh, special) {
  const unused = Map.groupBy([...parent.childNodes].reverse(), keyOf);
  const children = [...fresh.childNodes].map((child) => {
    const match = unused.get(keyOf(child))?.pop();
    if (match) morph(match, child, special);
    return match ?? child;
  });
  for (const node of [...unused.values()].flat()) node.remove();
  arrange(parent, children);
}

/** Puts `children` in order around the one that has the focus, which moving would take away. */
function arrange(parent, children) {
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next || child.contains(document.activeElement)) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}
