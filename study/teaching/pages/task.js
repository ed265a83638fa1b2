// The teaching trial: joins the two panels, undo and the keyboard to the trial's clock and queue.

import { Documents } from "./documents.js";
import { act, begin, page } from "./trial.js";
import { Words } from "./words.js";

const undoButton = document.getElementById("undo");
const submitButton = document.getElementById("submit");
let round;
let undoable = [];

/** Sends an action of this round, and remembers the one that would take it back, if there is one. */
function teach(action, inverse) {
  if (inverse) undoable.push(inverse);
  else undoable = [];
  act(action.name, { ...action.data, round });
}

function undo() {
  const inverse = undoable.pop();
  if (inverse) act(inverse.name, { ...inverse.data, round });
}

function submit() {
  if (submitButton.disabled) return;
  words.addTyped();
  act("submit", { round });
}

const documents = new Documents(teach);
const words = new Words(teach, page);

const KEYS = {
  enter: submit,
  u: undo,
  s: () => documents.skip(),
  j: () => documents.move(1),
  k: () => documents.move(-1),
  w: () => words.focus(),
};

addEventListener("keydown", (event) => {
  const key = (event.key ?? "").toLowerCase();
  const modified = event.ctrlKey || event.metaKey;
  if (key === "escape") return document.activeElement.blur();
  if (event.repeat || event.altKey || (modified && key !== "enter")) return;
  if (!modified && event.target.matches(key === "enter" ? "input, button, summary" : "input")) return;
  const label = /^\d$/.test(key) ? (Number(key) + 9) % 10 : Infinity;
  if (label < page.classes.length) documents.label(label);
  else if (Object.hasOwn(KEYS, key)) KEYS[key]();
  else return;
  event.preventDefault();
});
// After a mouse click, Enter should submit rather than press the same button again.
addEventListener("click", (event) => event.detail && event.target.closest("button")?.blur());
undoButton.addEventListener("click", undo);
submitButton.addEventListener("click", submit);

begin({
  round(shown) {
    round = shown.round;
    undoable = [];
    documents.show(shown.documents);
    words.show(shown.words, shown.prompt);
  },
  change(state, pending) {
    const ofThisRound = pending.filter((action) => action.data.round === round);
    documents.update(state, ofThisRound);
    words.update(state.words, pending);
    undoButton.disabled = !undoable.length;
    submitButton.disabled = ofThisRound.some((action) => action.name === "submit");
  },
  refused: (action, reason) => words.refused(action, reason),
});
