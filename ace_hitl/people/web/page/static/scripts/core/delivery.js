// Sends an answer or a message so that it arrives once, even if the reply to it is lost.
//
// Each is noted with its key before it leaves, and stays noted until the server has said what became
// of it. Sent again meanwhile, also after a reload, it has the same key. The page only ever asks
// whether it has arrived: nothing is sent but by the person.

import { get, path, randomKey, request } from "./api.js";
import * as drafts from "./drafts.js";
import { recall, remember } from "./memory.js";
import { owner } from "./sign-in.js";

const NAME = "unconfirmed";
const GIVEN_UP_MS = 10 * 60_000; // By then, what has not arrived never will.

/** The drafts that this tab has sent, by key. */
const sentHere = new Map();
const onItsWay = new Set();
/** The keys of those that the server did not have when it was last asked. */
const missing = new Set();
let whenArrived = () => {};

/** Called for each that turns out to have arrived after all. */
export const onLateArrival = (listener) => (whenArrived = listener);

const noted = () => (recall(NAME) ?? []).filter((write) => write.owner === owner);

/** Whether something was sent to it, and nobody here knows yet if that arrived. */
export const isUnconfirmed = (subject) =>
  noted().some((write) => write.subject === subject && !missing.has(write.key));

/** With no `write`, it strikes that key off. */
function note(key, write) {
  const stays = (each) => each.key !== key && Date.now() - each.at < drafts.LIFE_MS;
  const all = (recall(NAME) ?? []).filter(stays);
  if (write) all.push({ ...write, key, owner });
  else sentHere.delete(key);
  remember(NAME, all.length ? all : null);
}

/** Null if the server cannot say. */
async function hasArrived({ key, address }) {
  const event = /\/(?:events|threads)\/([^/]+)/.exec(address)?.[1];
  const outcome = await get(path`/page/writes/${key}` + (event ? `?event=${event}` : "")).then(
    ({ arrived }) => arrived,
    ({ code }) => (code === "not_found" ? false : null),
  );
  if (outcome === false) missing.add(key);
  return outcome;
}

/**
 * Gives the server's reply, or null if only that was lost. `draft` has the `subject` and the `values`
 * that this was made of, and `arrived()` for when that turns out later. If it `hasSecret`, the body
 * is not noted.
 */
export async function deliver(address, body, draft) {
  const { subject, values, hasSecret } = draft;
  const text = hasSecret ? null : JSON.stringify(body);
  const earlier = text && noted().find((each) => each.address === address && each.text === text);
  const key = earlier?.key ?? randomKey();
  const write = { key, address, text, subject, values, at: Date.now() };
  note(key, write);
  sentHere.set(key, draft);
  onItsWay.add(key);
  missing.delete(key);
  try {
    const reply = await request("POST", address, body, key);
    note(key, null);
    return JSON.parse(reply.text);
  } catch (refusal) {
    // That this try was refused says nothing of an earlier one.
    const isInDoubt = refusal.isInDoubt || Boolean(earlier);
    const arrived = isInDoubt && (await hasArrived(write));
    note(key, isInDoubt && !arrived && { ...write, isLost: true });
    if (arrived) return null;
    throw refusal;
  } finally {
    onItsWay.delete(key);
  }
}

/** Asks what became of those whose reply was lost, and drops the drafts of those that arrived. */
export async function confirmDeliveries() {
  for (const write of noted()) {
    const { key, subject, values, at, isLost } = write;
    const arrived = onItsWay.has(key) ? null : await hasArrived(write);
    if (onItsWay.has(key) || !noted().some((each) => each.key === key)) continue;
    const draft = sentHere.get(key);
    if (arrived || (arrived === false && Date.now() - at > GIVEN_UP_MS)) note(key, null);
    if (!arrived) continue;
    drafts.dropSent(subject, values);
    // Otherwise another tab is just about to learn so itself.
    if (isLost || at < performance.timeOrigin) whenArrived();
    draft?.arrived?.();
  }
}
