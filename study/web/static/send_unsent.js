// On a page that follows a trial: sends what a closed or reloaded tab left unsent, which may earn the person's code.

import { Outbox } from "./outbox.js";

const stored = await new Outbox().drain();
// Only a page that says that they did not finish can be out of date by now.
if (stored && document.querySelector("#unfinished")) location.reload();
