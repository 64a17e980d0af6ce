// The list of a view. Only the rows in sight exist, so thousands cost what a few do.

import { byId, h, patch } from "../core/dom.js";
import { SURPRISE_MS } from "../core/guard.js";
import { icon } from "../core/icons.js";
import { time } from "../core/time.js";

const BEYOND_SIGHT = 6;
const [scroller, holder, end] = ["list", "rows", "list-end"].map(byId);

/** The inside of a row. `sign` is an icon's name, its tone, and what it means. */
export function rowOf({ sign: [name, tone, meaning], title, stake, at, about, tags, isOver }) {
  const sign = h("span.sign", { title: meaning }, icon(name, tone), h("span.unseen", meaning));
  const below = h("span.below", h("span.about", about), tags);
  const top = [sign, h("span.title", title), at ? time("age", at) : h("span")];
  return { isOver, parts: [...top, ...(stake ? [h("span.stake", stake)] : []), below] };
}

export class List {
  rows = [];
  #view = null;
  #selected = null;
  #filter;
  #pick;
  #scrolled = new Map();
  #earlierOrders = [];
  /** The id of a row to scroll to, once it is listed and the list is shown. */
  #wanted = null;

  /** `pick` gets a click on a row, and that row's index. */
  constructor(pick) {
    this.#pick = pick;
    scroller.addEventListener("scroll", () => this.#draw(), { passive: true });
    new ResizeObserver(() => this.#draw()).observe(scroller);
  }

  get #height() {
    const rem = parseFloat(getComputedStyle(document.documentElement).fontSize);
    return parseFloat(getComputedStyle(holder).getPropertyValue("--row")) * rem;
  }

  get hasFocus() {
    return holder.contains(document.activeElement);
  }

  show(view, rows, selected) {
    const isSameView = view === this.#view;
    let top = isSameView ? this.#topAfter(rows) : (this.#scrolled.get(view) ?? 0);
    // Another filter makes another list, which is read from its start.
    const filter = view.filteredBy?.();
    if (isSameView && filter !== this.#filter) [top, this.#wanted] = [0, selected ?? null];
    this.#filter = filter;
    if (!isSameView) [this.#earlierOrders, this.#wanted] = [[], null];
    else if (
      rows.length !== this.rows.length ||
      rows.some((row, at) => row.id !== this.rows[at].id)
    ) {
      this.#earlierOrders = [
        ...this.#recentOrders(),
        { until: performance.now(), rows: this.rows },
      ];
    }
    this.rows = rows;
    this.#view = view;
    this.#selected = selected;
    holder.style.setProperty("--count", rows.length);
    holder.hidden = !rows.length;
    patch(end, view.end(rows));
    if (Math.abs(top - scroller.scrollTop) >= 1) scroller.scrollTop = top;
    this.#draw();
  }

  /** The first row in sight stays put, whatever comes or goes above it. */
  #topAfter(rows) {
    const top = scroller.clientHeight ? scroller.scrollTop : (this.#scrolled.get(this.#view) ?? 0);
    const first = Math.floor(top / this.#height);
    const now = top > 0 ? rows.findIndex((row) => row.id === this.rows[first]?.id) : -1;
    return now < 0 ? top : top + (now - first) * this.#height;
  }

  #recentOrders() {
    return this.#earlierOrders.filter(({ until }) => performance.now() - until < SURPRISE_MS);
  }

  /** Whether `find` would have given another row a moment ago. */
  hasShifted(find) {
    const id = find(this.rows)?.id;
    return this.#recentOrders().some(({ rows }) => find(rows)?.id !== id);
  }

  revealSelected() {
    this.#wanted = this.#selected ?? this.#wanted;
    this.#draw();
  }

  #scrollToWanted(height) {
    const at = this.#wanted === null ? -1 : this.rows.findIndex(({ id }) => id === this.#wanted);
    if (at < 0) return;
    this.#wanted = null;
    const { top, bottom } = scroller.getBoundingClientRect();
    const rowTop = holder.getBoundingClientRect().top + at * height;
    scroller.scrollTop += Math.min(rowTop - top, Math.max(0, Math.ceil(rowTop + height - bottom)));
  }

  focusRow(id) {
    const item = [...holder.children].find(({ dataset }) => dataset.key === id);
    item?.firstChild.focus({ preventScroll: true });
  }

  #draw() {
    if (!this.#view || !scroller.clientHeight) return;
    const height = this.#height;
    this.#scrollToWanted(height);
    this.#scrolled.set(this.#view, scroller.scrollTop);
    const from = Math.floor(scroller.scrollTop / height) - BEYOND_SIGHT;
    const to = from + Math.ceil(scroller.clientHeight / height) + 2 * BEYOND_SIGHT;
    const focused = this.hasFocus && document.activeElement.closest("li").dataset.key;
    const drawn = [...this.rows.entries()].filter(
      ([at, { id }]) => (at >= from && at <= to) || id === this.#selected || id === focused,
    );
    const hasSelected = drawn.some(([, { id }]) => id === this.#selected);
    patch(
      holder,
      drawn.map(([at, row]) => this.#item(row, at, hasSelected)),
    );
    this.#view.inSight?.(drawn.map(([, row]) => row));
  }

  #item(row, at, hasSelected) {
    const { isOver, parts } = this.#view.row(row);
    const isSelected = row.id === this.#selected;
    const attributes = {
      href: this.#view.addressOf(row.id),
      "aria-current": isSelected && "true",
      // With none selected, as on a phone, Tab goes through them all.
      tabindex: isSelected || !hasSelected ? 0 : -1,
      onclick: (click) => this.#pick(click, at),
    };
    const position = {
      "data-key": row.id,
      "--at": at,
      "aria-posinset": at + 1,
      "aria-setsize": this.rows.length,
    };
    return h("li", position, h(isOver ? "a.row.over" : "a.row", attributes, parts));
  }
}
