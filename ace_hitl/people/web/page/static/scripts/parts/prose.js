// Builds an agent's Markdown from the server's tree. Only what is listed here can come of it.

import { h } from "../core/dom.js";

const AS_THEY_ARE = "p br hr em strong s code pre blockquote ul li thead tbody tr".split(" ");
const PROTOCOLS = ["http:", "https:", "mailto:"];
const SIDES = ["left", "center", "right"];

const cell = ({ tag, side }, inside) => h(tag, { class: SIDES.includes(side) && side }, inside);

const BUILDERS = new Map([
  ...AS_THEY_ARE.map((tag) => [tag, (_, inside) => h(tag, inside)]),
  ["plain", (_, inside) => h("p.plain", inside)],
  ["caption", (_, inside) => h("div.caption", inside)],
  ["heading", (_, inside) => h("p.heading", inside)],
  ["ol", ({ start }, inside) => h("ol", { start: Number(start) }, inside)],
  ["table", (_, inside) => h("div.table", { tabindex: 0 }, h("table", inside))],
  ["th", cell],
  ["td", cell],
  ["a", link],
  [
    "img",
    ({ name }, inside, pictureOf) => [
      pictureOf(name),
      h("span.caption", `Attached picture ${name}`, inside.some(Boolean) && [": ", inside]),
    ],
  ],
]);

/** The destination is shown as the browser reads it, so a look-alike name appears as punycode. */
function link({ address, children }, inside) {
  const url = URL.canParse(address) && new URL(address);
  if (!url || !PROTOCOLS.includes(url.protocol) || url.username || url.password) {
    return children[0] === address ? address : [inside, ` (${address})`];
  }
  const to = (label) =>
    h("a", { href: url.href, target: "_blank", rel: "noopener noreferrer" }, label);
  const isBare = children.length === 1 && children[0] === address;
  return isBare ? to(url.href) : [to(inside), h("span.destination", ` (${url.href})`)];
}

/** `pictureOf` gives one of the event's own attachments. */
export function prose(nodes, pictureOf) {
  const build = (node) => {
    if (typeof node === "string") return node;
    const inside = node.children.map(build);
    return BUILDERS.get(node.tag)?.(node, inside, pictureOf) ?? inside;
  };
  return h("div.prose", nodes.map(build));
}
