// How a session stands, and the parts of its pane.

import { get, note, path } from "../core/api.js";
import { h } from "../core/dom.js";
import * as drafts from "../core/drafts.js";
import { icon } from "../core/icons.js";
import { changed, store } from "../core/store.js";
import { time } from "../core/time.js";
import { number, oneLine, place, short } from "../core/words.js";
import { fact, head, linkLine, section, tag } from "../parts/widgets.js";

const STATUSES = {
  active: ["dot", "good"],
  waiting: ["question", "accent"],
  gone: ["warning", "caution"],
  idle: ["ring", "dim"],
  paused: ["paused", "caution"],
  stalled: ["alert", "bad"],
  cleared: ["cross", "dim"],
  ended: ["stopped", "dim"],
  unlisted: ["ring", "dim"],
  starting: ["clock", "accent"],
  stopping: ["clock", "caution"],
  stopped: ["stopped", "dim"],
  crashed: ["alert", "bad"],
  failed: ["alert", "bad"],
};
const STEPS = {
  done: ["done", "good"],
  in_progress: ["running", "accent"],
  pending: ["awaited", "dim"],
};
const MOST_QUESTIONS = 5;
const LOOK_AGAIN_MS = 3000;
const REMOVED = ["removed", "not_found"];
export const TROUBLES = ["stalled", "crashed", "failed"];

export const home = () => "/sessions";
export const addressOfSession = (id) => path`/sessions/${id}`;
export const hasEnded = ({ status }) => ["stopped", "crashed", "failed"].includes(status);
export const statusOf = ({ removed, gone, status }) => (removed ? "ended" : gone ? "gone" : status);
export function signOf(session) {
  const [sign, tone] = STATUSES[statusOf(session)];
  return [sign, hasEnded(session) && !session.in_trouble ? "dim" : tone];
}
export const START_DRAFT = "new agent";
export const draftOfSession = (id) => `session ${id}`;
export const sessionsWithDraft = () =>
  drafts.subjects().flatMap((subject) => /^session (.+)$/.exec(subject)?.[1] ?? []);
export const stepsDone = ({ progress }) => progress.filter((step) => step.status === "done").length;

// The stream tells of a mark only at its next listing.
const seen = new Set();
export const hasNewReply = ({ unseen_reply: reply }) => Boolean(reply) && !seen.has(reply);

export function markSeen(session) {
  if (!hasNewReply(session)) return;
  seen.add(session.unseen_reply);
  const address = path`/api/v1/sessions/${session.id}/messages/${session.unseen_reply}/seen`;
  note(address).catch(() => {}); // It is then new again after a reload.
  queueMicrotask(changed);
}

const endings = new Map();
export const forgetEnding = ({ id }) => endings.delete(id);

/** A listing leaves out the cleared and the removed alike, so only a reading can tell. */
export function endingOf(id) {
  if (endings.has(id)) return endings.get(id);
  endings.set(id, "unlisted");
  get(path`/api/v1/sessions/${id}`).then(
    ({ status }) => (status === "cleared" ? noteEnding(id, status) : lookAgainLater(id)),
    ({ code }) => (REMOVED.includes(code) ? noteEnding(id, "ended") : lookAgainLater(id)),
  );
  return "unlisted";
}

const lookAgainLater = (id) => setTimeout(() => endings.delete(id) && changed(), LOOK_AGAIN_MS);

export function noteEnding(id, ending) {
  if (endings.get(id) === ending || store.sessions.some((each) => each.id === id)) return;
  endings.set(id, ending);
  queueMicrotask(changed);
}

export const undeliveredTo = (id) =>
  store.sessions.find((each) => each.id === id)?.undelivered ?? [];

export function heading(session) {
  const [sign, tone] = signOf(session);
  const { managed } = session;
  return head(
    session.id,
    fact(tone, icon(sign), statusOf(session)),
    session.nudges > 0 &&
      tag(`nudged ${session.nudges === 1 ? "once" : `${session.nudges} times`}`, "caution"),
    session.escalated_at && tag("escalated", "bad"),
    place(session) && fact("", icon("branch"), place(session)),
    managed && fact("", icon("terminal"), managed.agent),
    managed && fact("", `started by ${session.user} via ${managed.started_via}`),
    managed?.ended_at
      ? fact("", "ended ", time("ago", managed.ended_at))
      : fact("", "seen ", time("ago", session.last_seen_at)),
    session.unread > 0 && fact("", `${session.unread} queued`),
  );
}

export const sessionLink = (words, id) =>
  linkLine(addressOfSession(id), "terminal", `${words} ${short(id)}`);

export function questions(ids) {
  const link = (id) =>
    linkLine(path`/e/${id}`, "question", oneLine(store.events.get(id)?.title ?? id));
  const more =
    ids.length > MOST_QUESTIONS && h("p.dim", `and ${number(ids.length - MOST_QUESTIONS)} more`);
  return (
    ids.length > 0 &&
    section("questions", "Waits on", h("div.files", ids.slice(0, MOST_QUESTIONS).map(link), more))
  );
}

export function progress(session) {
  const [done, all] = [stepsDone(session), session.progress.length];
  const item = ({ label, status }) => {
    const words = h(
      status === "in_progress" ? "p" : "p.dim",
      label,
      h("span.unseen", `: ${status.replace("_", " ")}`),
    );
    return h("li", icon(...(STEPS[status] ?? STEPS.pending)), words);
  };
  const bar = h("progress", { value: done, max: all, "aria-label": "Steps done" });
  return (
    all > 0 &&
    section(
      "progress",
      `Progress · ${done} of ${all}`,
      bar,
      h("ol.steps", session.progress.map(item)),
    )
  );
}
