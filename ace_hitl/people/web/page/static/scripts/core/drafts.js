// What was typed and not sent, by subject and field. A secret is never given to this module.

import { recall, remember } from "./memory.js";
import { changed } from "./store.js";

const LIFE_MS = 30 * 86400 * 1000;

const read = () => new Map(recall("drafts") ?? []);
let drafts = read();
addEventListener("storage", () => (drafts = read()));

export const valuesOf = (subject) => drafts.get(subject)?.values ?? {};

export function textOf(subject) {
  const typed = Object.values(valuesOf(subject)).filter((value) => typeof value === "string");
  return typed.join("\n").replace(/^\s*\n/, "").trimEnd();
}

export const hasText = (subject) => drafts.has(subject) && textOf(subject) !== "";

function replace(subject, entries) {
  const had = hasText(subject);
  const filled = entries.filter(([, value]) => value.length);
  drafts = new Map([...read()].filter(([, draft]) => Date.now() - draft.at < LIFE_MS));
  if (filled.length) drafts.set(subject, { at: Date.now(), values: Object.fromEntries(filled) });
  else drafts.delete(subject);
  remember("drafts", drafts.size ? [...drafts] : null);
  if (had !== hasText(subject)) changed();
}

export const keep = (subject, values) =>
  replace(subject, Object.entries({ ...valuesOf(subject), ...values }));

/** Drops the fields that still hold what was sent, so that nothing typed since is lost. */
export function dropSent(subject, sent) {
  const differs = ([key, value]) => String(sent[key]) !== String(value);
  replace(subject, Object.entries(valuesOf(subject)).filter(differs));
}

export const discard = (subject) => replace(subject, []);
