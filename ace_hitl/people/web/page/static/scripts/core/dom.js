// Builds and updates the DOM. Text only ever becomes a text node, with its tricks spelled out.

// The same characters as in ace_hitl.model.text.visible.
const DECEPTIVE =
  /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff\ud800-\udfff]/gu;

export function visible(text) {
  const spelled = (found) => `\\u${found.charCodeAt(0).toString(16).padStart(4, "0")}`;
  return String(text).replaceAll("\r\n", "\n").replace(DECEPTIVE, spelled);
}

export const byId = (id) => document.getElementById(id);

const isAbsent = (value) => value === null || value === undefined || value === false;

function nodesOf(children) {
  return children
    .flat(Infinity)
    .filter((child) => !isAbsent(child) && child !== "")
    .map((child) => (child instanceof Node ? child : document.createTextNode(visible(child))));
}

/** h("a.row.over", {href}, "text"). The attributes may be left out; `--name` sets a CSS variable. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ").trim();
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (isAbsent(value)) continue;
    if (name.startsWith("on")) element[name] = value;
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else element.setAttribute(name, value === true ? "" : visible(value));
  }
  for (const node of nodesOf(children)) element.append(node);
  return element;
}

const kept = new WeakSet();

/** Marks an element that looks after itself. `patch` puts it in place, and never looks inside. */
export function own(element) {
  kept.add(element);
  return element;
}

/**
 * Makes `parent` hold `children`, by changing as little as it can. What stays the same keeps its
 * focus, its selection and its scroll position.
 */
export function patch(parent, ...children) {
  const spare = Map.groupBy(
    [...parent.childNodes].filter((node) => !kept.has(node)),
    kindOf,
  );
  const wanted = nodesOf(children).map((node) => {
    const twin = kept.has(node) ? null : spare.get(kindOf(node))?.shift();
    return twin ? update(twin, node) : node;
  });
  const staying = new Set(wanted);
  for (const node of [...parent.childNodes]) if (!staying.has(node)) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    // Moving an element would take the focus from it, so the others move around it.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

const kindOf = (node) => `${node.nodeName} ${node.dataset?.key ?? node.classList?.[0]}`;

function update(old, fresh) {
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    if (name === "style") old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  old.onclick = fresh.onclick;
  patch(old, [...fresh.childNodes]);
  return old;
}

/** Whether the list and the pane are side by side. */
/** Not a phone, whichever way it is held. narrow.css has the opposite. */
export const wide = matchMedia("(min-width: 64rem), (min-width: 48rem) and (min-height: 30rem)");
