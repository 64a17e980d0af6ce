// The list of keys.

import { h } from "../core/dom.js";
import { lettersAreOn } from "../core/keys.js";
import { remember } from "../core/memory.js";
import { SEND_KEY } from "../core/selection.js";
import { isOnTeam } from "../core/sign-in.js";
import { dialog } from "./dialog.js";

const KEYS = {
  "In every view": [
    [SEND_KEY.replace("+", " "), "Send the form, or what is selected"],
    ["j k", "Next, previous row"],
    ["g G", "First, last row"],
    ["n", "Next that needs you"],
    ["Space b", "Scroll by a page"],
    ["J K", "Scroll by a little"],
    ["v", "Go to the conversation"],
    ["S T R H", "Sessions, threads, reports, history"],
    ...(isOnTeam ? [] : [["N", "Start an agent"]]),
    ["Esc", "Questions; clear the filters"],
    ["/", "Search"],
    ["f", "In reports: the next level"],
    ["!", "Problems"],
  ],
  "In a form": [
    ["a–z", "Typed into the field, wherever the focus is"],
    ["Enter", "New line, or next field"],
    ["Esc", "Hide it, and keep the draft"],
  ],
  "On a question": [
    ["a", "Select Approve"],
    ["1–9", "Select that choice"],
    ["Enter", "Answer, or add a note"],
    ["r x", "Reject, cancel"],
    ["m", "Ask back"],
    ["y", "Accept what has changed since it was asked"],
    ["o", "Run its effect outside the asker's sandbox"],
    ["c", "Copy its value, or your draft"],
    ["A", "Always allow; once approved, save the offered rule"],
    ["d", "Acknowledge; discard a draft"],
    ["e", "Archive, once it is settled"],
    ["s w p t", "Settled, waiting, pressing, this branch"],
  ],
  "On a session": [
    ["Enter m", "Tell it something"],
    ["t", "A task for the next session"],
    ["o", "Open its question"],
    ["p x", "Pause or resume, clear"],
    ...(isOnTeam ? [] : [["s r", "Stop, restart"]]),
  ],
};

export function showHelp() {
  const entry = ([keys, does]) => [
    h(
      "dt",
      keys.split(" ").map((key) => h("kbd", key)),
    ),
    h("dd", does),
  ];
  const groups = Object.entries(KEYS).map(([title, entries]) =>
    h("section", h("h3", title), h("dl", entries.map(entry))),
  );
  const onchange = ({ target }) => remember("letters off", target.checked ? null : true);
  const choice = h(
    "label.option",
    h("input", { type: "checkbox", checked: lettersAreOn(), onchange }),
    "Use single letters as shortcuts",
  );
  dialog("Keys", h("div.keys", groups), choice);
}
