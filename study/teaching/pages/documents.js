// The panel of texts, each with a button for every topic.

export class Documents {
  #teach;
  #cards = [];
  #marks = [];
  #current = 0;

  constructor(teach) {
    this.#teach = teach;
  }

  show(texts) {
    this.#cards = texts.map((text, position) => this.#card(text, position));
    document.getElementById("documents").replaceChildren(...this.#cards);
    document.getElementById("exhausted").hidden = texts.length > 0;
    this.#select(0);
  }

  /** Shows the server's state with the unsent actions applied. */
  update(state, pending) {
    this.#marks = [...state.documents];
    for (const { name, data } of pending.filter((action) => action.name.endsWith("_doc"))) {
      this.#marks[data.position] = { label: data.label ?? null, skipped: name === "skip_doc" };
    }
    this.#cards.forEach((card, position) => {
      const { label, skipped } = this.#marks[position];
      card.querySelectorAll("[data-label]").forEach((button, number) => press(button, number === label));
      press(card.querySelector(".skip"), skipped);
    });
    const count = (marks) => marks.filter((mark) => mark.label !== null).length;
    const labelled = state.labelled + count(this.#marks) - count(state.documents);
    document.getElementById("labelled").textContent = `${labelled} so far`;
  }

  label(label, position = this.#current) {
    if (this.#cards.length && this.#marks[position].label !== label) this.#mark(position, { label });
  }

  skip(position = this.#current) {
    if (!this.#cards.length || this.#marks[position].skipped) return;
    if (this.#marks[position].label !== null) this.#mark(position, {});
    this.#mark(position, { skipped: true });
  }

  move(by) {
    this.#select(this.#current + by);
  }

  #mark(position, mark) {
    this.#teach(actionFor(position, mark), actionFor(position, this.#marks[position]));
    this.#select(position + 1);
  }

  #select(position) {
    this.#current = Math.max(0, Math.min(position, this.#cards.length - 1));
    this.#cards.forEach((card, other) => card.classList.toggle("current", other === this.#current));
    this.#cards[this.#current]?.scrollIntoView({ block: "nearest" });
  }

  #card(text, position) {
    const card = document.getElementById("document").content.firstElementChild.cloneNode(true);
    card.querySelector(".text").textContent = text;
    card.querySelector(".text").setAttribute("aria-label", `Text ${position + 1}`);
    card.querySelector(".text").addEventListener("focus", () => this.#select(position));
    card.querySelector(".skip").addEventListener("click", () => this.skip(position));
    card.querySelectorAll("[data-label]").forEach((button, label) => {
      button.addEventListener("click", () => this.label(label, position));
    });
    return card;
  }
}

/** The action that leaves a text with this mark. */
function actionFor(position, { label = null, skipped = false }) {
  if (label !== null) return { name: "label_doc", data: { position, label } };
  return { name: skipped ? "skip_doc" : "unlabel_doc", data: { position } };
}

function press(button, pressed) {
  button.setAttribute("aria-pressed", pressed);
}
