// Shows words one after another at a steady rate, and records when each really appeared.

import { _ } from "./strings.js";

export const END = _("(end-of-document)");

export class Player {
  // `progress` is what `progress()` gave before a reload. `show` is called with each word.
  constructor(words, wordsPerSecond, show, progress = {}) {
    this.words = [...words, END];
    this.interval = 1000 / wordsPerSecond;
    this.show = show;
    this.onsets = progress.onsets ?? [];
    this.elapsed = progress.response_ms ?? 0;
    this.pauses = progress.pauses ?? 0;
    this.pausedMs = progress.paused_ms ?? 0;
    this.pausedAt = progress.at ?? null;
    this.due = this.onsets.length ? this.onsets.at(-1) + this.interval : 0;
    this.origin = null;
    this.frame = null;
  }

  get playing() {
    return this.frame !== null;
  }

  play() {
    if (this.playing) return;
    const resuming = this.onsets.length > 0;
    if (resuming) {
      this.pauses += 1;
      this.pausedMs += Math.max(Date.now() - (this.pausedAt ?? Date.now()), 0);
      this.origin = performance.now() - this.elapsed;
    }
    this.frame = requestAnimationFrame(() => this.tick());
    if (resuming) this.show(this.words[this.onsets.length - 1]);
  }

  pause() {
    if (!this.playing) return;
    this.elapsed = this.now();
    this.pausedAt = Date.now();
    cancelAnimationFrame(this.frame);
    this.frame = this.origin = null;
  }

  // Returns the time on the item's own clock: milliseconds since the first word, without the pauses.
  now() {
    return this.origin === null ? this.elapsed : performance.now() - this.origin;
  }

  progress() {
    return {
      onsets: [...this.onsets],
      response_ms: Math.max(Math.round(this.now()), this.onsets.at(-1) ?? 0),
      pauses: this.pauses,
      paused_ms: this.pausedMs,
      at: this.playing ? Date.now() : this.pausedAt,
    };
  }

  // Shows the next word if it is due. Words keep to one schedule, so small delays do not add up.
  // After a stall the schedule moves: no word is cut short.
  tick() {
    this.frame = requestAnimationFrame(() => this.tick());
    this.origin ??= performance.now();
    const now = this.now();
    if (now < this.due || this.onsets.length === this.words.length) return;
    const stalled = now - this.due > Math.max(this.interval / 10, 20);
    this.due = (stalled ? now : this.due) + this.interval;
    this.onsets.push(Math.round(now));
    this.show(this.words[this.onsets.length - 1]);
  }
}
