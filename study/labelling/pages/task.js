// The labelling trial. An item goes through `page.steps`. The step that is shown follows from the server's state and
// the actions on their way to it, so a reload, a refusal or a second tab needs no handling of its own.

import { Stopwatch } from "./clock.js";
import { nameOf, showItem, showVerdict } from "./item.js";
import { isSecondClick, onShortcut } from "./keys.js";
import { Questions } from "./questions.js";
import { picker } from "./search.js";
import { withStorage } from "./storage.js";
import { _ } from "./strings.js";
import { act, begin, draftKey, page } from "./trial.js";

/** A step takes no input for this long, so that a press which was meant for the one before does nothing. */
const SETTLING_MS = 300;
const PANELS = { label: "labelling", revise: "labelling", rate: "rating", answer: "questions", next: "feedback" };

const element = (id) => document.getElementById(id);
const choices = [...element("labelling").querySelectorAll("button[value]")];
const ratings = [...element("rating").querySelectorAll("button")];
const search = document.querySelector(".picker input");
const questions = new Questions(element("questions"), keepDraft);
const stopwatch = new Stopwatch(`${draftKey} stopwatch`);
let shown; // The latest round from the server.
let step; // The number of the step to take.
let due; // That step's name, or undefined while the page waits for the server.
let stepKey; // The item and step on screen, which a saved draft must match.
let choice; // The class that is chosen and not yet confirmed.
let settlingTimer;
let isHelpNew;

/** Shows the step that follows from the server's state and the actions that are on their way to it. */
function change(state, pending) {
  const given = [...state.choices];
  let requested = state.requested;
  step = state.step;
  for (const { name, data } of pending.filter((action) => action.data.position === shown.position)) {
    requested ||= name === "request";
    if (name === "request" || data.step !== step) continue;
    if (PANELS[name] === "labelling") given.push(data.choice);
    const isUnsure = PANELS[name] === "labelling" && data.choice === page.classes.length;
    step += isUnsure && page.steps[step + 1] === "rate" ? 2 : 1;
  }
  due = page.steps[step];
  if ((due === "revise" && !shown.help) || (due === "next" && !shown.feedback)) due = undefined;
  stopwatch.watch(shown.position, Boolean(due));

  for (const panel of Object.values(PANELS)) element(panel).hidden = panel !== PANELS[due];
  element("waiting").hidden = Boolean(due);
  element("request").hidden = page.suggestions !== "on_request" || due !== "label" || Boolean(shown.help);
  element("request").disabled = requested;
  element("first").textContent = due === "revise" ? _("Your first answer was: {label}. Choose your final answer.", { label: nameOf(given[0]) }) : "";
  element("given").hidden = !due || PANELS[due] === "labelling";
  element("given").textContent = _("Your answer: {label}", { label: nameOf(given.at(-1)) });
  if (due === "next") showVerdict(shown.feedback, given.at(-1));
  const newKey = `${shown.position} ${step} ${due}`;
  if (newKey !== stepKey) enter(newKey);
  // Help that comes later than its text is logged as shown, so it must not appear out of sight.
  if (isHelpNew) element("help").scrollIntoView({ block: "nearest" });
  isHelpNew = false;
}

/** Opens a step: restores its draft, and moves the focus to it. */
function enter(newKey) {
  const draft = withStorage((storage) => JSON.parse(storage.getItem(draftKey)));
  const kept = draft?.place === newKey ? draft : {};
  stepKey = newKey;
  questions.answers = kept.answers ?? {};
  showChoice(kept.choice);
  if (!due) return;
  element("item").classList.add("settling");
  clearTimeout(settlingTimer);
  settlingTimer = setTimeout(() => element("item").classList.remove("settling"), SETTLING_MS);
  const panel = element(PANELS[due]);
  (step ? (panel.querySelector("h3[tabindex]") ?? panel) : element("count")).focus({ preventScroll: true });
  if (step) return panel.scrollIntoView({ block: "nearest" });
  for (const scrolled of [window, element("task"), element("text")]) scrolled.scrollTo(0, 0);
}

const isOpen = (panel) => PANELS[due] === panel && !element("item").classList.contains("settling");

function showChoice(number) {
  choice = number;
  for (const button of choices) button.setAttribute("aria-pressed", Number(button.value) === choice);
  if (search) element("picked").textContent = page.classes[choice] ?? "";
  element("confirm").disabled = choice === undefined;
}

function choose(number) {
  if (!isOpen("labelling")) return;
  showChoice(number);
  keepDraft();
}

function keepDraft() {
  withStorage((storage) => storage.setItem(draftKey, JSON.stringify({ place: stepKey, choice, answers: questions.answers })));
}

function sendStep(name, data = {}) {
  if (name !== "request") withStorage((storage) => storage.removeItem(draftKey));
  act(name, { round: shown.round, position: shown.position, step, open_seconds: stopwatch.seconds, ...data });
}

const confirm = () => isOpen("labelling") && choice !== undefined && sendStep(due, { choice });
const rate = (level) => isOpen("rating") && sendStep("rate", { choice: level });
const answer = () => isOpen("questions") && questions.check() && sendStep("answer", { answers: questions.answers });
const next = () => isOpen("feedback") && sendStep("next");
const request = () => isOpen("labelling") && !element("request").hidden && !element("request").disabled && sendStep("request");

function onClick(button, handler) {
  button.addEventListener("click", (event) => isSecondClick(event) || handler());
}

choices.forEach((button) => onClick(button, () => choose(Number(button.value))));
ratings.forEach((button, level) => onClick(button, () => rate(level)));
onClick(element("confirm"), confirm);
onClick(element("next"), next);
onClick(element("request"), request);
element("questions").addEventListener("submit", (event) => {
  event.preventDefault();
  answer();
});
if (search) picker(search.parentNode, page.classes, "labels", choose);

onShortcut((key) => {
  // The keys 1 to 9 choose the first nine options, and 0 the tenth.
  const number = /^\d$/.test(key) ? (Number(key) + 9) % 10 : Infinity;
  if (due === "rate") return number < ratings.length && (() => rate(number));
  if (key === "enter") return () => confirm() || answer() || next();
  if (PANELS[due] !== "labelling") return;
  if (!search && number < page.classes.length) return () => choose(number);
  if (key === "u") return () => choose(undefined);
  if (key === "f" && search) return () => search.focus();
  if (key === "n" && page.not_sure) return () => choose(page.classes.length);
  if (key === "m") return request;
});

begin({
  round(latest) {
    isHelpNew = shown?.position === latest.position && !shown.help && Boolean(latest.help);
    shown = latest;
    showItem(shown);
  },
  change,
  // Asking twice, as from two tabs, loses nothing.
  refused: (action) => action.name === "request",
  timeUp() {
    if (PANELS[due] === "labelling" && choice !== undefined) sendStep(due, { choice });
    else if (due === "answer" && Object.keys(questions.answers).length) sendStep("answer", { answers: questions.answers, unfinished: true });
  },
});
