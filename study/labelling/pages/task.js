// The labelling trial. An item goes through `page.steps`. The step that is shown follows from the server's state and
// the actions on their way to it, so a reload, a refusal or a second tab needs no handling of its own.

import { showFirstAnswers, showGivenAnswers, showHelp, showVerdict } from "./advice.js";
import { Stopwatch } from "./clock.js";
import { showItem } from "./item.js";
import { isSecondClick, onShortcut } from "./keys.js";
import { Questions } from "./questions.js";
import { SpansWidget } from "./spans.js";
import { forget, recall, remember } from "./storage.js";
import { _ } from "./strings.js";
import { act, begin, draftKey, page } from "./trial.js";

/** A step takes no input for this long, so that a press which was meant for the one before does nothing. */
const SETTLING_MS = 300;
/** The answers stay in sight below a long text, if they take no more of the window's height than this. */
const MOST_PINNED_SHARE = 0.36;
const PANELS = { label: "labelling", revise: "labelling", rate: "rating", answer: "questions", next: "feedback" };

const element = (id) => document.getElementById(id);
const ratings = [...element("rating").querySelectorAll("button")];
const ownPanels = [...document.querySelectorAll(".output .own-questions")];
const questions = new Questions([...ownPanels, element("labelling")], keepDraft, { spans: SpansWidget });
const questionnaire = new Questions(element("questions"), keepDraft);
const stopwatch = new Stopwatch(`${draftKey} stopwatch`);
let shown; // The latest round from the server.
let step; // The number of the step to take.
let due; // That step's name, or undefined while the page waits for the server.
let stepKey; // The item and step on screen, which a saved draft must match.
let isTouched; // Whether the person has changed anything in this step. What was only filled in for them is no answer.
let settlingTimer;
let isHelpNew;

/** Shows the step that follows from the server's state and the actions that are on their way to it. */
function change(state, pending) {
  const given = [...state.given];
  let requested = state.requested;
  step = state.step;
  for (const { name, data } of pending.filter((action) => action.data.position === shown.position)) {
    requested ||= name === "request";
    if (name === "request" || data.step !== step) continue;
    if (PANELS[name] === "labelling") given.push(data.answers ?? {});
    const isUnsure = PANELS[name] === "labelling" && isOnlyUnsure(given.at(-1));
    step += isUnsure && page.steps[step + 1] === "rate" ? 2 : 1;
  }
  due = page.steps[step];
  if ((due === "revise" && !shown.help) || (due === "next" && !shown.feedback)) due = undefined;
  stopwatch.watch(shown.position, Boolean(due));

  const isAnswering = PANELS[due] === "labelling";
  for (const panel of Object.values(PANELS)) element(panel).hidden = panel !== PANELS[due];
  for (const panel of ownPanels) panel.hidden = !isAnswering;
  element("item").classList.toggle("answering", isAnswering);
  element("waiting").hidden = Boolean(due);
  element("request").hidden = page.suggestions !== "on_request" || due !== "label" || Boolean(shown.help);
  element("request").disabled = requested;
  element("given").hidden = !due || isAnswering;
  const newKey = `${shown.position} ${step} ${due}`;
  if (newKey !== stepKey) enter(newKey, given);
  else if (isHelpNew && isAnswering && page.prefill) fillIn({ ...shown.help.answers, ...questions.answers });
  // Help that comes later than its text is logged as shown, so it must not appear out of sight.
  if (isHelpNew) document.querySelector(".suggested:not(:empty), #help:not([hidden]), .passage mark")?.scrollIntoView({ block: "nearest" });
  isHelpNew = false;
}

/** Returns whether some answers hold nothing to be confident of. A set or spans that is left blank is an answer. */
function isOnlyUnsure(answers) {
  return questions.widgets.every((widget) => widget.box.dataset.type !== "choices" && widget.isUnsure(answers[widget.name] ?? []));
}

/** Opens a step: restores its draft, and moves the focus to it. `given` has the answers that were confirmed. */
function enter(newKey, given) {
  const draft = recall(draftKey);
  const kept = draft?.place === newKey ? draft : {};
  stepKey = newKey;
  isTouched = Boolean(kept.place);
  questionnaire.answers = kept.answers ?? {};
  fillIn(kept.own ?? startingAnswers(given[0]));
  showFirstAnswers(due === "revise" && given[0], questions.widgets);
  if (!due) return;
  if (given.length) showGivenAnswers(given.at(-1), questions.widgets);
  if (due === "next") showVerdict(shown.feedback, given.at(-1), questions.widgets);
  element("item").classList.add("settling");
  clearTimeout(settlingTimer);
  settlingTimer = setTimeout(() => element("item").classList.remove("settling"), SETTLING_MS);
  if (!step) {
    element("count").focus({ preventScroll: true });
    for (const scrolled of [window, element("task")]) scrolled.scrollTo(0, 0);
    return;
  }
  const panel = element(PANELS[due]);
  const start = due === "revise" ? questions.widgets[0].box : (panel.querySelector("h3[tabindex], #verdict") ?? panel);
  start.focus({ preventScroll: true });
  (panel.contains(start) ? panel : start).scrollIntoView({ block: "nearest" });
}

