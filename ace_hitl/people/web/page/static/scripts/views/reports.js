// What agents have reported, newest first. A report needs no answer, and is read once it is opened.

import { get, note, path } from "../core/api.js";
import { h, patch, wide } from "../core/dom.js";
import { icon } from "../core/icons.js";
import { go, idUnder } from "../core/router.js";
import { changed, store } from "../core/store.js";
import { time } from "../core/time.js";
import { capital, joined, number, oneLine, place, several, short } from "../core/words.js";
import { rowOf } from "../parts/list.js";
import { say } from "../parts/notices.js";
import { Detail, drawBar, drawContent } from "../parts/pane.js";
import { button, callout, empty, fact, head, plain, tag } from "../parts/widgets.js";

const LEVELS = {
  error: ["alert", "bad"],
  warning: ["warning", "caution"],
  success: ["done", "good"],
  info: ["info", "accent"],
};
const PAGE = 100;
const BETWEEN_READINGS_MS = 500;
const INPUTS = ["keydown", "pointerdown", "wheel"];

let wanted = { limit: PAGE };
let found = null;
let trouble = null;
let isReading = false;
let isStale = false;
let streamed = null;
let selected = null;
/** The time of the latest report that has arrived. */
let arrived = null;
/** Whether the person is waiting for the list, and so sees the report that it opens with. */
let isAwaited = false;
/** Those that were opened here. An old error among them keeps its row while the view is shown. */
const opened = new Map();
const tools = h("div.finder");

const signOf = (report) => LEVELS[report.level] ?? LEVELS.info;
const isNew = (report) => report.announced && !report.read && !opened.has(report.id);
const isError = (report) => report.level === "error";
const isGrave = (report) => report.level === "warning" || isError(report);
const byId = (...lists) => [...new Map(lists.flat().map((each) => [each.id, each])).values()];
const fresh = () => (found ? byId(found.latest, found.listed).filter(isNew) : []);

/** Only those that are loaded can be counted. */
function mayMissNew() {
  const [page, hasOlder] = found.level
    ? [found.latest, found.latest.length >= PAGE]
    : [found.listed, found.has_older];
  const oldest = page.find((report) => !isError(report));
  return hasOlder && oldest && isNew(oldest);
}

function listed() {
  if (!found) return [];
  const kept = [...opened.values()].filter(
    (report) => isError(report) && (!found.level || found.level === report.level),
  );
  return byId(kept, found.listed).sort((one, other) =>
    one.created_at < other.created_at ? 1 : -1,
  );
}

/** Readings take turns, and a steady flow of reports is gathered. */
async function load() {
  isStale = true;
  if (isReading) return;
  for (isReading = true; isStale; ) {
    isStale = false;
    const asked = wanted;
    try {
      const isRefiltered = found && found.level !== asked.level;
      found = { ...(await get(`/page/reports?${new URLSearchParams(asked)}`)), level: asked.level };
      trouble = null;
      if (isRefiltered && reports.rowIn(location.pathname)) go(reports.home(), { replace: true });
    } catch (refusal) {
      trouble = refusal.message;
    }
    changed();
    if (asked === wanted) isAwaited = false;
    if (isStale && asked === wanted)
      await new Promise((done) => setTimeout(done, BETWEEN_READINGS_MS));
  }
  isReading = false;
}

function filter(level) {
  wanted = level ? { limit: PAGE, level } : { limit: PAGE };
  isAwaited = true;
  load();
  changed();
}

function showOlder() {
  wanted = { ...wanted, limit: wanted.limit + PAGE };
  load();
}

async function markRead(some) {
  for (const report of some) opened.set(report.id, report);
  changed();
  try {
    await note("/api/v1/reports/read", { ids: some.map(({ id }) => id) });
  } catch (refusal) {
    for (const { id } of some) opened.delete(id);
    say(`Not marked as read. ${refusal.message}`, "caution");
  }
  load();
}

function drawTools() {
  const chip = (level) =>
    h(
      "button.chip",
      {
        type: "button",
        "data-key": level,
        "aria-pressed": String(wanted.level === level),
        onclick: () => filter(wanted.level === level ? null : level),
      },
      capital(level),
    );
  const errors = fresh().filter(isError).length;
  // An error is not swept away with the rest, among which it may not have been seen.
  const unread = listed().filter((each) => isNew(each) && (found.level || !isError(each)));
  patch(
    tools,
    h("div.chips", { role: "group", "aria-label": "Level" }, Object.keys(LEVELS).map(chip)),
    unread.length + errors > 0 &&
      h(
        "div.unread",
        errors > 0 &&
          wanted.level !== "error" &&
          button(several(errors, "unread error"), () => filter("error"), {
            look: "quiet.bad",
            sign: "alert",
            "data-key": "errors",
          }),
        unread.length > 0 &&
          button(`Mark ${number(unread.length)} as read`, () => markRead(unread), {
            look: "quiet",
            "data-key": "all",
          }),
      ),
  );
}

