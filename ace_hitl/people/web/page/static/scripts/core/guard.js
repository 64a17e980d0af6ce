// Whether a key or a tap was meant for what is on the screen now.
//
// Whatever is newly shown takes no answer for a moment. How long depends on how it came there.

const HOLD_MS = {
  key: 150, // The person moved to it.
  tap: 500, // The same, where the second half of a double tap could land on a button.
  surprise: 1000, // It came, changed or moved by itself.
};
const TYPING_PAUSE_MS = 500;

export const SURPRISE_MS = HOLD_MS.surprise;
export const TOO_SOON = "This has only just appeared. Wait a second, then try again.";

let readyAt = Infinity;
let timer = 0;
let whenTurned = () => {};
let latest = { means: "key", at: -Infinity, sends: false };
let isKeyPressingButton = false;
let typingUntil = -Infinity;
let strayUntil = -Infinity;

/** Called when a hold begins or ends. */
export const onTurn = (listener) => (whenTurned = listener);

/** How the person last acted. */
export const means = () => latest.means;

export function hold(cause = latest.means) {
  if (isReady()) queueMicrotask(whenTurned);
  const until = performance.now() + HOLD_MS[cause];
  readyAt = readyAt === Infinity ? until : Math.max(readyAt, until);
  clearTimeout(timer);
  timer = setTimeout(announce, readyAt - performance.now());
}

function announce() {
  if (isReady()) whenTurned();
  else if (readyAt !== Infinity) timer = setTimeout(announce, readyAt - performance.now());
}

/** Until the next `hold`, nothing has been drawn that could be answered. */
export const holdUntilDrawn = () => (readyAt = Infinity);

export const isReady = () => performance.now() >= readyAt;

/** It counts when the finger came down, not when it lifted. */
export const admits = () => latest.at >= readyAt;

export const isSendKey = (press) => press.key === "Enter" && (press.ctrlKey || press.metaKey);

/** Whether the person last acted by a tap, a click or the send key, which no typed text holds. */
export const maySend = () => latest.sends;

/** Letters that follow without a pause are text that has lost its field, not commands. */
export const expectTyping = () => (typingUntil = performance.now() + TYPING_PAUSE_MS);

/** A letter has gone nowhere, so the person is surely typing. */
export function strayed() {
  expectTyping();
  strayUntil = typingUntil;
}

/** A key that only `moves` may follow an answer at once. */
export function isStray(moves = false) {
  const stray = performance.now() < (moves ? strayUntil : typingUntil);
  if (stray) strayed();
  return stray;
}

function noteKey(press) {
  latest = { means: "key", at: press.timeStamp, sends: isSendKey(press) };
  noteButtonKey(press);
}

/** The click that Enter or Space causes comes in the same task as the key. */
function noteButtonKey({ key }) {
  if (key !== "Enter" && key !== " ") return;
  isKeyPressingButton = true;
  setTimeout(() => (isKeyPressingButton = false));
}

function noteTap({ timeStamp: at }) {
  latest = { means: "tap", at, sends: true };
  typingUntil = strayUntil = -Infinity;
}

function noteClick(click) {
  // Only the first click of a run can answer, however slow the run is.
  if (click.detail > 1) latest.at = -Infinity;
  // A screen reader or a voice command may click with neither a key nor a pointer.
  else if (click.detail === 0 && !isKeyPressingButton) noteTap(click);
  // A key that is held for the click, such as Shift, may have come after the pointer.
  else if (click.detail === 1) latest.sends = true;
}

addEventListener("keydown", noteKey, true);
addEventListener("keyup", noteButtonKey, true);
addEventListener("pointerdown", noteTap, true);
addEventListener("click", noteClick, true);
// A tab that comes back may show something other than what was left there.
document.addEventListener("visibilitychange", () => readyAt !== Infinity && hold("surprise"));
