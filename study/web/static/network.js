// Sends requests to the study's server over a connection that may fail.

export const RETRY_AFTER_MS = 1_000;
const FORM_GIVES_UP_AFTER_MS = 20_000;

export const pauseBeforeRetry = () => new Promise((resolve) => setTimeout(resolve, RETRY_AFTER_MS));

/** Returns a signal that aborts a request after that long. Safari 15 has no `AbortSignal.timeout`. */
export function timeoutSignal(milliseconds) {
  const controller = new AbortController();
  setTimeout(() => controller.abort(), milliseconds);
  return controller.signal;
}

/**
 * Posts the form of `button` until the server answers. Returns the next page's address, or null if it was refused.
 * `onFailure` is called after each attempt that gets no answer.
 */
export async function postUntilAnswered(button, onFailure) {
  for (;;) {
    const body = new URLSearchParams(new FormData(button.form));
    body.set(button.name, button.value);
    const headers = { "X-Requested-With": "fetch" };
    const options = { method: "POST", body, headers, signal: timeoutSignal(FORM_GIVES_UP_AFTER_MS) };
    const response = await fetch(location.pathname, options).catch(() => undefined);
    if (response && response.status < 500 && response.status !== 429) return response.headers.get("Location");
    onFailure();
    await pauseBeforeRetry();
  }
}

/** Goes to the address that `postUntilAnswered` gave. A refused form is sent the plain way, for the page that says why. */
export function showNextPage(button, address) {
  if (address) {
    const next = new URL(address, location.href);
    // A browser only scrolls when it is sent to a fragment of the page that it shows.
    if (next.hash && next.href === location.href) location.reload();
    else location.replace(next);
    return;
  }
  const { name, value, form } = button;
  form.append(Object.assign(document.createElement("input"), { type: "hidden", name, value }));
  form.submit();
}
