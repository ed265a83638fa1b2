// Runs a questionnaire's page. Answers are kept in the browser until the server has them.

import { postUntilAnswered, showNextPage } from "./network.js";
import { Questions } from "./questions.js";
import { forget, recall, remember } from "./storage.js";

const form = document.getElementById("answers");
const button = form.querySelector("[name=step]");
const key = `crowdtrial answers ${location.pathname} ${document.getElementById("questionnaire").value}`;
const questions = new Questions(form, () => remember(key, questions.answers));

const draft = recall(key);
if (draft) questions.answers = draft;

// Enter in a box would send the page before its later questions were seen.
form.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && event.target.matches("input")) event.preventDefault();
});

form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!form.inert && questions.check()) send();
});

async function send() {
  form.inert = true; // A change that is made while the answers are on their way would seem to be saved.
  const address = await postUntilAnswered(button, () => (document.getElementById("unsent").hidden = false));
  forget(key);
  showNextPage(button, address);
}
