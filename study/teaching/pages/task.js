// The teaching trial: joins the two panels, undo and the keyboard to the trial's clock and queue.

import { Documents } from "./documents.js";
import { isSecondClick, onShortcut } from "./keys.js";
import { _ } from "./strings.js";
import { act, begin, page } from "./trial.js";
import { Words } from "./words.js";

const DOUBLE_PRESS_MS = 500;
const NOTICEABLE_WAIT_MS = 700;

const undoButton = document.getElementById("undo");
const submitButton = document.getElementById("submit");
const hasButtons = Boolean(document.getElementById("document").content.querySelector("[data-label]"));
let round, waitTimer;
let isBudgetSpent = false;
let undoable = [];
let submittedAt = -Infinity;

/** Sends the actions of one step, and remembers the action that would take it back, if there is one. */
function teach(actions, inverse) {
  if (isBudgetSpent) return;
  if (inverse) undoable.push(inverse);
  else undoable = [];
  submittedAt = -Infinity;
  for (const { name, data } of actions) act(name, { ...data, round });
}

function undo() {
  const inverse = undoable.pop();
  if (!inverse || isBudgetSpent) return;
  act(inverse.name, { ...inverse.data, round });
  if ("position" in inverse.data) documents.select(inverse.data.position);
}

function submit() {
  words.addTyped();
  if (submitButton.disabled || performance.now() - submittedAt < DOUBLE_PRESS_MS) return;
  submittedAt = performance.now();
  documents.select(null);
  act("submit", { round });
}

function showWait(waiting) {
  const note = document.getElementById("learning");
  const say = () => (note.textContent = _("The computer is learning from your work…"));
  if (waiting) {
    waitTimer ??= setTimeout(say, NOTICEABLE_WAIT_MS);
    return;
  }
  clearTimeout(waitTimer);
  waitTimer = undefined;
  note.textContent = "";
}

const documents = new Documents(teach, page.classes);
const words = new Words(teach, page);

const KEYS = {
  enter: submit,
  u: undo,
  s: () => documents.skip(),
  j: () => documents.move(1),
  k: () => documents.move(-1),
  f: () => documents.search(),
  w: () => words.focus(),
};

onShortcut((key) => {
  // The keys 1 to 9 choose the first nine classes, and 0 the tenth.
  const label = hasButtons && /^\d$/.test(key) ? (Number(key) + 9) % 10 : Infinity;
  return label < page.classes.length ? () => documents.label(label) : KEYS[key];
});
undoButton.addEventListener("click", undo);
submitButton.addEventListener("click", (event) => isSecondClick(event) || submit());

begin({
  round(shown) {
    round = shown.round;
    undoable = [];
    documents.show(shown.documents, shown.suggestions);
    words.show(shown.words, shown.prompt);
  },
  change(state, pending) {
    const ofThisRound = pending.filter((action) => action.data.round === round);
    const given = documents.update(state, ofThisRound) + words.update(state.words, pending);
    const waiting = ofThisRound.some((action) => action.name === "submit");
    if (page.budget) {
      isBudgetSpent = given >= page.budget;
      const counter = document.getElementById("budget");
      const left = String(Math.max(page.budget - given, 0));
      if (counter.textContent !== left) counter.textContent = left;
    }
    undoButton.disabled = isBudgetSpent || !undoable.length;
    submitButton.disabled = isBudgetSpent || waiting;
    showWait(waiting);
  },
  refused(action, reason) {
    undoable = []; // Taking back what never happened could remove something else.
    undoButton.disabled = true;
    return words.refused(action, reason);
  },
  timeUp: () => words.addTyped(),
});
