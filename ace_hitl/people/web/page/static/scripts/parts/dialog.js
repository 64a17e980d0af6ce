// A modal dialog. The browser keeps the focus inside it, and gives that back afterwards.

import { h } from "../core/dom.js";
import { hold } from "../core/guard.js";
import { SEND_KEY } from "../core/selection.js";
import { changed } from "../core/store.js";
import { button } from "./widgets.js";

const DOUBLE_TAP_MS = 500;
const DOUBLE_TAP_PX = 32;
let firstClick = null;

const topDialog = () => [...document.querySelectorAll("dialog[open]")].at(-1);

/**
 * Where the first half of a double click opens or closes a dialog, the second was not meant for
 * what then lies under it. Not every phone counts taps, so time and place count too.
 */
function dropSecondHalf(click) {
  if (click.detail === 0) return;
  const { timeStamp: at, clientX: x, clientY: y } = click;
  const isSameTap = (first) =>
    at - first.at < DOUBLE_TAP_MS && Math.hypot(x - first.x, y - first.y) < DOUBLE_TAP_PX;
  const hasTurned = firstClick && firstClick.dialog !== topDialog();
  if (hasTurned && (click.detail > 1 || isSameTap(firstClick))) {
    click.preventDefault();
    click.stopImmediatePropagation();
  } else if (click.type === "click") firstClick = { at, x, y, dialog: topDialog() };
}

addEventListener("mousedown", dropSecondHalf, true);
addEventListener("click", dropSecondHalf, true);

export function dialog(title, ...content) {
  const close = button("", () => element.close(), {
    look: "quiet",
    sign: "cross",
    "aria-label": "Close",
  });
  const element = h(
    "dialog",
    { "aria-label": title },
    h("div.top", h("h2", title), close),
    content,
  );
  element.onclick = ({ target, clientX: x, clientY: y }) => {
    const box = element.getBoundingClientRect();
    const isOutside = x < box.left || x > box.right || y < box.top || y > box.bottom;
    if (target === element && isOutside) element.close();
  };
  element.onclose = () => {
    element.remove();
    hold("tap"); // A button may lie under the one that closed it.
    changed();
  };
  document.body.append(element);
  element.showModal();
  return element;
}

export function confirm(title, text, label, act) {
  const agree = () => {
    element.close();
    act();
  };
  const buttons = [
    button(label, agree, { look: "danger", key: SEND_KEY, sends: "confirm" }),
    button("Keep it", () => element.close(), { key: "Escape" }),
  ];
  const element = dialog(title, h("p", text), h("div.actions", buttons));
  buttons[0].focus();
}
