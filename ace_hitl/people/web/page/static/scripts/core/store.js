// What the stream has told so far.

export const store = {
  /** "starting", "live", "lost", "no database" or "signed out". */
  connection: "starting",
  loaded: false,
  project: null,
  /** It grows whenever anything may have had a step. */
  steps: 0,
  events: new Map(),
  sessions: [],
  reports: [],
  problems: [],
};

const listeners = new Set();

/** `listener` gets a test of whether the event or session with some id may have changed. */
export const onChange = (listener) => listeners.add(listener);

export function changed(concerns = () => false) {
  for (const listener of listeners) listener(concerns);
}

export const needsPerson = (row) => (row.open && !row.for_others) || row.marks.includes("escalated");
/** Whether the agent that asked this open question is gone, or has crashed. */
export const hasLostAsker = (id) =>
  store.sessions.some(
    (each) => (each.gone || each.managed?.ended_at) && each.waiting_on.includes(id),
  );
export const askerOf = (id) => store.sessions.find((each) => each.waiting_on.includes(id));
const among = (ids) => (id) => ids.includes(id);

export function take(name, value) {
  if (name === "snapshot" || name === "touched") store.steps++;
  if (name === "snapshot") {
    const events = new Map(value.events.map((row) => [row.id, row]));
    Object.assign(store, value, { events, loaded: true, connection: "live" });
    changed(() => true);
  } else if (name === "events") {
    for (const row of value.changed) store.events.set(row.id, row);
    for (const id of value.gone) store.events.delete(id);
    changed(among([...value.changed.map((row) => row.id), ...value.gone]));
  } else if (name === "touched") {
    changed(among(value.ids));
  } else if (name === "sessions") {
    const concerned = [...store.sessions, ...value].map((session) => session.id);
    store.sessions = value;
    changed(among(concerned));
  } else if (name !== "beat") {
    store[name] = value;
    changed();
  }
}
