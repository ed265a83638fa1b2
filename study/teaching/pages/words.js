// The panel of words: for each topic a box to type in, the suggested words, and the words chosen so far.

import { isSecondClick } from "./keys.js";
import { matches } from "./search.js";
import { _, ngettext } from "./strings.js";

export class Words {
  #columns;
  #page;
  #prompt;

  constructor(teach, page) {
    this.#page = page;
    this.#columns = [...document.querySelectorAll(".column")].map((node, label) => new Column(node, label, teach, page));
    document.getElementById("find-column")?.addEventListener("input", (event) => this.#filter(event.target.value));
  }

  show(suggested, prompt) {
    for (const column of this.#columns) column.suggest(suggested[column.label]);
    this.#prompt = prompt;
  }

  /** Shows the server's words with the unsent actions applied, and returns their number. */
  update(saved, pending) {
    let words = saved;
    for (const { name, data } of pending.filter((action) => action.name.endsWith("_word"))) {
      const word = name === "label_word" ? data.word : tidy(data.word);
      words = words.filter((other) => ![word, data.word].includes(other.word) || other.label !== data.label);
      const added = { word, label: data.label, typed: name === "volunteer_word", known: true };
      if (name !== "unlabel_word") words = [...words, added];
    }
    const byColumn = this.#columns.map((column) => words.filter((word) => word.label === column.label));
    const most = Math.max(1, ...byColumn.map((each) => each.length));
    for (const column of this.#columns) column.update(byColumn[column.label], most);
    if (this.#page.coaching) this.#coach(byColumn);
    return words.length;
  }

  /** Shows the round's prompt for as long as what it says is true. */
  #coach(byColumn) {
    const label = this.#prompt?.label;
    const fewest = Math.min(...byColumn.map((each) => each.length));
    const neglected = byColumn[label]?.length === fewest;
    const nothingTyped = label === null && !byColumn.flat().some((word) => word.typed);
    let text = _("The bars show how evenly your words cover the topics.");
    if (nothingTyped) text = _("Tip: try typing a word of your own for a topic.");
    const topic = this.#page.classes[label];
    if (neglected) text = _("Tip: {topic} has the fewest words. Can you give it one?", { topic });
    const coach = document.getElementById("coach");
    if (coach.textContent !== text) coach.textContent = text;
    coach.classList.toggle("prompting", neglected || nothingTyped);
    for (const column of this.#columns) column.highlight(neglected && column.label === label);
  }

  /** Takes words that were typed without Enter, so that neither submitting nor the deadline loses any. */
  addTyped() {
    for (const column of this.#columns) column.addTyped();
  }

  focus() {
    (document.getElementById("find-column") ?? this.#columns[0]?.input)?.focus();
  }

  /** Shows the refusal of a typed word under its box, and returns whether it did. */
  refused(action, reason) {
    if (action.name !== "volunteer_word" || document.getElementById("task").inert) return false;
    this.#columns[action.data.label].say(reason, true);
    return true;
  }

  #filter(typed) {
    const found = matches(this.#page.classes, typed).map((label) => this.#columns[label].node);
    for (const { node } of this.#columns) node.hidden = !found.includes(node);
    document.querySelector(".columns").prepend(...found);
  }
}

class Column {
  #teach;
  #longest;
  #words = [];
  #pasted = false;
  #lastTyped;

  constructor(node, label, teach, page) {
    this.node = node;
    this.#teach = teach;
    this.#longest = page.max_word_length;
    this.label = label;
    this.input = node.querySelector("input");
    this.input?.addEventListener("input", (event) => {
      this.#pasted = Boolean(this.input.value) && (this.#pasted || /^insertFrom(Paste|Drop)/.test(event.inputType));
    });
    this.input?.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.addTyped();
    });
  }

  highlight(prompted) {
    this.node.classList.toggle("prompted", prompted);
  }

  suggest(words) {
    const list = this.node.querySelector(".suggested");
    list?.replaceChildren(...words.map((word) => wordButton(word, () => this.#toggle(word))));
    list?.scrollTo(0, 0);
  }

  update(words, most) {
    const changed = JSON.stringify(words) !== JSON.stringify(this.#words);
    this.#words = words;
    for (const button of this.node.querySelectorAll(".suggested button")) {
      button.setAttribute("aria-pressed", this.#has(button.value));
    }
    if (changed) this.node.querySelector(".chosen").replaceChildren(...words.map((word) => this.#chip(word)).reverse());
    if (words.some(({ word, known }) => word === this.#lastTyped && !known)) {
      this.say(_("“{word}” is unknown, so has no effect.", { word: this.#lastTyped }), true);
    }
    const bar = this.node.querySelector("progress");
    if (!bar) return;
    bar.value = words.length / most;
    bar.nextElementSibling.textContent = ngettext("{count} word", "{count} words", words.length);
  }

  addTyped() {
    const typed = this.input?.value.split(/[\s,;，；、،؛]+/).filter(Boolean) ?? [];
    const tooLong = typed.filter((word) => word.length > this.#longest);
    for (const word of typed.filter((word) => !tooLong.includes(word))) {
      const shown = tidy(word);
      const isNew = !this.#has(shown);
      this.say(isNew ? _("Added “{word}”.", { word: shown }) : _("You have “{word}” already.", { word: shown }), false);
      this.#lastTyped = shown;
      if (isNew) this.#teach([this.#action("volunteer_word", word)], this.#action("unlabel_word", word));
    }
    if (tooLong.length) this.say(_("A word can have {most} characters at most.", { most: this.#longest }), true);
    if (typed.length) this.input.value = tooLong.join(" ");
    this.#pasted &&= tooLong.length > 0;
  }

  say(text, isProblem) {
    this.#lastTyped = undefined;
    const feedback = this.node.querySelector(".feedback");
    feedback.textContent = feedback.title = text;
    feedback.classList.toggle("problem", isProblem);
  }

  #has(word) {
    return this.#words.some((each) => each.word === word);
  }

  #action(name, word) {
    return { name, data: { word, label: this.label, pasted: this.#pasted } };
  }

  #toggle(word) {
    if (this.#has(word)) this.#remove(word);
    else this.#teach([this.#action("label_word", word)], this.#action("unlabel_word", word));
  }

  #remove(word) {
    const { typed } = this.#words.find((each) => each.word === word);
    const shown = [...this.node.querySelectorAll(".suggested button")].some((button) => button.value === word);
    let inverse; // A suggested word that has left the list cannot be labelled again.
    if (typed) inverse = this.#action("volunteer_word", word);
    else if (shown) inverse = this.#action("label_word", word);
    this.#teach([this.#action("unlabel_word", word)], inverse);
  }

  #chip({ word, known }) {
    const chip = wordButton(word, () => this.#remove(word));
    chip.setAttribute("aria-label", _("Remove {word}", { word }));
    chip.classList.toggle("unknown", !known);
    return chip;
  }
}

/** Returns what the server will probably make of a typed word, to show until it has answered. */
function tidy(typed) {
  const word = typed.toLowerCase().normalize("NFC");
  return /\p{L}/u.test(word) ? word.replace(/^[\p{P}\p{S}]+|[\p{P}\p{S}]+$/gu, "") : word;
}

function wordButton(word, onClick) {
  const button = document.createElement("button");
  button.textContent = button.title = button.value = word;
  button.dir = "auto";
  button.addEventListener("click", (event) => isSecondClick(event) || onClick());
  return button;
}
