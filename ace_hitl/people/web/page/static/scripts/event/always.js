// "Approve and always allow": the rules in words, how far they reach, and the button that sends.

import { h } from "../core/dom.js";
import * as guard from "../core/guard.js";
import { SEND_KEY } from "../core/selection.js";
import { dialog } from "../parts/dialog.js";
import { button, plain } from "../parts/widgets.js";
import { commandOf } from "./content.js";

const TITLE = "Approve and always allow";

/** `data` is the event as it is shown now. `send` gets the reach that was chosen. */
export function askHowFar({ event, always, explanation }, note, send) {
  const option = ([reach, words], at) =>
    h(
      "label",
      h("input", { type: "radio", name: "reach", value: reach, checked: at === 0 }),
      h("span", words),
    );
  const reaches = h("fieldset", h("legend", "How far"), always.reaches.map(option));
  const agree = () => {
    // The second half of a double tap may land here.
    if (!(guard.admits() && guard.maySend())) return guard.hold();
    const reach = reaches.querySelector(":checked").value;
    element.close();
    send(reach);
  };
  const sending = button(TITLE, agree, { look: "primary.whole", key: SEND_KEY, sends: "always" });
  const element = dialog(
    TITLE,
    h(
      "div.always",
      h("h3", "Approve now"),
      explanation.command.length ? h("div.terms", commandOf(explanation)) : plain(event.title),
      note && [h("h3", "With your note"), plain(note)],
      h("h3", "From now on, allow"),
      h("ul", always.rules.map(([start, name, end]) => h("li", start, name && h("code", name), end))),
      reaches,
    ),
    h(
      "div.actions",
      sending,
      button("Back", () => element.close(), { key: "Escape" }),
    ),
  );
  element.addEventListener("keydown", (press) => {
    if (!guard.isSendKey(press) || press.target.closest("button")) return;
    press.preventDefault();
    if (!press.repeat) agree();
  });
  reaches.querySelector("input").focus();
  guard.hold();
  return element;
}
