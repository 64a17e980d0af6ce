// Questions that have come, or been given another priority, and that the person has not opened.
//
// An urgent one is named at the top of every view until they do, since its row may be out of sight.
// That line covers a heading, so nothing moves when it comes.

import { path } from "../core/api.js";
import { byId, h, patch } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { number, oneLine, several } from "../core/words.js";
import { announce } from "./notices.js";
import { urgentInBar } from "./pane.js";
import { keyCap } from "./widgets.js";

/** The priority of each open question, by its id. */
let known = null;
let unopened = [];

export const isUnopened = (id) => unopened.some((row) => row.id === id);
const urgent = () => unopened.filter((row) => row.priority === "urgent");

/** The address of the urgent one that came first, if there is any. */
export const urgentAddress = () => urgent().map(({ id }) => path`/e/${id}`)[0];

/** `rows` are all that the person may answer. `shown` is the id of the one in the pane. */
export function noteArrivals(rows, shown) {
  const now = new Map(rows.map((row) => [row.id, row]));
  const moved = known ? rows.filter((row) => known.get(row.id) !== row.priority) : [];
  const fresh = moved.filter((row) => !known.has(row.id));
  known = new Map(rows.map((row) => [row.id, row.priority]));
  const ids = new Set([...unopened, ...moved].map((row) => row.id));
  unopened = [...ids].filter((id) => now.has(id) && id !== shown).map((id) => now.get(id));
  draw();
  if (fresh.length > 1) announce(several(fresh.length, "new question"));
  else if (fresh.length) announce(`New question: ${oneLine(fresh[0].title)}`);
}

export function noteOpened(id) {
  unopened = unopened.filter((row) => row.id !== id);
  draw();
}

function draw() {
  const [first, ...more] = urgent();
  const link = () =>
    h(
      "a",
      { href: urgentAddress(), "data-inside": true, "aria-keyshortcuts": "n" },
      icon("alert"),
      h("span.title", `Urgent: ${oneLine(first.title)}`),
      more.length > 0 && h("span", `+${number(more.length)}`),
      keyCap("n"),
    );
  for (const line of [byId("urgent"), urgentInBar]) patch(line, first && link());
}
