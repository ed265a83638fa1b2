// The panel of texts, each with a button for every topic or, if there are many, a box to search them.

import { isSecondClick } from "./keys.js";
import { picker } from "./search.js";
import { _ } from "./strings.js";

export class Documents {
  #teach;
  #names;
  #cards = [];
  #marks = [];
  /** The outlined text, on which the keys act. It is null when none is left to do, so that no key overwrites a label. */
  #current = null;
  #isNew = false;

  constructor(teach, names) {
    this.#teach = teach;
    this.#names = names;
  }

  show(texts, suggestions) {
    this.#cards = texts.map((text, position) => this.#makeCard(text, position));
    suggestions?.forEach((each, position) => this.#showGuess(this.#cards[position].querySelector(".guess"), each));
    document.getElementById("documents").replaceChildren(...this.#cards);
    document.getElementById("exhausted").hidden = texts.length > 0;
    this.#isNew = true;
  }

  /** Shows the server's state with the unsent actions applied, and returns the number of labelled texts. */
  update(state, pending) {
    this.#marks = [...state.documents];
    for (const { name, data } of pending.filter((action) => action.name.endsWith("_doc"))) {
      this.#marks[data.position] = { label: data.label ?? null, skipped: name === "skip_doc" };
    }
    this.#cards.forEach((card, position) => {
      const { label, skipped } = this.#marks[position];
      card.querySelectorAll("[data-label]").forEach((button, number) => press(button, number === label));
      press(card.querySelector(".skip"), skipped);
      const picked = card.querySelector(".picked");
      if (picked && picked.textContent !== (this.#names[label] ?? "")) picked.textContent = this.#names[label] ?? "";
    });
    if (this.#isNew) this.select(pending.some((action) => action.name === "submit") ? null : this.#nextUnmarked(0));
    this.#isNew = false;
    const count = (marks) => marks.filter((mark) => mark.label !== null).length;
    const labelled = state.labelled + count(this.#marks) - count(state.documents);
    document.getElementById("labelled").textContent = _("{number} so far", { number: labelled });
    return labelled;
  }

  label(label, position = this.#current) {
    if (position === null) return;
    const isUnchanged = this.#marks[position].label === label;
    this.#mark(position, isUnchanged ? [] : [{ label }]);
  }

  skip(position = this.#current) {
    if (position === null) return;
    const { label, skipped } = this.#marks[position];
    const marks = [];
    if (!skipped) {
      if (label !== null) marks.push({ label: null }); // A skip alone would leave the label in place.
      marks.push({ skipped: true });
    }
    this.#mark(position, marks);
  }

  /** Moves the outline. If there is none, forward leads to the first text and back to the last. */
  move(by) {
    const last = this.#cards.length - 1;
    const start = by > 0 ? 0 : last;
    const position = this.#current === null ? start : this.#current + by;
    if (last >= 0) this.select(Math.max(0, Math.min(position, last)));
  }

  search() {
    this.#cards[this.#current]?.querySelector("input")?.focus();
  }

  select(position, scroll = true) {
    this.#current = position;
    this.#cards.forEach((card, other) => card.classList.toggle("current", other === position));
    if (scroll) this.#cards[position]?.scrollIntoView({ block: "nearest" });
  }

  /** Sends the marks as one step for Undo, and outlines the next text to do. */
  #mark(position, marks) {
    const actions = marks.map((mark) => actionFor(position, mark));
    if (actions.length) this.#teach(actions, actionFor(position, this.#marks[position]));
    this.select(this.#nextUnmarked(position + 1));
  }

  /** Returns the first text from here on, and then from the top, that has neither a label nor a skip. */
  #nextUnmarked(from) {
    const open = [...this.#marks.keys()].filter((at) => this.#marks[at].label === null && !this.#marks[at].skipped);
    return open.find((position) => position >= from) ?? open[0] ?? null;
  }

  #showGuess(line, suggestion) {
    if (!suggestion) return line.append(_("The computer has no guess yet."));
    const topic = document.createElement("strong");
    topic.textContent = _("The computer's guess: {topic}", { topic: this.#names[suggestion.label] });
    line.append(topic);
    if (suggestion.words.length) line.append(" · ", _("Strongest words: {words}", { words: suggestion.words.join(", ") }));
  }

  #makeCard(text, position) {
    const card = document.getElementById("document").content.firstElementChild.cloneNode(true);
    card.querySelector(".text").textContent = text;
    card.querySelector(".text").setAttribute("aria-label", _("Text {number}", { number: position + 1 }));
    for (const part of card.querySelectorAll(".text, input")) {
      part.addEventListener("focus", () => this.select(position, false));
    }
    // Labelling may scroll the next text under the pointer, where a double click would land.
    const onClick = (button, mark) => button.addEventListener("click", (event) => isSecondClick(event) || mark());
    onClick(card.querySelector(".skip"), () => this.skip(position));
    card.querySelectorAll("[data-label]").forEach((button, label) => onClick(button, () => this.label(label, position)));
    if (card.querySelector(".picker")) {
      picker(card.querySelector(".picker"), this.#names, `topics-${position}`, (label, byKey) => {
        this.label(label, position);
        if (byKey) this.search();
      });
    }
    return card;
  }
}

/** Returns the action that leaves a text with this mark. */
function actionFor(position, { label = null, skipped = false }) {
  if (label !== null) return { name: "label_doc", data: { position, label } };
  return { name: skipped ? "skip_doc" : "unlabel_doc", data: { position } };
}

function press(button, pressed) {
  button.setAttribute("aria-pressed", pressed);
}
