// Calls to the server. Every failure becomes a Refusal, with words for the person.

import { maySend } from "./guard.js";
import { SEND_KEY } from "./selection.js";
import { headers, isReplaced, key } from "./sign-in.js";
import { decoded } from "./words.js";

const PATIENCE_MS = 30_000;
const UNREACHED = "The server could not be reached, or did not reply.";

export class Refusal extends Error {
  constructor({ code, message, faults = {} }, status) {
    super(message);
    // A write that fails in these ways may still have been made.
    const isInDoubt = code === "unreached" || status === 500 || status === 503;
    Object.assign(this, { code, faults, isInDoubt });
  }
}

/** Gives "unauthorized" when the sign-in has ended, and "warning" with what the server adds. */
export const signals = new EventTarget();

/** A tag for paths, which escapes each value: path`/api/v1/events/${id}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

/** `read` takes what is wanted from a response that is no refusal. */
async function call(address, options, read) {
  const sentKey = key();
  let response, content;
  try {
    response = await fetch(address, { ...options, headers: { ...options.headers, ...headers() } });
    content = await (response.ok ? read(response) : response.text());
  } catch {
    throw new Refusal({ code: "unreached", message: UNREACHED });
  }
  // The same person has signed in again meanwhile, which ended that key.
  if (response.status === 401 && key() !== sentKey) return call(address, options, read);
  if (!response.ok) throw refusalIn(response, content);
  return content;
}

export const randomKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** A write that is repeated under its `writeKey` changes nothing more. */
export async function request(method, address, body, writeKey = randomKey()) {
  if (method !== "GET" && !maySend())
    throw new Refusal({ code: "unmeant", message: `Nothing was sent. ${SEND_KEY} sends.` });
  return exchange(method, address, body, writeKey);
}

/** For a write that decides nothing, and so may follow any key. */
export const note = (address, body) => exchange("POST", address, body, randomKey());

async function exchange(method, address, body, writeKey) {
  if (method !== "GET" && isReplaced()) throw signedOut();
  const sent = body && {
    headers: { "Content-Type": "application/json", "Idempotency-Key": writeKey },
    body: JSON.stringify(body),
  };
  const options = { method, signal: AbortSignal.timeout(PATIENCE_MS), ...sent };
  const reply = await call(address, options, async (response) => ({
    text: await response.text(),
    headers: response.headers,
  }));
  const warning = method !== "GET" && reply.headers.get("Ace-Warning");
  if (warning) signals.dispatchEvent(new CustomEvent("warning", { detail: decoded(warning) }));
  return reply;
}

// A picture, a link or an EventSource cannot carry the sign-in, so these stand in for them.
export const blobAt = (address) => call(address, {}, (response) => response.blob());

/** Gives `take` each server-sent event's name and value, until the stream ends. */
export const eventsAt = (address, signal, take) =>
  call(address, { signal }, async ({ body }) => {
    const reader = body.pipeThrough(new TextDecoderStream()).getReader();
    let [rest, name] = ["", ""];
    for (let part; !(part = await reader.read()).done && !signal.aborted; ) {
      const lines = part.value.split("\n");
      lines[0] = rest + lines[0];
      rest = lines.pop();
      for (const line of lines) {
        if (line.startsWith("event: ")) name = line.slice(7);
        // Apart from this loop, so that a fault in the page is not taken for a lost connection.
        else if (line.startsWith("data: "))
          queueMicrotask(take.bind(null, name, JSON.parse(line.slice(6))));
      }
    }
  });

function signedOut() {
  signals.dispatchEvent(new Event("unauthorized"));
  return new Refusal({
    code: "unauthorized",
    message: "You are signed out. Sign in again, then try once more.",
  });
}

function refusalIn(response, text) {
  if (response.status === 401) return signedOut();
  try {
    return new Refusal(JSON.parse(text).error, response.status);
  } catch {
    return new Refusal({ code: "unreached", message: UNREACHED }); // A proxy's own page.
  }
}

export const get = async (address) => JSON.parse((await request("GET", address)).text);
export const post = async (address, body = {}) =>
  JSON.parse((await request("POST", address, body)).text);