/** Returns what a step starts with. A revision has nothing chosen, but keeps what was work to enter. */
function startingAnswers(first = {}) {
  if (PANELS[due] !== "labelling") return {};
  const kept = questions.widgets.filter((widget) => widget.isLaborious && widget.name in first);
  const suggested = page.prefill ? shown.help?.answers : {};
  return { ...Object.fromEntries(kept.map(({ name }) => [name, first[name]])), ...suggested };
}

function fillIn(answers) {
  questions.answers = answers;
  drawConfirm();
}

/** A single question cannot be confirmed until something is entered. With more, the button leads to what is missing. */
function drawConfirm() {
  const [only, ...others] = questions.widgets;
  const isBlank = Boolean(only.problem) && !only.values.length && !only.box.querySelector(".number");
  element("confirm").disabled = !others.length && isBlank;
}

const isOpen = (panel) => PANELS[due] === panel && !element("item").classList.contains("settling");

function keepDraft() {
  isTouched = true;
  drawConfirm();
  remember(draftKey, { place: stepKey, own: questions.answers, answers: questionnaire.answers });
}

function sendStep(name, data = {}) {
  if (name !== "request") forget(draftKey);
  act(name, { round: shown.round, position: shown.position, step, open_seconds: stopwatch.seconds, ...data });
}

const confirm = () => isOpen("labelling") && questions.check() && sendStep(due, { answers: questions.answers });
const rate = (level) => isOpen("rating") && sendStep("rate", { choice: level });
const answer = () => isOpen("questions") && questionnaire.check() && sendStep("answer", { answers: questionnaire.answers });
const next = () => isOpen("feedback") && sendStep("next");
const request = () => isOpen("labelling") && !element("request").hidden && !element("request").disabled && sendStep("request");

function onClick(button, handler) {
  button.addEventListener("click", (event) => isSecondClick(event) || handler());
}

ratings.forEach((button, level) => onClick(button, () => rate(level)));
onClick(element("confirm"), confirm);
onClick(element("next"), next);
onClick(element("request"), request);
element("questions").addEventListener("submit", (event) => {
  event.preventDefault();
  answer();
});
element("item").addEventListener("keydown", (event) => {
  if (event.key === "Enter" && !event.repeat && event.target.matches(".number")) confirm();
});
const sizes = new ResizeObserver(() => {
  const isLong = element("item").offsetHeight > element("task").clientHeight;
  const needsRoom = element("item").querySelector(".markable, .picker, .own-questions .asked");
  const canBePinned = element("answers").offsetHeight < MOST_PINNED_SHARE * innerHeight && !needsRoom;
  element("answers").classList.toggle("pinned", isLong && canBePinned);
  element("task").style.scrollPaddingBottom = isLong && canBePinned ? `${element("answers").offsetHeight}px` : "";
});
for (const id of ["item", "task"]) sizes.observe(element(id));

onShortcut((key) => {
  // The keys 1 to 9 choose the first nine levels, and 0 the tenth.
  const number = /^\d$/.test(key) ? (Number(key) + 9) % 10 : Infinity;
  if (due === "rate") return number < ratings.length && (() => rate(number));
  if (key === "enter") return { labelling: confirm, questions: answer, feedback: next }[PANELS[due]];
  if (!isOpen("labelling")) return undefined;
  return key === "m" ? request : questions.shortcut(key);
});

begin({
  round(latest) {
    const isNewItem = shown?.position !== latest.position;
    isHelpNew = !isNewItem && !shown.help && Boolean(latest.help);
    shown = latest;
    element("count").textContent = _("Item {number} of {total}", { number: shown.position + 1, total: shown.count });
    showItem(shown);
    if (isNewItem) for (const widget of questions.widgets) widget.setItem(shown.questions[widget.name]);
    showHelp(shown, questions.widgets);
  },
  change,
  // Asking twice, as from two tabs, loses nothing.
  refused: (action) => action.name === "request",
  timeUp() {
    const { answers } = { labelling: questions, questions: questionnaire }[PANELS[due]] ?? { answers: {} };
    if (isTouched && Object.keys(answers).length) sendStep(due, { answers, unfinished: true });
  },
});
