// Calls to the server. Every failure becomes a Refusal, with words for the person.

import { maySend } from "./guard.js";
import { SEND_KEY } from "./selection.js";
import { decoded } from "./words.js";

const PATIENCE_MS = 30_000;
const UNREACHED = "The server could not be reached, or did not reply.";

export class Refusal extends Error {
  constructor({ code, message, faults = {} }) {
    super(message);
    Object.assign(this, { code, faults });
  }
}

/** Gives "unauthorized" when the sign-in has ended, and "warning" with what the server adds. */
export const signals = new EventTarget();

/** A tag for paths, which escapes each value: path`/api/v1/events/${id}`. */
export const path = (parts, ...values) => String.raw(parts, ...values.map(encodeURIComponent));

export async function request(method, address, body) {
  if (method !== "GET" && !maySend())
    throw new Refusal({ code: "unmeant", message: `Nothing was sent. ${SEND_KEY} sends.` });
  const sent = body && {
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  };
  let response, text;
  try {
    response = await fetch(address, { method, signal: AbortSignal.timeout(PATIENCE_MS), ...sent });
    text = await response.text();
  } catch {
    throw new Refusal({ code: "unreached", message: UNREACHED });
  }
  if (!response.ok) throw refusalIn(response, text);
  const warning = method !== "GET" && response.headers.get("Ace-Warning");
  if (warning) signals.dispatchEvent(new CustomEvent("warning", { detail: decoded(warning) }));
  return { text, headers: response.headers };
}

function refusalIn(response, text) {
  if (response.status === 401) {
    signals.dispatchEvent(new Event("unauthorized"));
    return new Refusal({
      code: "unauthorized",
      message: "You are signed out. Sign in again, then try once more.",
    });
  }
  try {
    return new Refusal(JSON.parse(text).error);
  } catch {
    return new Refusal({ code: "unreached", message: UNREACHED }); // A proxy's own page.
  }
}

export const get = async (address) => JSON.parse((await request("GET", address)).text);
export const post = async (address, body = {}) =>
  JSON.parse((await request("POST", address, body)).text);
