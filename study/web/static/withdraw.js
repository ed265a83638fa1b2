// Sends a withdrawal until the server has it. If the tab is closed first, the person's next page takes it up.

import { postUntilAnswered, showNextPage } from "./network.js";
import { forget, recall, remember } from "./storage.js";

const button = document.querySelector("[value=withdraw]");
const key = `crowdtrial withdrawal ${location.pathname}`;
let finishWork = async () => {};
let isSending = false;

/** Has `step(onFailure)` run and finish before a withdrawal is sent. */
export function beforeWithdrawal(step) {
  finishWork = step;
}

function showUnsent() {
  document.getElementById("withdrawing").hidden = false;
}

async function withdraw() {
  isSending = true;
  remember(key, true);
  button.closest("details").open = true;
  document.querySelector("main").inert = true;
  await finishWork(showUnsent);
  const address = await postUntilAnswered(button, showUnsent);
  forget(key);
  showNextPage(button, address);
}

button.form.addEventListener("submit", (event) => {
  event.preventDefault();
  if (!isSending) withdraw();
});
// This comes after the page's other scripts have run.
addEventListener("DOMContentLoaded", () => recall(key) && withdraw());
