// Keeps the actions that the server has not acknowledged. Where the browser allows storage, they outlive their tab.

import { takeEvidence } from "./evidence.js";
import { pauseBeforeRetry, timeoutSignal } from "./network.js";
import { withStorage } from "./storage.js";

const ACTIONS_PER_REQUEST = 50;
const GIVE_UP_AFTER_MS = 6_000;
const PATIENCE_SECONDS = 4; // For a slow learner. The server then answers `waiting`, and the same is sent again.

export class Outbox {
  actions = [];
  // Each action has a key of its own, so that two tabs cannot overwrite each other's.
  #prefix = `crowdtrial action ${location.pathname} `;

  #block;

  /** What was left over from other blocks is sent too, and the server puts each action in its own. */
  constructor(block = 1) {
    this.#block = block;
    withStorage((storage) => {
      const keys = Object.keys(storage).filter((key) => key.startsWith(this.#prefix));
      this.actions = keys.map((key) => JSON.parse(storage.getItem(key))).sort((a, b) => a.order - b.order);
    });
  }

  /** Returns the actions of this page's block. */
  get own() {
    return this.actions.filter((action) => (action.block ?? 1) === this.#block);
  }

  add(name, data, seconds) {
    const id = crypto.getRandomValues(new Uint32Array(3)).join("-");
    const order = Math.max(Date.now(), (this.actions.at(-1)?.order ?? 0) + 1);
    const action = { id, order, block: this.#block, name, seconds, data, evidence: takeEvidence() };
    this.actions.push(action);
    withStorage((storage) => storage.setItem(this.#prefix + id, JSON.stringify(action)));
  }

  /** Sends the oldest actions, and gives the reply if one comes. `finish` is passed on only with the last of them. */
  async send({ rounds = 0, finish = false, keepalive = false } = {}) {
    const actions = this.actions.slice(0, ACTIONS_PER_REQUEST);
    try {
      const response = await fetch(`${location.pathname}/sync`, {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({
          actions,
          block: this.#block,
          rounds,
          finish: finish && actions.length === this.actions.length,
          patience: PATIENCE_SECONDS,
        }),
        ...(keepalive ? { keepalive } : { signal: timeoutSignal(GIVE_UP_AFTER_MS) }),
      });
      if (response.ok) return await response.json();
    } catch {
      // No answer. Whether or not the actions arrived, sending them again is harmless.
    }
  }

  /** Sends every action, however long that takes, and returns whether any was stored. */
  async drain(onFailure = () => {}) {
    let stored = false;
    while (this.actions.length) {
      const reply = await this.send();
      if (reply) {
        this.settle(reply);
        stored ||= reply.stored.length > 0;
      } else {
        onFailure();
        await pauseBeforeRetry();
      }
    }
    return stored;
  }

  /** Drops the actions that a reply answers, and gives those of this block that it refused. */
  settle(reply) {
    const ids = [...reply.stored, ...Object.keys(reply.refused)];
    const refused = this.own.filter((action) => action.id in reply.refused);
    this.actions = this.actions.filter((action) => !ids.includes(action.id));
    withStorage((storage) => ids.forEach((id) => storage.removeItem(this.#prefix + id)));
    return refused;
  }
}
