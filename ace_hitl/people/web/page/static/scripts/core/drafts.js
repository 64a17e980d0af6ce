// What was typed and not sent, by person, subject and field. A secret is never given to this module.
//
// A field's draft may have several versions, since two tabs may type into it. A tab replaces only
// the version that its text was made from, so it never overwrites what it has not shown.

import { recall, remember, thisTab } from "./memory.js";
import { owner } from "./sign-in.js";
import { changed } from "./store.js";

export const LIFE_MS = 30 * 86400 * 1000;
const tabs = new BroadcastChannel(`ace-hitl drafts ${owner}`);

/** Everyone's, oldest first. */
function read() {
  const versionsIn = ([subject, { values, ...origin }]) =>
    Object.entries(values).map(([key, value]) => ({ owner: "", ...origin, subject, key, value }));
  return (recall("drafts") ?? []).flatMap(versionsIn).filter(({ at }) => Date.now() - at < LIFE_MS);
}

const isOurs = (version) => version.owner === owner;
const bySubject = (all) => Map.groupBy(all.filter(isOurs), ({ subject }) => subject);
let drafts = bySubject(read());
let form = null;

/** The latest form. It gets `gone(subject, test)` for texts that are done with, and `elsewhere()`. */
export const watch = (listener) => (form = listener);

function reread() {
  drafts = bySubject(read());
  form?.elsewhere();
  changed();
}

addEventListener("storage", ({ key }) => [null, "drafts"].includes(key) && reread());
addEventListener("pageshow", ({ persisted }) => persisted && reread());

export const isTypedHere = ({ tab }) => tab === thisTab;
const versionsOf = (subject) => drafts.get(subject) ?? [];

/** Each with its field's `key` and its `value`. */
export const textsOf = (subject) =>
  versionsOf(subject).filter(({ value }) => typeof value === "string" && value.trim());

const ownLast = (subject) =>
  versionsOf(subject).toSorted((a, b) => isTypedHere(a) - isTypedHere(b));

/** For each field, this tab's version, or else the latest. */
export const valuesOf = (subject) =>
  Object.fromEntries(ownLast(subject).map(({ key, value }) => [key, value]));

const textsBeside = (subject, keys) => textsOf(subject).filter(({ key }) => !keys.includes(key));

/** All of it, or all but the fields with the keys `shown`. */
export function textOf(subject, shown = []) {
  const typed = textsBeside(subject, shown).map(({ value }) => value);
  return [...new Set(typed)].join("\n").replace(/^\s*\n/, "").trimEnd();
}

export const subjects = () => [...drafts.keys()].filter(hasText);

export const hasText = (subject) => textsOf(subject).length > 0;

function rewrite(subject, change) {
  const had = hasText(subject);
  const parts = Map.groupBy(read(), (version) => isOurs(version) && version.subject === subject);
  const all = [...(parts.get(false) ?? []), ...change(parts.get(true) ?? [])];
  const entry = ({ subject: about, key, value, ...origin }) => [
    about,
    { ...origin, values: { [key]: value } },
  ];
  remember("drafts", all.length ? all.map(entry) : null);
  drafts = bySubject(all);
  if (had !== hasText(subject)) changed();
}

/** What the version with this text was kept as a reply to. */
export const writtenFor = (subject, text) =>
  ownLast(subject).findLast(({ value }) => value === text)?.writtenFor;

/** `earlier` has the texts that these were made from. Ticks have only one version. */
export function keep(subject, values, earlier = valuesOf(subject), writtenFor = undefined) {
  for (const [key, value] of Object.entries(values))
    rewrite(subject, (versions) => {
      const isBase = (old) => old.key === key && (Array.isArray(value) || old.value === earlier[key]);
      const base = versions.filter(isBase).find(isTypedHere) ?? versions.find(isBase);
      const added = { owner, tab: thisTab, at: Date.now(), writtenFor, subject, key, value };
      return [...versions.filter((old) => old !== base), ...(value.length ? [added] : [])];
    });
}

export function move(from, to) {
  const moved = versionsOf(from).map((version) => ({ ...version, subject: to }));
  rewrite(to, (versions) => [...versions, ...moved]);
  discard(from);
}

const isAmong = (pairs) => (key, value) =>
  pairs.some((pair) => pair[0] === key && String(pair[1]) === String(value));

const drop = (subject, test) =>
  rewrite(subject, (versions) => versions.filter(({ key, value }) => !test(key, value)));

/** For texts that live on in another field. */
export const dropCopied = (subject, values) => drop(subject, isAmong(Object.entries(values)));

function finish(subject, test) {
  form?.gone(subject, test);
  drop(subject, test);
  changed();
}

function finishEverywhere(subject, pairs, wasSent) {
  tabs.postMessage({ subject, pairs, wasSent });
  finish(subject, isAmong(pairs));
}

tabs.onmessage = ({ data: { subject, pairs, wasSent } }) => {
  // The other tab may have gone on with what this one began.
  const isBeginning = (key, value) =>
    pairs.some(([its, text]) => its === key && text.startsWith?.(value));
  finish(subject, (...field) => isAmong(pairs)(...field) || (wasSent && isBeginning(...field)));
};

/** Drops the fields that still hold what was sent, so that nothing typed since is lost. */
export const dropSent = (subject, sent) => finishEverywhere(subject, Object.entries(sent), true);

export function discardVersions(subject, versions) {
  const pairs = versions.map(({ key, value }) => [key, value]);
  finishEverywhere(subject, pairs, false);
}

/** All of it, or all but the fields with the keys `shown`. */
export function discard(subject, shown = []) {
  const others = versionsOf(subject).filter(({ key }) => !shown.includes(key));
  discardVersions(subject, others);
}
