// Keeps time for a trial page. `performance.now()` is steady, but on most systems it stops while the device sleeps.
// The date goes on through a sleep, but can be set by hand. So a leap of the date counts until the server corrects it.

import { recall, remember } from "./storage.js";

const SHORTEST_LEAP_SECONDS = 1;

let leapt = 0;
let leaptAt = -Infinity;
let dateLead = Date.now() - performance.now();

/** Returns the seconds since the page began to load, sleep included. */
export function pageSeconds() {
  const now = performance.now();
  const lead = Date.now() - now;
  const leap = (lead - dateLead) / 1000;
  dateLead = lead;
  if (leap > SHORTEST_LEAP_SECONDS) {
    leapt += leap;
    leaptAt = now / 1000 + leapt;
  }
  return now / 1000 + leapt;
}

/** This is the trial's clock. It follows the server's, and is ahead of it only while it is `unconfirmed`. */
export class TrialClock {
  #offset = -Infinity;
  #confirmedAt = -Infinity;

  get seconds() {
    return pageSeconds() + this.#offset;
  }

  /** Returns whether the date has leapt since the server last told the time. */
  get unconfirmed() {
    return leaptAt > this.#confirmedAt;
  }

  /** Takes the time that the server read at some moment between `asked` and `answered`, which are in page seconds. */
  set(serverSeconds, asked, answered) {
    const least = serverSeconds - answered;
    const most = serverSeconds - asked;
    const isAhead = this.#offset > most + SHORTEST_LEAP_SECONDS;
    if (this.#offset < least || isAhead) this.#offset = least;
    this.#confirmedAt = asked;
  }
}

/** Measures how long one thing after another is open to the person. It goes on through a reload. */
export class Stopwatch {
  #key;
  #name;
  #counted = 0;
  #since;

  /** `key` is its place in the browser's storage. */
  constructor(key) {
    this.#key = key;
  }

  get seconds() {
    return this.#counted + (this.#since === undefined ? 0 : pageSeconds() - this.#since);
  }

  /** Says which thing is on the page, and whether it is open or the page is waiting for the server. */
  watch(name, isOpen) {
    this.#counted = name === this.#name ? this.seconds : this.#secondsInEarlierPages(name);
    this.#name = name;
    this.#since = isOpen ? pageSeconds() : undefined;
    remember(this.#key, { name, counted: this.#counted, openAt: isOpen ? Date.now() : null });
  }

  #secondsInEarlierPages(name) {
    const kept = recall(this.#key);
    if (kept?.name !== name) return 0;
    return kept.counted + (kept.openAt ? Math.max(Date.now() - kept.openAt, 0) / 1000 : 0);
  }
}
