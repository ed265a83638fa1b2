// On a page that follows the trial: sends what a closed or reloaded tab left unsent, which may earn the person's code.

import { Outbox, RETRY_AFTER_MS } from "./outbox.js";

const outbox = new Outbox();
let stored = false;

while (outbox.actions.length) {
  const reply = await outbox.send();
  if (reply) outbox.settle(reply);
  else await new Promise((resolve) => setTimeout(resolve, RETRY_AFTER_MS));
  stored ||= reply?.stored.length > 0;
}
// The survey and the code are shown only to someone who has a code already.
if (stored && !document.querySelector("#code, [value=survey]")) location.reload();
