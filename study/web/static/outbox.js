// The actions that the server has not yet acknowledged. They outlive a reload where the browser allows storage.

export class Outbox {
  actions = [];
  #key = `crowdtrial ${location.pathname}`;

  constructor() {
    this.#withStorage((storage) => (this.actions = JSON.parse(storage.getItem(this.#key)) ?? []));
  }

  add(name, data, seconds) {
    const id = crypto.getRandomValues(new Uint32Array(3)).join("-");
    this.actions.push({ id, name, seconds, data });
    this.#save();
  }

  remove(ids) {
    this.actions = this.actions.filter((action) => !ids.includes(action.id));
    this.#save();
  }

  #save() {
    this.#withStorage((storage) => storage.setItem(this.#key, JSON.stringify(this.actions)));
  }

  #withStorage(use) {
    try {
      use(sessionStorage);
    } catch {
      // Storage is blocked, as it often is in a marketplace's frame. The queue then lives in memory.
    }
  }
}
