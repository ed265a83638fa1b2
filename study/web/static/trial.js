// What every kind of trial page shares: the clock, and getting each action to the server exactly once.
// A task calls `begin` with its handlers, then `act` for whatever the participant does.

import { Outbox } from "./outbox.js";

const REPORT_EVERY_MS = 10_000;
const RETRY_AFTER_MS = 1_000;
const GIVE_UP_AFTER_MS = 6_000;
const ACTIONS_PER_REQUEST = 50;
const HIDDEN_TAB_WAITS_SECONDS = 5; // Lets the tab in use send its last actions before this one ends the trial.

const given = JSON.parse(document.getElementById("trial-data").textContent);
const outbox = new Outbox();
const syncUrl = `${location.pathname}/sync`;

let handlers, state, rounds, timer, awaySince, offlineSince;
let clockOffset = -Infinity;
let sending = false;
let timeIsUp = false;
let leaving = false;

/** What `Task.page` gave. */
export const page = given.page;

/** Seconds on the trial's clock. It follows the server's, and is never ahead of it. */
export const seconds = () => performance.now() / 1000 + clockOffset;

/**
 * round(shown): a new round has come.
 * change(state, pending): the server's state, and the actions that it does not include yet.
 * refused(action, reason), timeUp(): optional.
 */
export function begin(taskHandlers) {
  handlers = taskHandlers;
  receive(given.reply);
  if (document.hidden) awaySince = seconds();
  setInterval(tick, 200);
  tick();
  sendIn(outbox.actions.length ? 0 : REPORT_EVERY_MS);
}

export function act(name, data = {}, at = seconds()) {
  if (at >= given.duration) return;
  outbox.add(name, data, Math.max(at, 0));
  changed();
  if (offlineSince === undefined) send();
}

function changed() {
  handlers.change(state, outbox.actions);
  const waiting = outbox.actions.length;
  document.getElementById("saved").textContent = waiting ? "Saving…" : "Saved";
  const messages = [];
  if (timeIsUp) messages.push("Time is up. Saving your work…");
  if (offlineSince !== undefined) {
    messages.push("You are offline, or the study cannot be reached. Keep this page open:");
    messages.push(`your work is kept (${waiting} unsent) and will be sent when the connection is back.`);
  }
  const banner = document.getElementById("banner");
  banner.hidden = !messages.length;
  if (banner.textContent !== messages.join(" ")) banner.textContent = messages.join(" ");
}

function request(options) {
  const actions = outbox.actions.slice(0, ACTIONS_PER_REQUEST);
  const wait = document.hidden ? HIDDEN_TAB_WAITS_SECONDS : 0;
  const finish = timeIsUp && actions.length === outbox.actions.length && seconds() >= given.duration + wait;
  const body = JSON.stringify({ actions, rounds, finish });
  return fetch(syncUrl, { method: "POST", headers: { "Content-Type": "application/json" }, body, ...options });
}

async function send() {
  if (sending || leaving) return;
  sending = true;
  const began = seconds();
  let reply;
  try {
    const response = await request({ signal: AbortSignal.timeout(GIVE_UP_AFTER_MS) });
    if (response.ok) reply = await response.json();
  } catch {
    // No answer. Whether or not the actions arrived, sending them again is harmless.
  }
  sending = false;
  if (!reply) {
    offlineSince ??= began;
    changed();
    return sendIn(RETRY_AFTER_MS);
  }
  if (reply.ended) return leave();
  if (offlineSince !== undefined) noteSpell("offline", offlineSince);
  offlineSince = undefined;
  receive(reply);
  sendIn(outbox.actions.length ? 0 : timeIsUp ? RETRY_AFTER_MS : REPORT_EVERY_MS);
}

function sendIn(milliseconds) {
  clearTimeout(timer);
  timer = setTimeout(send, milliseconds);
}

function receive(reply) {
  clockOffset = Math.max(clockOffset, reply.seconds - performance.now() / 1000);
  const refused = outbox.actions.filter((action) => action.id in reply.refused);
  outbox.remove([...reply.stored, ...Object.keys(reply.refused)]);
  ({ state, rounds } = reply);
  if (reply.shown) handlers.round(reply.shown);
  changed();
  for (const action of refused) handlers.refused?.(action, reply.refused[action.id]);
}

function noteSpell(name, since) {
  if (since < given.duration) outbox.add(name, { value: seconds() - since }, Math.max(since, 0));
}

function comeBack() {
  if (awaySince !== undefined) noteSpell("away", awaySince);
  awaySince = undefined;
}

function tick() {
  const left = Math.max(0, Math.ceil(given.duration - seconds()));
  const display = document.getElementById("timer");
  display.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")}`;
  display.classList.toggle("ending", left <= 30);
  if (left || timeIsUp) return;
  handlers.timeUp?.();
  timeIsUp = true;
  document.getElementById("task").inert = true;
  comeBack();
  if (offlineSince !== undefined) noteSpell("offline", offlineSince);
  if (offlineSince !== undefined) offlineSince = seconds();
  changed();
  send();
}

function leave() {
  leaving = true;
  location.replace(location.pathname);
}

document.addEventListener("visibilitychange", () => {
  if (document.hidden) {
    awaySince ??= seconds();
  } else {
    comeBack();
    send();
  }
});
document.querySelector(".withdraw form").addEventListener("submit", () => (leaving = true));
addEventListener("online", send);
addEventListener("pageshow", (event) => event.persisted && leave());
addEventListener("pagehide", () => outbox.actions.length && !leaving && request({ keepalive: true }).catch(() => {}));
addEventListener("beforeunload", (event) => offlineSince !== undefined && !leaving && event.preventDefault());
