// The call that each of an event's forms becomes. The server does the judging.

import { path } from "../core/api.js";
import { deliver } from "../core/delivery.js";

// The keys of ace_hitl.people.shared.forms. An input's id cannot hold a space.
export const [CHOICES, TEXT, NOTE] = [" choices", " text", " note"];
export const [REASON, MESSAGE] = [" reason", " message"];

/** `event` is the one that was shown, so an answer carries that digest, and that of `accepted`. */
export function send(event, purpose, values, { accepted, isOutsideSandbox }, draft) {
  const post = (address, body) => deliver(address, body, draft);
  const address = path`/api/v1/events/${event.id}`;
  if (purpose === "cancel") return post(`${address}/cancel`, { reason: values[REASON] || null });
  if (purpose === "message")
    return post(path`/api/v1/threads/${event.id}/reply`, { body: values[MESSAGE] });
  const said =
    purpose === "reject"
      ? { choices: ["reject"], note: values[REASON] }
      : {
          ...answerIn(event, values),
          accept_changes: accepted?.digest,
          outside_sandbox: isOutsideSandbox,
        };
  return post(`${address}/answer`, { ...said, expect: event.digest });
}

function answerIn(event, values) {
  const given = Object.entries(values).filter(
    ([key, value]) => value.length && event.inputs.some(({ id }) => id === key),
  );
  const inputs = given.map(([key, value]) => [
    key,
    Array.isArray(value) ? value[0] === "yes" : value,
  ]);
  return {
    answer: values[TEXT] ?? "",
    note: values[NOTE] ?? "",
    choices: values[CHOICES] ?? [],
    inputs: Object.fromEntries(inputs),
  };
}
