// Runs a questionnaire's page. Answers are kept in the browser until the server has them.

import { RETRY_AFTER_MS, withStorage } from "./outbox.js";
import { Questions } from "./questions.js";

const GIVE_UP_AFTER_MS = 20_000;

const form = document.getElementById("answers");
const button = form.querySelector("[name=step]");
const key = `crowdtrial answers ${location.pathname} ${document.getElementById("questionnaire").value}`;
const questions = new Questions(form, saveDraft);
let state = "open";

// The history outlasts a reload where storage is blocked.
const draft = withStorage((storage) => storage.getItem(key)) ?? history.state?.[key];
if (draft) questions.answers = JSON.parse(draft);

function saveDraft() {
  const answers = JSON.stringify(questions.answers);
  const isStored = withStorage((storage) => storage.setItem(key, answers) ?? true);
  if (!isStored) history.replaceState({ [key]: answers }, "");
}

// Enter in a box would send the page before its later questions were seen.
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
});

form.addEventListener("submit", (event) => {
  if (state === "refused") return;
  event.preventDefault();
  if (state === "open" && questions.check()) send();
});

async function send() {
  state = "sending";
  const response = await post();
  if (response?.type === "opaqueredirect") {
    withStorage((storage) => storage.removeItem(key));
    location.replace(location.pathname);
  } else if (response && response.status < 500 && response.status !== 429) {
    state = "refused"; // Sent the plain way, it brings the page that says why.
    form.requestSubmit(button);
  } else {
    document.getElementById("unsent").hidden = false;
    setTimeout(send, RETRY_AFTER_MS);
  }
}

function post() {
  const body = new URLSearchParams(new FormData(form));
  body.set(button.name, button.value);
  const signal = AbortSignal.timeout(GIVE_UP_AFTER_MS);
  return fetch(location.pathname, { method: "POST", body, redirect: "manual", signal }).catch(() => undefined);
}
