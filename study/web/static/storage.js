// Keeps things in the browser. Storage is often blocked in a marketplace's frame, and the pages work without it.

/** Returns what `use(localStorage)` does, or undefined if storage is blocked. */
export function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    return undefined;
  }
}

/** Keeps a value. Where storage is blocked it goes in the tab's history, which at least outlasts a reload. */
export function remember(key, value) {
  const isStored = withStorage((storage) => storage.setItem(key, JSON.stringify(value)) ?? true);
  if (isStored) return;
  try {
    history.replaceState({ ...history.state, [key]: value }, "");
  } catch {
    // Safari allows only 100 of these in 30 seconds.
  }
}

export function recall(key) {
  return withStorage((storage) => JSON.parse(storage.getItem(key))) ?? history.state?.[key];
}

export function forget(key) {
  withStorage((storage) => storage.removeItem(key));
  if (history.state?.[key] !== undefined) remember(key, undefined);
}
