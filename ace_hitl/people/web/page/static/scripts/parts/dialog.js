// A modal dialog. The browser keeps the focus inside it, and gives that back afterwards.

import { h } from "../core/dom.js";
import { hold } from "../core/guard.js";
import { SEND_KEY } from "../core/selection.js";
import { changed } from "../core/store.js";
import { button } from "./widgets.js";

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
