// A proposal's diff. Rows are built in chunks as they come near the screen, so a long one is quick.

import { get, path } from "../core/api.js";
import { h, own } from "../core/dom.js";
import { number, several } from "../core/words.js";
import { reader } from "../parts/pane.js";
import { button, callout } from "../parts/widgets.js";

const CHUNK = 80;
const LINES = ["added", "removed", "context"];

/** `drawn` is called whenever more of it can be seen. */
export function diffOf(id, drawn) {
  const element = own(h("section.diff", { "aria-label": "Diff" }));

  async function load() {
    // Empty terms never count as seen, so nothing is approved before the diff is here.
    element.replaceChildren(h("div.chunk", { "data-terms": true, "--lines": 4 }));
    try {
      show(await get(path`/page/events/${id}/diff`));
    } catch (refusal) {
      element.prepend(callout("bad", refusal.message, button("Try again", load)));
    }
    drawn();
  }

  function show(rows) {
    const unbuilt = new Map();
    for (let at = 0; at < rows.length; at += CHUNK) {
      const part = rows.slice(at, at + CHUNK);
      unbuilt.set(h("div.chunk", { "data-terms": true, "--lines": part.length }), part);
    }
    const build = (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        nearing.unobserve(target);
        target.replaceChildren(...unbuilt.get(target).map(rowElement));
      }
      drawn();
    };
    const nearing = new IntersectionObserver(build, { root: reader, rootMargin: "200% 0px" });
    const highest = rows.reduce((most, [, , line]) => Math.max(most, line), 0);
    element.style.setProperty("--digits", String(highest).length);
    element.replaceChildren(tally(rows), ...unbuilt.keys());
    for (const chunk of unbuilt.keys()) nearing.observe(chunk);
  }

  load();
  return element;
}

function tally(rows) {
  const count = (wanted) => rows.filter(([kind]) => kind === wanted).length;
  return h(
    "p.tally",
    h("span", several(count("file"), "file")),
    h("span.good", `+${number(count("added"))}`),
    h("span.bad", `−${number(count("removed"))}`),
  );
}

function rowElement([kind, text, line]) {
  if (!LINES.includes(kind)) return h(`div.is-${kind}`, h("span.text", text));
  return h(
    `div.is-${kind}`,
    h("span.number", { "aria-hidden": "true" }, line),
    h("span.mark", text[0]),
    h("span.text", text.slice(1)),
  );
}
