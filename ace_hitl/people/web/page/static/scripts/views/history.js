// Every settled event, the archive too, newest first, under the chart of waiting times.

import { path, request } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { go, idUnder } from "../core/router.js";
import { changed, store } from "../core/store.js";
import { number } from "../core/words.js";
import { EventDesk } from "../event/desk.js";
import { eventRow } from "../event/row.js";
import { chart } from "../parts/chart.js";
import { searchField } from "../parts/finder.js";
import { button, callout, empty } from "../parts/widgets.js";

const PAGE = 50;
const RECENT = 1000; // A team may have millions. A server on files reads them all.
const TYPING_MS = 200;
const REFRESH_MS = 2000; // A search reads the whole archive, so changes are gathered.

let found = null;
let trouble = null;
let latestLoad = 0;
let timer = 0;
let settledIds = null;
const CUT = `The chart, the list and the search cover the latest ${number(RECENT)} settled events. For all of them: ace-hitl list --in all`;
const figure = h("div");
const cut = h("div");
const firstMatch = () => found?.rows[0] && history.addressOf(found.rows[0].id);
const search = searchField("Search the history", () => loadIn(TYPING_MS), firstMatch);
const words = () => search.input.value.trim();
const query = () => (words() ? `?${new URLSearchParams({ q: words() })}` : "");

function loadIn(delay, afterwards) {
  clearTimeout(timer);
  timer = setTimeout(() => load().then(afterwards), delay);
}

/** Reads the newest page again, or with `offset` an older one. Rows that are there already stay. */
async function load(offset = 0) {
  const [turn, q] = [++latestLoad, words()];
  const isNewSearch = found !== null && found.q !== q;
  const asked = new URLSearchParams({
    folder: "all",
    open: false,
    order: "newest",
    q,
    limit: PAGE,
    offset,
    recent: RECENT,
  });
  try {
    const { text, headers } = await request("GET", `/api/v1/events?${asked}`);
    if (turn !== latestLoad) return;
    const page = JSON.parse(text).map((event) => ({ ...event, open: false, marks: [] }));
    const rows = new Map(
      [...(isNewSearch ? [] : (found?.rows ?? [])), ...page].map((row) => [row.id, row]),
    );
    const newestFirst = [...rows.values()].sort((one, other) =>
      one.created_at < other.created_at ? 1 : -1,
    );
    found = { q, rows: newestFirst, total: Number(headers.get("Ace-Total")) };
    patch(cut, headers.has("Ace-Cut") && h("div.finder", h("p.dim", CUT)));
    trouble = null;
  } catch (refusal) {
    trouble = refusal.message;
  }
  if (isNewSearch && history.rowIn(location.pathname) !== undefined)
    go(history.home(), { replace: true });
  changed();
}

async function drawChart() {
  const asked = new URLSearchParams({
    utc_offset: -new Date().getTimezoneOffset(),
    recent: RECENT,
  });
  const times = await request("GET", `/api/v1/stats/waiting?${asked}`).catch(() => null);
  if (times) patch(figure, chart(JSON.parse(times.text)));
}

export const history = {
  title: "History",
  sign: "clock",
  tools: h("div", figure, h("div.finder", search.element), cut),
  home: () => `/history${query()}`,
  addressOf: (id) => path`/history/${id}` + query(),
  rowIn: (address) => idUnder("/history", address),
  open: (id, { cause }) => new EventDesk(id, history, { cause }),
  rows: () => found?.rows ?? [],
  row: (event) => ({ ...eventRow(event), isOver: false }),
  tally: () => found && `${number(found.total)} ${found.q ? "found" : "settled"}`,
  keys: { "/": () => search.input.focus() },

  enter() {
    search.input.value = new URLSearchParams(location.search).get("q") ?? "";
    found = null;
    load();
    drawChart();
  },

  leave: () => clearTimeout(timer),

  hear(_, isShown) {
    if (!store.loaded) return;
    const before = settledIds;
    settledIds = [...store.events.values()]
      .filter((row) => !row.open)
      .map((row) => row.id)
      .join();
    if (!isShown || before === null || settledIds === before) return;
    loadIn(REFRESH_MS, drawChart);
  },

  end(rows) {
    if (trouble)
      return callout(
        "bad",
        trouble,
        button("Try again", () => load()),
      );
    if (!found) return null;
    if (rows.length)
      return (
        rows.length < found.total &&
        button(`Show older (${number(found.total - rows.length)} more)`, () => load(rows.length), {
          "data-key": "older",
        })
      );
    if (found.q)
      return empty(
        "search",
        "Nothing matches",
        "The search covers ids, titles, questions, answers, tags and branches.",
      );
    return empty(
      "clock",
      "No history yet",
      "Every question that is answered or cancelled is kept here, even once it is archived.",
    );
  },
};
