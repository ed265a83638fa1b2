// Runs what every kind of trial page shares: the clock, and getting each action to the server exactly once.
// A task calls `begin` with its handlers, then `act` for whatever the participant does.

import { watchAway } from "./away.js";
import { pageSeconds, TrialClock } from "./clock.js";
import { RETRY_AFTER_MS } from "./network.js";
import { Outbox } from "./outbox.js";
import { _ } from "./strings.js";
import { beforeWithdrawal } from "./withdraw.js";

const REPORT_EVERY_MS = 10_000;
const HIDDEN_TAB_WAITS_SECONDS = 5; // Lets the tab in use send its last actions before this one ends the trial.
const UNTIMED_WARNING_SECONDS = 300; // Without a time limit, the clock shows only when the place is about to lapse.
const LAST_MOMENT_SECONDS = 0.1; // What is taken at the deadline is dated this long before it.

const element = (id) => document.getElementById(id);
const trialData = JSON.parse(element("trial-data").textContent);
const outbox = new Outbox(trialData.block);
const clock = new TrialClock();

let handlers, state, rounds, timer, endAway, offlineSince;
let sending = false;
let timeIsUp = false;
let ended = false;
let leaving = false;

/** This holds the values from `Task.page`. */
export const page = trialData.page;

/** This is a task's key in the browser's storage. What the clock cuts off must not turn up in the next block. */
export const draftKey = `crowdtrial draft ${location.pathname} ${trialData.block}`;

/** Returns the seconds on the trial's clock. */
export const seconds = () => clock.seconds;

/**
 * Starts the trial with a task's handlers:
 * round(shown): a new round has come.
 * change(state, pending): the server's state, and the actions that it does not include yet.
 * refused(action, reason): optional. The page shows the reason, unless this returns true to say that it has.
 * timeUp(): optional. The last chance to `act` on what is unfinished.
 * closing(): optional. The same, when the page is being closed or reloaded.
 */
export function begin(taskHandlers) {
  handlers = taskHandlers;
  // The server told the time before the page arrived, however long its scripts then took.
  const [navigation] = performance.getEntriesByType("navigation");
  clock.set(trialData.reply.seconds, 0, navigation.responseStart / 1000);
  receive(trialData.reply);
  endAway = watchAway(seconds, (since, until) => logAbsence("away", since, until));
  setInterval(tick, 200);
  tick();
  sendIn(0); // The page itself may have been long on its way.
}

export function act(name, data = {}, at = seconds()) {
  if (timeIsUp) return;
  outbox.add(name, data, Math.max(at < trialData.duration ? at : trialData.duration - LAST_MOMENT_SECONDS, 0));
  redraw();
  if (offlineSince === undefined) send();
}

function redraw() {
  handlers.change(state, outbox.own);
  const waiting = outbox.actions.length;
  element("saved").textContent = waiting ? _("Saving…") : _("Saved");
  const messages = [];
  if (timeIsUp && !ended) messages.push(_("Time is up. Saving your work…"));
  if (offlineSince !== undefined) {
    messages.push(_("You are offline, or the study cannot be reached."));
    messages.push(
      _("Keep this page open: your work is kept ({number} unsent) and will be sent when the connection is back.", { number: waiting }),
    );
  }
  const banner = element("banner");
  banner.hidden = !messages.length;
  if (banner.textContent !== messages.join(" ")) banner.textContent = messages.join(" ");
}

async function send() {
  if (sending || leaving) return;
  sending = true;
  const asked = pageSeconds();
  const began = seconds();
  const finish = timeIsUp && began >= trialData.duration + (document.hidden ? HIDDEN_TAB_WAITS_SECONDS : 0);
  const reply = await outbox.send({ rounds, finish });
  if (!reply) {
    sending = false;
    offlineSince ??= began;
    redraw();
    return sendIn(RETRY_AFTER_MS);
  }
  if (!reply.waiting && !reply.ended) clock.set(reply.seconds, asked, pageSeconds());
  if (offlineSince !== undefined) logAbsence("offline", offlineSince);
  offlineSince = undefined;
  if (reply.waiting) {
    sending = false;
    redraw();
    return sendIn(0);
  }
  const wasUp = timeIsUp;
  receive(reply);
  tick();
  sending = false;
  if (outbox.actions.length) return sendIn(0);
  if (ended) {
    if (element("refusals").hidden) leave();
  } else if (timeIsUp) {
    sendIn(wasUp ? RETRY_AFTER_MS : 0);
  } else {
    sendIn(REPORT_EVERY_MS);
  }
}

function sendIn(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(send, milliseconds);
}

function receive(reply) {
  const refused = outbox.settle(reply);
  ended = reply.ended;
  if (ended) element("task").inert = true;
  else ({ state, rounds } = reply);
  if (reply.shown) handlers.round(reply.shown);
  // An earlier message that was left standing must not hold up the end.
  if (ended && !Object.keys(reply.refused).length && !element("refusals").dataset.atEnd) dismiss();
  redraw();
  for (const action of refused) {
    const reason = reply.refused[action.id];
    const isEvent = action.name === "away" || action.name === "offline";
    if (!isEvent && !handlers.refused?.(action, reason)) showRefusal(reason);
  }
}

function showRefusal(reason) {
  element("refusals").hidden = false;
  if (ended) element("refusals").dataset.atEnd = true;
  if ([...element("reasons").children].some((item) => item.dataset.reason === reason)) return;
  const item = element("reasons").appendChild(document.createElement("li"));
  item.textContent = item.dataset.reason = reason;
}

function dismiss() {
  element("refusals").hidden = true;
  element("reasons").replaceChildren();
}

function logAbsence(name, since, until = seconds()) {
  if (since < trialData.duration) outbox.add(name, { value: Math.max(until - since, 0) }, Math.max(since, 0));
}

function tick() {
  const left = Math.max(0, Math.ceil(trialData.duration - seconds()));
  // A date that was set forward must not end the trial. Only without a connection does the page trust it.
  if (clock.unconfirmed && offlineSince === undefined && !ended) return void send();
  element("timer").textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
  element("timer").classList.toggle("ending", left <= 30);
  element("timer").parentNode.hidden = !trialData.timed && left > UNTIMED_WARNING_SECONDS;
  if (left || timeIsUp) return;
  handlers.timeUp?.();
  timeIsUp = true;
  element("task").inert = true;
  endAway();
  if (offlineSince !== undefined) {
    logAbsence("offline", offlineSince);
    offlineSince = seconds();
  }
  redraw();
  send();
}

function leave() {
  leaving = true;
  location.replace(location.pathname);
}

function close() {
  if (leaving || ended) return;
  handlers.closing?.();
  if (outbox.actions.length) outbox.send({ rounds, keepalive: true });
}

document.addEventListener("visibilitychange", () => {
  if (!document.hidden) setTimeout(send);
});
// What a person is owed on withdrawing can depend on their having done some work, so that goes first.
beforeWithdrawal((onFailure) => {
  leaving = true;
  element("banner").hidden = true;
  return outbox.drain(onFailure);
});
element("dismiss").addEventListener("click", () => {
  dismiss();
  if (ended && !outbox.actions.length) leave();
});
addEventListener("online", send);
addEventListener("pageshow", (event) => {
  if (event.persisted) leave();
});
addEventListener("pagehide", close);
addEventListener("beforeunload", (event) => {
  close();
  if (offlineSince !== undefined && !leaving) event.preventDefault();
});
