// The widget in which passages are marked. The server cuts the text into words, and a passage is its first and last.

import { _ } from "./strings.js";
import { Widget } from "./widgets.js";

const NOTHING = "none";
const QUOTED_CHARACTERS = 60;

const make = (tag, properties) => Object.assign(document.createElement(tag), properties);

export class SpansWidget extends Widget {
  #text = this.box.querySelector(".markable");
  #nothing = this.box.querySelector(".nothing");
  #pens = [...this.box.querySelectorAll(".pens button")];
  #pieces = []; // The elements of the text. Every second one is a word, and the others are what stands between.
  #passages = []; // Each has `first`, `last` and `pen`. They are in order, and never overlap.
  #pen = 0;
  #cursor = 0; // The word that the keyboard is at.
  #open; // While a passage is being drawn: the word that it began at, and the passages that there were before.

  listen() {
    this.#pens.forEach((button, pen) => button.addEventListener("click", () => this.#takePen(pen)));
    this.#nothing.addEventListener("input", () => this.#sayNothing(this.#nothing.checked));
    this.#text.addEventListener("keydown", (event) => this.#onKey(event));
    this.#text.addEventListener("keyup", (event) => event.key === "Shift" && this.#open?.byShift && this.#close());
    this.#text.addEventListener("focus", () => this.#moveTo(this.#cursor, { scroll: this.#text.matches(":focus-visible") }));
    this.#followPointer();
  }

  get values() {
    if (this.#nothing.checked) return [NOTHING];
    return this.#passages.map(({ first, last, pen }) => `${first}-${last}-${pen}`);
  }

  set values(values) {
    this.#nothing.checked = values.includes(NOTHING);
    this.#passages = passagesOf(values);
    this.#open = undefined;
  }

  get control() {
    return this.#text;
  }

  get isLaborious() {
    return true;
  }

  setItem({ pieces = { text: [] } } = {}) {
    this.#pieces = pieces.text.map((textContent, index) => make("span", { textContent, index }));
    const all = document.createDocumentFragment();
    for (const piece of this.#pieces) all.append(piece);
    this.#text.replaceChildren(all);
    this.#cursor = 0;
    this.values = [];
  }

  isUnsure() {
    return false;
  }

  describe(values) {
    return passagesOf(values).map((passage) => this.#quote(passage)).join("; ") || _("There is nothing to mark.");
  }

  shortcut(key) {
    if (key === "n") return () => this.#sayNothing(!this.#nothing.checked);
    const pen = this.#pens.findIndex((button) => button.dataset.key === key);
    return pen < 0 ? undefined : () => this.#takePen(pen);
  }

  draw() {
    for (const piece of this.#text.querySelectorAll(".in")) {
      piece.className = "";
      delete piece.dataset.number;
    }
    for (const { first, last, pen } of this.#passages) {
      for (const piece of this.#pieces.slice(2 * first + 1, 2 * last + 2)) piece.className = `in topic${pen}`;
      this.#word(last).classList.add("last");
      if (this.#pens.length > 1) this.#word(last).dataset.number = this.#pens[pen].dataset.key;
    }
    this.#word(this.#cursor)?.classList.add("cursor");
    this.#pens.forEach((button, pen) => button.setAttribute("aria-pressed", pen === this.#pen));
    this.box.classList.toggle("drawing", Boolean(this.#open?.byTaps));
    this.box.querySelector(".marked").replaceChildren(...this.#passages.map((passage) => this.#listed(passage)));
  }

  #word(number) {
    return this.#pieces[2 * number + 1];
  }

  get #wordCount() {
    return Math.max(this.#pieces.length - 1, 0) / 2;
  }

  #passageAt(word) {
    return this.#passages.find(({ first, last }) => first <= word && word <= last);
  }

  #quote({ first, last, pen }) {
    const characters = [...this.#pieces.slice(2 * first + 1, 2 * last + 2).map((piece) => piece.textContent).join("")];
    const half = QUOTED_CHARACTERS / 2;
    const shown = characters.length > QUOTED_CHARACTERS ? [...characters.slice(0, half), " … ", ...characters.slice(-half)] : characters;
    const quoted = `“\u2068${shown.join("")}\u2069”`;
    return this.#pens.length > 1 ? `${quoted} (${this.#pens[pen].querySelector("bdi").textContent})` : quoted;
  }

  #listed(passage) {
    const quoted = this.#quote(passage);
    const button = make("button", { type: "button", className: `topic${passage.pen}`, textContent: quoted });
    button.setAttribute("aria-label", _("Remove {passage}", { passage: quoted }));
    button.addEventListener("click", () => {
      this.#remove(passage);
      this.#text.focus({ preventScroll: true });
    });
    const entry = make("li");
    entry.append(button);
    return entry;
  }

  #say(text) {
    this.box.querySelector(".spoken").textContent = text;
  }

  #takePen(pen) {
    this.#pen = pen;
    this.#say(this.#pens[pen].querySelector("bdi").textContent);
    this.#close();
  }

  #sayNothing(isNothing) {
    this.values = isNothing ? [NOTHING] : [];
    this.changed();
  }

  #remove(passage) {
    this.#passages = this.#passages.filter((other) => other !== passage);
    this.#open = undefined;
    this.#say(_("Removed {passage}", { passage: this.#quote(passage) }));
    this.changed();
  }

  #begin(word, how) {
    this.#open = { word, before: this.#passages, ...how };
    this.#extendTo(word);
  }

