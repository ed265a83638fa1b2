// The reading trial. An item goes through the phases ready, reading, rating and waiting.

import { onShortcut } from "./keys.js";
import { Player } from "./player.js";
import { withStorage } from "./storage.js";
import { _ } from "./strings.js";
import { act, begin, draftKey, page } from "./trial.js";

const element = (id) => document.getElementById(id);
const [word, start, yes, no, confidence] = ["word", "start", "yes", "no", "confidence"].map(element);
const ratings = [...confidence.querySelectorAll("button")];
let item, player, phase, started, answer, latest;
let reported = 0;

function saveProgress() {
  if (phase !== "reading") return;
  withStorage((storage) => storage.setItem(draftKey, JSON.stringify({ round: item.round, ...player.progress() })));
}

/** Tells the server how far the text has got, so that neither a reload without storage nor the deadline loses that. */
function sendProgress() {
  if (phase !== "reading" || player.onsets.length <= reported) return;
  const { at, ...times } = player.progress();
  reported = times.onsets.length;
  act("progress", { round: item.round, ...times });
}

/** Returns the furthest that this browser or the server knows the item to have got. */
function furthestProgress() {
  const saved = withStorage((storage) => JSON.parse(storage.getItem(draftKey)));
  const reports = [saved, latest.state.progress, ...latest.pending.map((action) => action.data)];
  const own = reports.filter((progress) => progress?.onsets && progress.round === item.round);
  return own.sort((a, b) => b.onsets.length - a.onsets.length)[0] ?? {};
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
  element("surest").textContent = answer ? _("definitely yes") : _("definitely no");
  (phase === "ready" ? start : element("question")).focus({ preventScroll: true });
}

function show(text) {
  word.textContent = text;
  yes.disabled = no.disabled = false;
  saveProgress();
}

/** Resumes an item where the server, and the actions on their way to it, left it. */
function resume() {
  const sent = (name) => latest.pending.find((action) => action.name === name && action.data.round === item.round);
  started = latest.state.started || Boolean(sent("start"));
  answer = latest.state.yes ?? sent("decide")?.data.yes ?? null;
  player?.pause();
  start.textContent = started ? _("Continue") : _("Start");
  enter(sent("rate") ? "waiting" : answer === null ? "ready" : "rating");
}

function play() {
  if (phase !== "ready") return;
  player = new Player(item.words, page.words_per_second, show, started ? furthestProgress() : {});
  reported = player.onsets.length;
  enter("reading");
  player.play();
  saveProgress();
  if (!started) act("start", { round: item.round });
}

function decide(choice) {
  if (yes.disabled) return;
  player.pause();
  const { at, ...times } = player.progress();
  answer = choice;
  enter("rating");
  act("decide", { round: item.round, yes: choice, ...times });
  withStorage((storage) => storage.removeItem(draftKey));
}

function rate(level) {
  if (phase !== "rating") return;
  enter("waiting");
  act("rate", { round: item.round, confidence: level });
}

function pause() {
  player?.pause();
  saveProgress();
  sendProgress();
}

start.addEventListener("click", play);
yes.addEventListener("click", () => decide(true));
no.addEventListener("click", () => decide(false));
ratings.forEach((button, level) => button.addEventListener("click", () => rate(level)));

onShortcut((key) => {
  if (/^\d$/.test(key) && key < ratings.length) return () => rate(Number(key));
  return { space: play, y: () => decide(true), n: () => decide(false) }[key];
});

document.addEventListener("visibilitychange", () => {
  if (document.hidden) pause();
  else if (phase === "reading") player.play();
});

begin({
  round(shown) {
    item = shown;
    phase = undefined;
    element("count").textContent = _("Document {number} of {total}", { number: item.round + 1, total: page.items });
    element("question").textContent = item.question;
  },
  change(state, pending) {
    latest = { state, pending };
    if (phase !== undefined) return;
    resume();
    if (started && phase !== "waiting") act("reload", { round: item.round });
  },
  refused(action) {
    // The page sends these by itself, and needs neither once the item has been answered in another tab.
    if (action.name === "reload" || action.name === "progress") return true;
    if (action.data.round === item.round && !element("task").inert) resume();
  },
  closing() {
    saveProgress();
    sendProgress();
  },
  timeUp() {
    pause();
    enter("waiting");
  },
});
