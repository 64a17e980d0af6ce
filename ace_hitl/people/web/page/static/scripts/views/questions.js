// Open events and escalated effects, by priority and then oldest first.
//
// Whatever happens to the selected event, it keeps its row, so no other can slide into its place.

import { path } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import * as drafts from "../core/drafts.js";
import { idUnder } from "../core/router.js";
import { changed, needsPerson, store } from "../core/store.js";
import { joined, number, place } from "../core/words.js";
import { EventDetail } from "../event/detail.js";
import { eventRow, loadPreviews } from "../event/row.js";
import { noteArrivals, noteOpened } from "../parts/arrivals.js";
import { searchField } from "../parts/finder.js";
import { button, empty } from "../parts/widgets.js";

const RANKS = { urgent: 0, high: 1, normal: 2, low: 3 };
const RECEIPT_MS = 30_000;
const NO_FILTERS = { search: "", waiting: false, pressing: false, settled: false, place: null };

let filters = NO_FILTERS;
let selectedRow = null;
const receipts = new Map();
const search = searchField("Filter", (text) => filter({ search: text }), firstMatch);
const chips = h("div.chips", { role: "group", "aria-label": "Filters" });

function filter(change) {
  filters = { ...filters, ...change };
  drawChips();
  changed();
}

const toggle = (name) => () => filter({ [name]: !filters[name] });
const isNarrowed = () =>
  Boolean(filters.search.trim() || filters.waiting || filters.pressing || filters.place);

function drawChips() {
  const chip = (label, name) =>
    h(
      "button.chip",
      {
        type: "button",
        "data-key": name,
        "aria-pressed": String(Boolean(filters[name])),
        onclick: toggle(name),
      },
      label,
    );
  patch(
    chips,
    chip("Waiting", "waiting"),
    chip("High and urgent", "pressing"),
    chip("Settled too", "settled"),
    filters.place && chip(filters.place, "place"),
  );
}

function matches(row, words) {
  if (filters.waiting && !row.waiting) return false;
  if (filters.pressing && RANKS[row.priority] > RANKS.high) return false;
  if (filters.place && place(row) !== filters.place) return false;
  if (!words.length) return true;
  const { title, session, requester, tags, kind, status, priority, id } = row;
  const text = [title, place(row), session, requester, ...tags, kind, status, priority, id]
    .concat(row.chosen, row.answered_by)
    .join(" ")
    .toLowerCase();
  return words.every((word) => text.includes(word));
}

const isListed = (row) =>
  row.open ||
  needsPerson(row) ||
  filters.settled ||
  receipts.has(row.id) ||
  drafts.hasText(row.id);
const isMine = (row) => row.open && !row.for_others;
// The Ruby tool's files have whole seconds, so the id settles a tie.
const turnOf = (row) => `${row.created_at} ${row.id}`;
const byUrgency = (one, other) =>
  RANKS[one.priority] - RANKS[other.priority] || (turnOf(one) < turnOf(other) ? -1 : 1);
const all = () => [...store.events.values()].filter((row) => !row.thread);

function matching() {
  const words = filters.search.toLowerCase().split(/\s+/).filter(Boolean);
  return all().filter((row) => isListed(row) && matches(row, words));
}

/** Not always the first row: the selected one is listed even if it does not match. */
function firstMatch() {
  const found = matching().sort(byUrgency);
  const row = found.find(needsPerson) ?? found[0];
  return row && questions.addressOf(row.id);
}

/** The row of an event that the person has left stays a while, even if word of its end comes late. */
function keepReceipt(id) {
  const expire = () => {
    receipts.delete(id);
    changed();
  };
  clearTimeout(receipts.get(id));
  receipts.set(id, setTimeout(expire, RECEIPT_MS));
}

function followSelection(id) {
  if (selectedRow && selectedRow.id !== id) keepReceipt(selectedRow.id);
  const gone =
    selectedRow?.id === id
      ? {
          ...selectedRow,
          open: false,
          marks: [],
          status: selectedRow.open ? "gone" : selectedRow.status,
        }
      : null;
  selectedRow = store.events.get(id) ?? gone;
}

const nothingOpen = () =>
  empty(
    "inbox",
    "Nothing needs you",
    "When an agent asks, its question appears here at once. To try it, run this in the project:",
    h("code", 'ace-hitl create "Ship it?" --kind approval'),
  );

drawChips();

export const questions = {
  title: "Questions",
  sign: "inbox",
  tools: h("div.finder", search.element, chips),
  home: () => "/",
  addressOf: (id) => path`/e/${id}`,
  rowIn: (address) => (address === "/" ? null : idUnder("/e", address)),
  open(id, how) {
    noteOpened(id);
    return new EventDetail(id, questions, how);
  },
  row: eventRow,
  filteredBy: () => JSON.stringify(filters),
  inSight: loadPreviews,
  isPressing: needsPerson,

  rows(selected) {
    followSelection(selected);
    const rows = matching().filter((row) => row.id !== selected);
    return [...rows, ...(selectedRow ? [selectedRow] : [])].sort(byUrgency);
  },

  badge() {
    const rows = all().filter(needsPerson);
    return {
      count: rows.length,
      tone: rows.every((row) => row.open) ? "accent" : "bad",
      meaning: "need you",
    };
  },

  tally() {
    const count = (words, counts) => {
      const { length } = all().filter(counts);
      return length && `${number(length)} ${words}`;
    };
    return joined(
      count("open", isMine),
      count("waiting", (row) => isMine(row) && row.waiting),
      count("for others", (row) => row.for_others),
    );
  },

  end(rows) {
    if (!store.loaded) return null;
    const clear = button("Clear the filters", questions.clearFilters);
    if (isNarrowed())
      return rows.length ? clear : empty("search", "No question matches", "", clear);
    if (!rows.length) return nothingOpen();
    return !filters.settled && !rows.some(needsPerson) && empty("check", "Nothing else needs you");
  },

  clearFilters() {
    search.input.value = "";
    receipts.clear();
    filter(NO_FILTERS);
  },

  noteChange() {
    if (store.loaded) noteArrivals(all().filter(isMine), questions.rowIn(location.pathname));
  },

  keys: {
    "/": () => search.input.focus(),
    s: toggle("settled"),
    w: toggle("waiting"),
    p: toggle("pressing"),
    t: () => filter({ place: !filters.place && selectedRow && place(selectedRow) }),
  },
};
