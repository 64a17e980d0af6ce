// What the browser keeps between visits. Where storage is blocked or full, it lasts until a reload.

const unsaved = new Map();

export function recall(name) {
  if (unsaved.has(name)) return unsaved.get(name);
  try {
    return JSON.parse(localStorage.getItem(name));
  } catch {
    return null;
  }
}

/** Null forgets it. */
export function remember(name, value) {
  try {
    if (value === null) localStorage.removeItem(name);
    else localStorage.setItem(name, JSON.stringify(value));
    unsaved.delete(name);
  } catch {
    unsaved.set(name, value);
  }
}

/** Tells this tab from the others, also after a reload. */
export const thisTab = (() => {
  const fresh = String(Math.random());
  try {
    return (sessionStorage.tab ??= fresh);
  } catch {
    return fresh;
  }
})();
