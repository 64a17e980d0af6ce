// One stream of changes for all tabs, since a browser has only six connections to a server.
//
// The tab that was last brought to the front holds it, and passes each message on. Every stream
// opens with a snapshot, so taking it over needs no hand-over. This uses no lock or shared worker:
// a page that is served over plain HTTP has neither on a phone.

import { eventsAt, signals } from "./api.js";
import { owner } from "./sign-in.js";

const SILENCE_MS = 40_000; // The server beats every 15 seconds.
const RETRY_MS = { first: 500, longest: 5000 };
const STATES = { unauthorized: "signed out", unavailable: "no database" };

/** `take` gets each message's name and value, and "connection" with why it is down. */
export function follow(take) {
  const tabs = new BroadcastChannel(`ace-hitl stream ${owner}`);
  let source = null;
  let timer = 0;
  let latestClaim = 0;
  let pause = RETRY_MS.first;

  function claimIn(delay) {
    clearTimeout(timer);
    timer = setTimeout(claim, delay);
  }

  function release() {
    source?.abort();
    source = null;
  }

  function share(name, value) {
    tabs.postMessage({ name, value });
    take(name, value);
  }

  async function claim() {
    release();
    // The fraction settles a tie.
    latestClaim = Math.max(Date.now(), Math.ceil(latestClaim)) + Math.random();
    tabs.postMessage({ name: "claim", value: latestClaim });
    const mine = (source = new AbortController());
    claimIn(SILENCE_MS);
    const refusal = await eventsAt("/api/v1/stream", mine.signal, (name, value) => {
      pause = RETRY_MS.first;
      claimIn(SILENCE_MS);
      share(name, value);
    }).catch((error) => error);
    if (source !== mine) return;
    share("connection", STATES[refusal?.code] ?? "lost");
    claimIn(pause);
    pause = Math.min(pause * 2, RETRY_MS.longest);
  }

  function leave() {
    if (source) tabs.postMessage({ name: "left" });
    release();
    clearTimeout(timer);
  }

  tabs.onmessage = ({ data: { name, value } }) => {
    if (name === "left") return source || claimIn(Math.random() * RETRY_MS.first);
    if (name === "claim" && value > latestClaim) {
      latestClaim = value;
      release();
    }
    if (source) return;
    claimIn(SILENCE_MS + Math.random() * RETRY_MS.longest);
    if (name !== "claim") take(name, value);
  };

  // After a phone's sleep a stream can be dead with no error, so waking always opens a new one.
  document.addEventListener("visibilitychange", () => document.hidden || claim());
  document.addEventListener("freeze", leave);
  document.addEventListener("resume", claim);
  addEventListener("pagehide", leave);
  addEventListener("pageshow", ({ persisted }) => persisted && claim());
  addEventListener("online", claim);
  addEventListener("offline", claim); // A server on this machine can still be reached.
  signals.addEventListener("unauthorized", () => take("connection", "signed out"));
  claim();
}
