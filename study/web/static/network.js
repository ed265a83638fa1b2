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
 * Posts the form of `button` until the server answers, and returns whether it was accepted.
 * `onFailure` is called after each attempt that gets no answer.
 */
export async function postUntilAnswered(button, onFailure) {
  for (;;) {
    const body = new URLSearchParams(new FormData(button.form));
    body.set(button.name, button.value);
    const options = { method: "POST", body, redirect: "manual", signal: timeoutSignal(FORM_GIVES_UP_AFTER_MS) };
    const response = await fetch(location.pathname, options).catch(() => undefined);
    if (response && response.status < 500 && response.status !== 429) return response.type === "opaqueredirect";
    onFailure();
    await pauseBeforeRetry();
  }
}
