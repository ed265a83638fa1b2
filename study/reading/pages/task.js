// The reading trial. An item goes through the phases ready, reading, rating and waiting.

import { Player } from "./player.js";
import { act, begin, page } from "./trial.js";

const element = (id) => document.getElementById(id);
const [word, start, yes, no, confidence] = ["word", "start", "yes", "no", "confidence"].map(element);
const ratings = [...confidence.querySelectorAll("button")];
const storageKey = `crowdtrial reading ${location.pathname}`;
let item, player, phase, started, answer, known;

function withStorage(use) {
  try {
    return use(localStorage);
  } catch {
    // Storage is blocked. A reload then starts the document again, and is still marked.
  }
}

function remember() {
  if (phase !== "reading") return;
  withStorage((storage) => storage.setItem(storageKey, JSON.stringify({ round: item.round, ...player.progress() })));
}

function recall() {
  const saved = withStorage((storage) => JSON.parse(storage.getItem(storageKey)));
  return saved?.round === item.round ? saved : {};
}

function enter(next) {
  phase = next;
  word.textContent = "";
  start.hidden = phase !== "ready";
  element("waiting").hidden = phase !== "waiting";
  confidence.hidden = phase !== "rating";
  yes.disabled = no.disabled = true;
  yes.classList.toggle("chosen", phase === "rating" && answer);
  no.classList.toggle("chosen", phase === "rating" && !answer);
  element("surest").textContent = `definitely ${answer ? "yes" : "no"}`;
  (phase === "ready" ? start : element("question")).focus({ preventScroll: true });
}

function show(text) {
  word.textContent = text;
  yes.disabled = no.disabled = false;
  remember();
}

/** Takes up an item where the server, and the actions on their way to it, left it. */
function takeUp() {
  const sent = (name) => known.pending.find((action) => action.name === name && action.data.round === item.round);
  started = known.state.started || Boolean(sent("start"));
  answer = known.state.yes ?? sent("decide")?.data.yes ?? null;
  player?.pause();
  player = new Player(item.words, page.words_per_second, show, started ? recall() : {});
  start.textContent = started ? "Continue" : "Start";
  enter(sent("rate") ? "waiting" : answer === null ? "ready" : "rating");
}

function play() {
  if (phase !== "ready") return;
  enter("reading");
  player.play();
  remember();
  if (!started) act("start", { round: item.round });
}

function decide(choice) {
  if (yes.disabled) return;
  player.pause();
  const { at, ...times } = player.progress();
  answer = choice;
  enter("rating");
  act("decide", { round: item.round, yes: choice, ...times });
  withStorage((storage) => storage.removeItem(storageKey));
}

function rate(level) {
  if (phase !== "rating") return;
  enter("waiting");
  act("rate", { round: item.round, confidence: level });
}

function pause() {
  player.pause();
  remember();
}

start.addEventListener("click", play);
yes.addEventListener("click", () => decide(true));
no.addEventListener("click", () => decide(false));
ratings.forEach((button, level) => button.addEventListener("click", () => rate(level)));

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey || element("task").inert || event.target.closest(".withdraw")) return;
  const buttons = { y: yes, n: no, ...ratings };
  const button = event.key === " " && phase === "ready" ? start : buttons[event.key.toLowerCase()];
  if (button || (event.repeat && event.key === "Enter")) event.preventDefault();
  if (!event.repeat) button?.click();
});

document.addEventListener("visibilitychange", () => {
  if (document.hidden) pause();
  else if (phase === "reading") player.play();
});
addEventListener("pagehide", pause);

begin({
  round(shown) {
    item = shown;
    phase = undefined;
    element("count").textContent = `Document ${item.round + 1} of ${page.items}`;
    element("question").textContent = item.question;
  },
  change(state, pending) {
    known = { state, pending };
    if (phase !== undefined) return;
    takeUp();
    if (started && phase !== "waiting") act("reload", { round: item.round });
  },
  refused(action) {
    if (action.data.round === item.round && action.name !== "reload" && !element("task").inert) takeUp();
  },
  timeUp() {
    pause();
    enter("waiting");
  },
});
