// The sessions, in the order in which they began, and last a row for the next one to start.

import { h, patch } from "../core/dom.js";
import * as drafts from "../core/drafts.js";
import { go, idUnder } from "../core/router.js";
import { isOnTeam } from "../core/sign-in.js";
import { store } from "../core/store.js";
import { capital, joined, number, oneLine, place, several, short } from "../core/words.js";
import { rowOf } from "../parts/list.js";
import { say } from "../parts/notices.js";
import { button, empty, tag } from "../parts/widgets.js";
import { NextSessionDetail, SessionDetail } from "./session-detail.js";
import {
  addressOfSession,
  draftOfSession,
  endingOf,
  forgetEnding,
  hasEnded,
  hasNewReply,
  home,
  sessionsWithDraft,
  signOf,
  START_DRAFT,
  statusOf,
  stepsDone,
  TROUBLES,
} from "./session-content.js";
import { followStarts, StartDetail } from "./start-detail.js";

// No session's id has a line break.
const NEXT = { id: "next\nsession", undelivered: [] };
const NEW = { id: "new\nsession" };
const [NEXT_ADDRESS, NEW_ADDRESS] = ["/next-session", "/new-session"];
const FORMS = { [NEXT_ADDRESS]: NEXT.id, [NEW_ADDRESS]: NEW.id };
export const startAnAgent = () =>
  isOnTeam ? say("A team server starts no agent.", "caution") : go(NEW_ADDRESS);
const DETAILS = new Map([
  [NEXT.id, NextSessionDetail],
  [NEW.id, StartDetail],
]);
const UNLISTED = ["unlisted", "cleared", "ended"];
const tools = h("div.starter");
let selectedSession = null;

const live = () => store.sessions.filter((session) => session.status !== "cleared");
const troubled = (status) => live().filter((each) => each.status === status && each.in_trouble);

function unlisted(id) {
  const last = selectedSession?.id === id ? selectedSession : { id, first_seen_at: "", progress: [] };
  const over = { removed: false, gone: false, in_trouble: false, unread: 0, undelivered: [] };
  return { ...last, ...over, status: endingOf(id) };
}

function drawTools() {
  const label = ["Start an agent", drafts.hasText(START_DRAFT) && tag("draft", "accent")];
  const options = { sign: "plus", key: "N", "data-key": "start" };
  patch(tools, !isOnTeam && button(label, startAnAgent, options));
}

function row(session) {
  const draft = drafts.hasText(draftOfSession(session.id)) && tag("draft", "accent");
  if (session === NEXT) {
    return rowOf({
      sign: ["plus", "dim", ""],
      title: "Next session",
      about: "Leave it a task",
      tags: draft,
      isOver: true,
    });
  }
  const { unread, undelivered, progress, managed } = session;
  const status = statusOf(session);
  const [sign, tone] = signOf(session);
  return rowOf({
    sign: [sign, tone, capital(status)],
    title: managed ? oneLine(managed.prompt) : short(session.id),
    at: session.last_seen_at,
    about: managed
      ? joined(...new Set([session.id, place(session)]))
      : joined(place(session), oneLine(session.message ?? "")),
    tags: [
      draft,
      hasNewReply(session) && tag("new reply", "accent"),
      unread > 0 && tag(`${unread} queued`),
      undelivered.length > 0 && tag(`${undelivered.length} undelivered`, "bad"),
      progress.length > 0 && tag(`${stepsDone(session)}/${progress.length}`),
      status !== "active" && tag(status, tone === "dim" ? "" : tone),
    ],
    isOver: (UNLISTED.includes(status) || hasEnded(session)) && !session.in_trouble,
  });
}

export const sessions = {
  title: "Sessions",
  sign: "terminal",
  home,
  addressOf: (id) => (id === NEXT.id ? NEXT_ADDRESS : addressOfSession(id)),
  rowIn: (address) => FORMS[address] ?? idUnder("/sessions", address),
  open: (id, { cause }) => new (DETAILS.get(id) ?? SessionDetail)(id, cause),
  row,
  isPressing: (session) => session.in_trouble || hasNewReply(session),
  tools,
  enter: drawTools,

  noteChange() {
    followStarts();
    drawTools();
  },

  /** One that has gone keeps its row while it is selected or has a draft. */
  rows(selected) {
    const rows = live();
    rows.forEach(forgetEnding);
    selectedSession = [...rows, selectedSession].find((each) => each?.id === selected);
    for (const id of [selectedSession?.id, ...sessionsWithDraft()])
      if (id && rows.every((each) => each.id !== id)) rows.push(unlisted(id));
    return store.loaded
      ? [...rows.sort((one, other) => (one.first_seen_at < other.first_seen_at ? -1 : 1)), NEXT]
      : [];
  },

  badge() {
    const count = live().filter((each) => each.in_trouble).length;
    if (count) return { count, tone: "bad", meaning: "in trouble" };
    return { count: live().filter(hasNewReply).length, tone: "accent", meaning: "replied" };
  },

  tally() {
    const running = live().filter((session) => !(hasEnded(session) || session.gone)).length;
    const gone = live().filter((session) => session.gone).length;
    const troubles = TROUBLES.map((status) => [troubled(status).length, status]);
    const undelivered = live().flatMap((session) => session.undelivered).length;
    return joined(
      running && several(running, "agent"),
      gone && `${number(gone)} gone`,
      undelivered && `${number(undelivered)} undelivered`,
      ...troubles.map(([count, status]) => count && `${number(count)} ${status}`),
    );
  },

  end: (rows) =>
    rows.length === 1 &&
    empty(
      "terminal",
      "No agent is running",
      `${isOnTeam ? "Leave" : "Start one here, or leave"} a task for the next. ` +
        "One that you run yourself is listed from its first hook, ask or ping.",
    ),

  keys: {
    t() {
      go(NEXT_ADDRESS);
      document.querySelector("#footer textarea").focus();
    },
  },
};
