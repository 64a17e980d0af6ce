// Small elements that several views use.

import { h } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { SEND_CAP, SEND_KEY } from "../core/selection.js";

const CAPS = { Enter: "↵", [SEND_KEY]: SEND_CAP, Escape: "esc" };

/**
 * `key` is the shortcut to show. One that is `held` looks off, but still says why if pressed.
 * One that changes anything has a name in `sends`: then Enter and Space do not press it.
 */
export function button(label, onclick, options = {}) {
  const { look = "", key, sign, held, sends, ...attributes } = options;
  return h(
    `button.button.${look}`,
    {
      type: "button",
      "data-key": String(label),
      "aria-disabled": held ? "true" : null,
      "aria-keyshortcuts": key?.replace("Ctrl", "Control").replace("⌘", "Meta"),
      "data-sends": sends,
      "aria-description": sends && `${SEND_KEY} presses it`,
      onclick,
      ...attributes,
    },
    sign && icon(sign),
    label,
    key && keyCap(key),
  );
}

export const keyCap = (key) =>
  h(
    `kbd.${key === SEND_KEY ? "send" : key.length === 1 ? "letter" : ""}`,
    { "aria-hidden": "true" },
    CAPS[key] ?? key,
  );
export const tag = (text, tone = "") => h(`span.tag.${tone}`, text);
export const plain = (text) => h("p.plain", text);
export const section = (key, title, ...content) =>
  h("section", { "data-key": key }, h("h3", title), content);

export function callout(tone, text, ...buttons) {
  const sign = { caution: "warning", bad: "alert" }[tone] ?? "info";
  return h(`div.callout.${tone}`, icon(sign), plain(text), buttons);
}

export function empty(sign, title, text, extra) {
  return h(
    sign === "search" ? "div.empty.unmatched" : "div.empty",
    icon(sign),
    h("h2", title),
    text && h("p", text),
    extra,
  );
}

export function head(title, ...facts) {
  return h("div.head", h(title.length > 110 ? "h2.long" : "h2", title), h("p.facts", facts));
}

export const fact = (tone, ...content) => h(`span.${tone}`, content);

export function linkLine(address, sign, text) {
  return h(
    "a.line",
    { href: address, "data-inside": true, "data-key": address },
    icon(sign, "accent"),
    h("span.name", text),
    icon("forward", "dim"),
  );
}