class ReportDetail extends Detail {
  #isSeen;
  #isMarked = false;
  #see = () => {
    this.#isSeen = true;
    this.#mark();
  };

  /** One that came on the screen by itself is read only when the person next does something. */
  constructor(id) {
    super(id, path`/api/v1/reports/${id}`, reports.home);
    this.data = listed().find((report) => report.id === id) ?? null;
    const fillsEmptyPane = wide.matches && selected === null;
    this.#isSeen = !document.hidden && (isAwaited || !fillsEmptyPane);
    for (const input of INPUTS) addEventListener(input, this.#see, { passive: true });
    queueMicrotask(() => this.#mark());
  }

  took() {
    this.#mark();
  }

  #mark() {
    if (!this.#isSeen || this.#isMarked || !this.data || this.data.read) return;
    this.#isMarked = true;
    markRead([this.data]);
  }

  /** A report never changes. */
  readCheaply() {
    return this.data;
  }

  draw() {
    const report = this.data;
    const facts = [
      place(report) && fact("", icon("branch"), place(report)),
      fact("", icon("terminal"), report.sender),
      time("ago", report.created_at),
    ];
    drawBar(reports.home, "Report");
    drawContent(head(capital(report.level), facts), h("div.prose", plain(report.text)));
  }

  close() {
    super.close();
    for (const input of INPUTS) removeEventListener(input, this.#see);
  }
}

function announceGrave(isShown) {
  const grave =
    arrived !== null &&
    store.reports.findLast((each) => each.created_at > arrived && each.announced && isGrave(each));
  if (grave && !isShown)
    say(`${short(grave.sender)}: ${oneLine(grave.text).slice(0, 100)}`, signOf(grave)[1]);
  arrived = store.reports.reduce((latest, { created_at: at }) => (at > latest ? at : latest), "");
}

export const reports = {
  title: "Reports",
  sign: "pulse",
  tools,
  home: () => "/reports",
  addressOf: (id) => path`/reports/${id}`,
  rowIn: (address) => idUnder("/reports", address),
  open: (id) => new ReportDetail(id),
  filteredBy: () => found?.level,
  keys: {
    f() {
      const levels = Object.keys(LEVELS);
      filter(levels[levels.indexOf(wanted.level) + 1]);
    },
  },

  rows(id) {
    selected = id;
    return listed();
  },

  /** Errors come first. */
  isPressing: (report) =>
    isNew(report) && (isError(report) || !found.listed.some((r) => isNew(r) && isError(r))),

  tally: () => fresh().length > 0 && `${number(fresh().length)}${mayMissNew() ? "+" : ""} new`,

  row: (report) =>
    rowOf({
      sign: [...signOf(report), capital(report.level)],
      title: oneLine(report.text),
      at: report.created_at,
      about: joined(place(report), short(report.sender)),
      tags: isNew(report) && tag("new", "accent"),
    }),

  badge() {
    const all = fresh();
    const tone = all.some(isError) ? "bad" : all.some(isGrave) ? "caution" : "";
    return { count: all.length, tone, meaning: "new" };
  },

  enter() {
    isAwaited = true;
    drawTools();
    load();
  },

  leave() {
    isAwaited = false;
    for (const report of [...(found?.latest ?? []), ...(found?.listed ?? [])])
      report.read ||= opened.has(report.id);
    opened.clear();
    wanted = { limit: PAGE };
    if (found) found = { ...found, listed: found.latest, level: undefined };
    load();
  },

  noteChange(concerns, isShown) {
    if (!store.loaded) return;
    // A step about "reports" is somebody's reading of one, perhaps on another device.
    if (store.reports !== streamed || concerns("reports")) load();
    streamed = store.reports;
    announceGrave(isShown);
    if (isShown) drawTools();
  },

  end(rows) {
    if (trouble) return callout("bad", trouble, button("Try again", load));
    if (!found) return null;
    if (rows.length)
      return found.has_older && button("Show older", showOlder, { "data-key": "older" });
    if (found.level) return empty("search", `No report has the level ${found.level}`);
    return empty(
      "pulse",
      "No reports yet",
      "An agent reports what needs no answer, such as a green build.",
      h("code", 'ace-hitl report "The tests pass"'),
    );
  },
};
