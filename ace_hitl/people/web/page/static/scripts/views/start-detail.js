// The form that starts an agent.

import { deliver } from "../core/delivery.js";
import { h, wide } from "../core/dom.js";
import * as drafts from "../core/drafts.js";
import { recall, remember } from "../core/memory.js";
import { go } from "../core/router.js";
import { store } from "../core/store.js";
import { short } from "../core/words.js";
import { Composer } from "../parts/composer.js";
import { say } from "../parts/notices.js";
import { Detail, drawBar, drawContent, focusReader, scrollToEnd } from "../parts/pane.js";
import { callout, head } from "../parts/widgets.js";
import { addressOfSession, home, START_DRAFT } from "./session-content.js";

const STARTING = "starting agents";
const MOST_STARTING = 10;
const ABOUT = "Its requests for permission come here. It goes on when you close the page.";

// It outlives the pane, so that leaving and coming back cannot send one prompt twice.
let sending = null;

export class StartDetail extends Detail {
  #composer = null;

  constructor(id) {
    super(id, "/page/new-session", home);
    this.keys = { Enter: () => this.#composer?.focus() };
    sending?.then(
      (session) => this.#show(session),
      () => {}, // The pane that sent it says why.
    );
  }

  get composer() {
    return this.#composer;
  }

  took(before) {
    this.#build();
    if (!before && wide.matches) this.#composer?.focus();
  }

  noteChange(concerns) {
    const isEmpty = this.#composer?.values.prompt.trim() === "";
    if (isEmpty && drafts.hasText(START_DRAFT)) this.#build();
    super.noteChange(concerns);
  }

  /** Again when the settings change, or a prompt is put back. What was typed is in the draft. */
  #build() {
    const hadFocus = this.#composer?.element.contains(document.activeElement);
    const { fields, obstacle } = this.data;
    const look = { isNames: true, placeholder: "What should it do?" };
    this.#composer = obstacle
      ? null
      : new Composer({
          subject: START_DRAFT,
          specs: fields.map((spec) => ({ ...spec, ...look })),
          label: "Start",
          send: (values, draft) => this.#start(values, draft),
          leave: focusReader,
        });
    this.#composer?.element.classList.add("start");
    this.draw();
    if (hadFocus) this.#composer?.focus();
  }

  draw() {
    const { obstacle } = this.data;
    const unsent = obstacle && drafts.textOf(START_DRAFT);
    drawBar(home, "New session");
    drawContent(
      this.troubleCallout,
      head("Start an agent", h("p.dim", ABOUT)),
      this.#composer?.update() ?? callout("caution", obstacle),
      unsent && h("section", h("h3", "Your prompt, not sent"), h("p.plain", unsent)),
    );
  }

  async #start(values, draft) {
    if (sending) return false;
    const { prompt, agent, workspace: [place] = [], worktree } = values;
    const wanted = {
      prompt,
      agent: agent[0],
      workspace: place === this.data.here ? undefined : place,
      new_worktree: worktree[0] === this.data.fields.at(-1).options[1].id,
    };
    sending = deliver("/api/v1/sessions", wanted, draft);
    const session = await sending
      .catch((refusal) => this.#refused(refusal))
      .finally(() => (sending = null));
    const started = [...(recall(STARTING) ?? []), [session?.id, values]];
    if (session) remember(STARTING, started.slice(-MOST_STARTING));
    this.#show(session);
  }

  #refused(refusal) {
    if (this.isClosed) say(refusal.message, "bad");
    else requestAnimationFrame(scrollToEnd);
    throw refusal;
  }

  /** With no `session`, it has started and the reply was lost. */
  #show(session) {
    const address = session ? addressOfSession(session.id) : home();
    if (!this.isClosed) go(address, { replace: true, cause: "surprise" });
  }
}

/** The prompt of a start that has failed becomes the draft again, unless there is a newer one. */
export function followStarts() {
  const statusOf = (id) => store.sessions.find((each) => each.id === id)?.status ?? "starting";
  const started = recall(STARTING) ?? [];
  const known = started.filter(([id]) => statusOf(id) !== "starting");
  if (!known.length) return;
  const rest = started.filter((each) => !known.includes(each));
  remember(STARTING, rest.length ? rest : null);
  for (const [id, values] of known) {
    if (statusOf(id) !== "failed" || drafts.hasText(START_DRAFT)) continue;
    drafts.keep(START_DRAFT, values);
    say(`${short(id)} did not start. Your prompt is kept under Start an agent.`, "bad");
  }
}
