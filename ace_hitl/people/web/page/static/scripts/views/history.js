// Every settled event, the archive too, by when it was settled, under the chart of waiting times.

import { get, path } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { go, idUnder } from "../core/router.js";
import { changed, store } from "../core/store.js";
import { number } from "../core/words.js";
import { EventDetail } from "../event/detail.js";
import { eventRow } from "../event/row.js";
import { chart } from "../parts/chart.js";
import { askingLine } from "../parts/decisions.js";
import { searchField } from "../parts/finder.js";
import { button, callout, empty } from "../parts/widgets.js";

const PAGE = 50;
const RECENT = 1000; // A team may have millions. A server on files reads them all.
const TYPING_MS = 200;
// A reading may go through the whole archive, so changes are gathered, and for longer if it is slow.
const REFRESH_MS = 1000;
const REST_PER_READING = 10;
const CUT = `The chart, the list and the search cover the latest ${number(RECENT)} settled events. For all of them: ace-hitl list --in all`;

let found = null;
let times = null;
let timesMs = 0;
let trouble = null;
let limit = PAGE;
let latestLoad = 0;
let loadMs = 0;
let typingTimer = 0;
let refreshTimer = 0;
let lastMark = null;
const figure = h("div");
const asking = h("div");
const cut = h("div");
const firstMatch = () => found?.rows[0] && history.addressOf(found.rows[0].id);
const search = searchField("Search the history", searchSoon, firstMatch);
const words = () => search.input.value.trim();
const query = () => (words() ? `?${new URLSearchParams({ q: words() })}` : "");

function searchSoon() {
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => load(PAGE), TYPING_MS);
}

function refreshSoon() {
  refreshTimer ||= setTimeout(
    () => {
      refreshTimer = 0;
      load();
      loadTimes();
    },
    Math.max(REFRESH_MS, (loadMs + timesMs) * REST_PER_READING),
  );
}

/** Reads all the rows again, so that one which was deleted goes. */
async function load(count = limit) {
  const [turn, q, began] = [++latestLoad, words(), performance.now()];
  const isNewSearch = found !== null && found.q !== q;
  limit = count;
  try {
    const page = await get(`/page/history?${new URLSearchParams({ q, limit, recent: RECENT })}`);
    if (turn !== latestLoad) return;
    found = { ...page, q };
    patch(cut, page.cut && h("div.finder", h("p.dim", CUT)));
    trouble = null;
  } catch (refusal) {
    if (turn !== latestLoad) return;
    trouble = refusal;
  }
  loadMs = performance.now() - began;
  if (isNewSearch && history.rowIn(location.pathname) !== undefined)
    go(history.home(), { replace: true });
  changed();
}

async function loadTimes() {
  const asked = new URLSearchParams({
    utc_offset: -new Date().getTimezoneOffset(),
    recent: RECENT,
  });
  times = await get(`/api/v1/stats/waiting?${asked}`).catch(() => times);
  drawChart();
  asked.delete("recent");
  const began = performance.now();
  const days = await get(`/api/v1/stats/asking?${asked}`).catch(() => null);
  timesMs = performance.now() - began;
  if (days) patch(asking, askingLine(days));
}

/** What is open comes from the stream, so that it agrees with the menu. */
function drawChart() {
  if (!times || !store.loaded) return;
  const open = [...store.events.values()].filter((row) => row.open);
  const since = open.reduce((at, row) => Math.min(at, Date.parse(row.created_at)), Date.now());
  patch(figure, chart(times.days, open.length, new Date(since).toISOString()));
}

export const history = {
  title: "History",
  sign: "clock",
  tools: h("div", figure, asking, h("div.finder", search.element), cut),
  showsEndedThreads: true,
  home: () => `/history${query()}`,
  addressOf: (id) => path`/history/${id}` + query(),
  rowIn: (address) => idUnder("/history", address),
  open: (id, { cause }) => new EventDetail(id, history, { cause }),
  filteredBy: () => found?.q,
  rows: () => found?.rows ?? [],
  row: (event) => ({ ...eventRow(event), isOver: false }),
  tally: () => found && `${number(found.total)} ${found.q ? "found" : "settled"}`,
  keys: { "/": () => search.input.focus() },

  enter() {
    search.input.value = new URLSearchParams(location.search).get("q") ?? "";
    found = null;
    load(PAGE);
    loadTimes();
  },

  leave() {
    clearTimeout(typingTimer);
    clearTimeout(refreshTimer);
    refreshTimer = 0;
  },

  noteChange(_, isShown) {
    if (!store.loaded) return;
    // The stream lists neither threads nor the archive, so any step may have changed the history.
    const settled = [...store.events.values()].filter((row) => !row.open).map((row) => row.id);
    const before = lastMark;
    lastMark = `${store.steps} ${settled}`;
    if (!isShown) return;
    drawChart();
    const mayHavePassed = trouble?.isInDoubt && store.connection === "live";
    if (mayHavePassed || (before !== null && lastMark !== before)) refreshSoon();
  },

  end(rows) {
    if (trouble)
      return callout(
        "bad",
        trouble.message,
        button("Try again", () => load()),
      );
    if (!found) return null;
    if (rows.length)
      return (
        rows.length < found.total &&
        button(
          `Show older (${number(found.total - rows.length)} more)`,
          () => load(rows.length + PAGE),
          { "data-key": "older" },
        )
      );
    if (found.q)
      return empty(
        "search",
        "Nothing matches",
        "The search covers questions, their context, choices and commands, answers, outcomes, who asked and who answered, ids, tags and branches. It does not cover messages.",
      );
    return empty(
      "clock",
      "No history yet",
      "Every question that is answered or cancelled is kept here, even once it is archived.",
    );
  },
};
