// Sends a withdrawal until the server has it. If the tab is closed first, the person's next page takes it up.

import { postUntilAnswered } from "./network.js";
import { forget, recall, remember } from "./storage.js";

const button = document.querySelector("[value=withdraw]");
const key = `crowdtrial withdrawal ${location.pathname}`;
let finishWork = async () => {};
let state = "idle";

/** Has `step(onFailure)` run and finish before a withdrawal is sent. */
export function beforeWithdrawal(step) {
  finishWork = step;
}

function showUnsent() {
  document.getElementById("withdrawing").hidden = false;
}

async function withdraw() {
  state = "sending";
  remember(key, true);
  button.closest("details").open = true;
  document.querySelector("main").inert = true;
  await finishWork(showUnsent);
  const isAccepted = await postUntilAnswered(button, showUnsent);
  forget(key);
  if (isAccepted) return location.replace(location.pathname);
  state = "refused"; // Sent the plain way, it brings the page that says why.
  button.click();
}

button.form.addEventListener("submit", (event) => {
  if (state === "refused") return;
  event.preventDefault();
  if (state === "idle") withdraw();
});
// This comes after the page's other scripts have run.
addEventListener("DOMContentLoaded", () => recall(key) && withdraw());
