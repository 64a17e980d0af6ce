// An event as a row of a list.

import { get } from "../core/api.js";
import { h } from "../core/dom.js";
import * as drafts from "../core/drafts.js";
import { changed, hasLostAsker, needsPerson } from "../core/store.js";
import { time } from "../core/time.js";
import { capital, joined, oneLine, place, who } from "../core/words.js";
import { rowOf } from "../parts/list.js";
import { tag } from "../parts/widgets.js";
import { urgencyTag } from "./content.js";

const GATHER_MS = 60;
const LONGEST_LABEL = 24;

// A summary has neither the risk nor the deadline, so those are read for the rows in sight.
const previews = new Map();
let timer = 0;

export function loadPreviews(rows) {
  const ids = rows
    .filter((row) => row.open && !previews.has(row.id))
    .map((row) => row.id)
    .slice(0, 100);
  clearTimeout(timer);
  if (!ids.length) return;
  timer = setTimeout(async () => {
    for (const id of ids) previews.set(id, {});
    try {
      const found = await get(`/page/previews?${new URLSearchParams(ids.map((id) => ["id", id]))}`);
      for (const id of ids) previews.set(id, found[id]);
      changed();
    } catch {
      for (const id of ids) previews.delete(id); // The next drawing asks again.
    }
  }, GATHER_MS);
}

export function eventRow(row) {
  const isEscalated = row.marks.includes("escalated");
  return rowOf({
    sign: isEscalated ? ["alert", "bad", "Escalated"] : signOf(row),
    title: oneLine(row.title),
    stake: row.open && row.stake && oneLine(capital(row.stake)),
    at: row.settled_at ?? row.created_at,
    about: joined(row.thread && "thread", place(row), who(row)),
    tags: isEscalated ? tag("escalated", "bad") : row.open ? openTags(row) : endTag(row),
    isOver: !needsPerson(row),
  });
}

function signOf(row) {
  const { open, waiting, declined, status } = row;
  if (open) return waiting ? ["dot", "good", "Waiting"] : ["ring", "dim", "Not waiting"];
  if (status === "recorded") return ["check", "dim", "Report"];
  return status === "answered" && !declined && !howRunOut(row)
    ? ["check", "good", "Settled"]
    : ["cross", "dim", "Settled"];
}

function shortened(text) {
  const letters = [...text];
  return letters.length > LONGEST_LABEL ? `${letters.slice(0, LONGEST_LABEL - 1).join("")}…` : text;
}

function openTags({ id, marks, status, priority, approvers, for_others: isForOthers }) {
  const { risk, expires_at: deadline } = previews.get(id) ?? {};
  return [
    isForOthers && tag(`for ${shortened(approvers.join(", "))}`),
    hasLostAsker(id) && tag("asker gone", "caution"),
    marks.includes("asked_back") && tag("asked back"),
    marks.includes("replied") && tag("replied", "good"),
    (drafts.hasText(id) || marks.includes("draft")) && tag("draft", "accent"),
    marks.includes("problem") && tag("problem", "caution"),
    status !== "pending" && tag(status.slice(0, 12), "caution"),
    deadline && tag([time("left", deadline), h("span", " left")]),
    urgencyTag(priority, risk),
  ];
}

/** No step is taken when an approval lapses, so the server does not send its row again. */
const howRunOut = (row) => row.ran_out ?? (Date.parse(row.lapses_at) <= Date.now() && "lapsed");

function endTag(row) {
  const { id, outcome, status, chosen } = row;
  const label = oneLine(chosen.join(", "));
  const said = outcome === "continue" ? shortened(label) : outcome;
  const ending = howRunOut(row) ? tag(howRunOut(row), "caution") : tag(said || status);
  return [drafts.hasText(id) && tag("draft", "caution"), ending];
}
