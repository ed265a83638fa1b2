// Runs a questionnaire's page. Answers are kept in the browser until the server has them.

import { postUntilAnswered } from "./network.js";
import { Questions } from "./questions.js";
import { forget, recall, remember } from "./storage.js";

const form = document.getElementById("answers");
const button = form.querySelector("[name=step]");
const key = `crowdtrial answers ${location.pathname} ${document.getElementById("questionnaire").value}`;
const questions = new Questions(form, () => remember(key, questions.answers));
let state = "open";

const draft = recall(key);
if (draft) questions.answers = draft;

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
  form.inert = true; // A change that is made while the answers are on their way would seem to be saved.
  const isAccepted = await postUntilAnswered(button, () => (document.getElementById("unsent").hidden = false));
  forget(key);
  if (isAccepted) return location.replace(location.pathname);
  state = "refused"; // Sent the plain way, it brings the page that says why.
  form.inert = false;
  button.click();
}