  /** Makes the open passage reach a word. It takes the place of those that it overlaps. */
  #extendTo(word) {
    const passage = { first: Math.min(word, this.#open.word), last: Math.max(word, this.#open.word), pen: this.#pen };
    const apart = this.#open.before.filter(({ first, last }) => last < passage.first || passage.last < first);
    this.#passages = [...apart, passage].sort((one, other) => one.first - other.first);
    this.#nothing.checked = false;
    this.#say(_("Marked {passage}", { passage: this.#quote(passage) }));
    this.changed();
  }

  #close() {
    this.#open = undefined;
    this.draw();
  }

  /** Ends the open passage at a word. Otherwise it removes the passage there, or begins one. */
  #tap(word) {
    const passage = this.#passageAt(word);
    if (this.#open) {
      this.#extendTo(word);
      this.#close();
    } else if (passage) {
      this.#remove(passage);
    } else {
      this.#begin(word, { byTaps: true });
    }
  }

  /** Returns the word at a point. A space or a punctuation mark stands for the word before it. */
  #wordAt({ clientX, clientY }) {
    const piece = document.elementFromPoint(clientX, clientY);
    if (piece?.parentNode !== this.#text || !this.#wordCount) return undefined;
    return Math.max(Math.floor((piece.index - 1) / 2), 0);
  }

  /** A mouse drags. A finger taps instead, since dragging is how it scrolls. */
  #followPointer() {
    let pointerType;
    let pressed; // The word at which the mouse went down.
    this.#text.addEventListener("pointerdown", (event) => {
      pointerType = event.pointerType;
      if (pointerType !== "mouse" || event.button !== 0) return;
      pressed = this.#wordAt(event);
      this.#text.setPointerCapture(event.pointerId);
      this.#close();
    });
    this.#text.addEventListener("pointermove", (event) => {
      const word = pressed === undefined ? undefined : this.#wordAt(event);
      if (word === undefined || (word === pressed && !this.#open)) return;
      if (!this.#open) this.#begin(pressed, {});
      this.#extendTo(word);
    });
    this.#text.addEventListener("pointerup", () => {
      if (pressed === undefined) return;
      if (!this.#open) this.#tap(pressed);
      this.#moveTo(pressed, { scroll: false, silently: true });
      this.#close();
    });
    this.#text.addEventListener("lostpointercapture", () => (pressed = undefined));
    // A double click marks a word as a single one does, which is what people are used to.
    this.#text.addEventListener("dblclick", (event) => {
      const word = pointerType === "mouse" ? this.#wordAt(event) : undefined;
      if (word === undefined || this.#passageAt(word)) return;
      this.#begin(word, {});
      this.#close();
    });
    this.#text.addEventListener("click", (event) => {
      const word = pointerType === "mouse" ? undefined : this.#wordAt(event);
      if (word !== undefined) this.#tap(word);
    });
  }

  #onKey(event) {
    if (event.ctrlKey || event.metaKey || event.altKey || !this.#wordCount) return;
    const passage = this.#passageAt(this.#cursor);
    const target = this.#targetOf(event.key);
    if (target !== undefined) {
      if (event.shiftKey && !this.#open) this.#begin(this.#cursor, { byShift: true });
      this.#moveTo(target, { scroll: true });
      if (this.#open) this.#extendTo(this.#cursor);
    } else if (event.key === " ") {
      if (!event.repeat) this.#tap(this.#cursor);
    } else if (passage && (event.key === "Delete" || event.key === "Backspace")) {
      this.#remove(passage);
    } else {
      return;
    }
    event.preventDefault();
  }

  /** Returns the word that a key moves to, if it is one that moves. */
  #targetOf(key) {
    const forward = getComputedStyle(this.#text).direction === "rtl" ? -1 : 1;
    if (key === "ArrowDown" || key === "ArrowUp") return this.#onNextLine(key === "ArrowDown" ? 1 : -1);
    return { ArrowRight: this.#cursor + forward, ArrowLeft: this.#cursor - forward, Home: 0, End: this.#wordCount - 1 }[key];
  }

  /** Returns the nearest word on the line below, or with -1 above. */
  #onNextLine(direction) {
    const boxOf = (word) => this.#word(word).getBoundingClientRect();
    const isOnOneLine = (one, other) => Math.abs(one.top - other.top) < one.height / 2;
    const from = boxOf(this.#cursor);
    const line = [];
    for (let word = this.#cursor; this.#word(word); word += direction) {
      if (isOnOneLine(from, boxOf(word))) continue;
      if (line.length && !isOnOneLine(boxOf(line[0]), boxOf(word))) break;
      line.push(word);
    }
    const distance = (word) => Math.abs(boxOf(word).left - from.left);
    return line.sort((one, other) => distance(one) - distance(other))[0] ?? this.#cursor;
  }

  #moveTo(word, { scroll, silently = false }) {
    if (!this.#wordCount) return;
    this.#word(this.#cursor).classList.remove("cursor");
    this.#cursor = Math.min(Math.max(word, 0), this.#wordCount - 1);
    const piece = this.#word(this.#cursor);
    piece.classList.add("cursor");
    if (scroll) piece.scrollIntoView({ block: "nearest" });
    const passage = this.#passageAt(this.#cursor);
    if (!silently) this.#say(passage ? `${piece.textContent}. ${_("Marked {passage}", { passage: this.#quote(passage) })}` : piece.textContent);
  }
}

function passagesOf(values) {
  return values
    .filter((value) => value !== NOTHING)
    .map((value) => value.split("-").map(Number))
    .map(([first, last, pen]) => ({ first, last, pen }));
}
