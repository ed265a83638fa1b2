// On a page that follows a trial: sends what a closed or reloaded tab left unsent, which may earn the person's code.

import { Outbox, RETRY_AFTER_MS } from "./outbox.js";

const outbox = new Outbox();
let stored = false;

while (outbox.actions.length) {
  const reply = await outbox.send();
  if (reply) outbox.settle(reply);
  else await new Promise((resolve) => setTimeout(resolve, RETRY_AFTER_MS));
  stored ||= reply?.stored.length > 0;
}
// Only a page that says that they have no code can be out of date by now.
if (stored && !document.querySelector("#code, [name=step]")) location.reload();
