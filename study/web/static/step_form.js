// Sends the form of the consent page or of a tutorial, and waits for the connection if there is none.

import { postUntilAnswered, showNextPage } from "./network.js";

const form = document.getElementById("step-form");
const showUnsent = () => (document.getElementById("unsent").hidden = false);

form.addEventListener("submit", async (event) => {
  const button = event.submitter;
  if (!button) return; // A browser that is too old to take part can still decline.
  event.preventDefault();
  if (form.inert) return;
  form.inert = true;
  const address = await postUntilAnswered(button, showUnsent);
  history.pushState(history.state, ""); // So that a slip of the Back button stays in the study.
  showNextPage(button, address);
});
