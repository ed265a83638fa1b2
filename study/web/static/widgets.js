// The widgets that show questions. A widget's values are the strings that its type reads on the server.

import { readNumber, writeNumber } from "./numbers.js";
import { picker } from "./search.js";
import { followPointer } from "./slider.js";

const ARROWS = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Home", "End"];

const isTickable = (field) => field.type === "radio" || field.type === "checkbox";
const labelOf = (field) => field.closest("label").querySelector(".option");

/** Runs any widget that is made of named form fields. A type needs a class of its own only to do more. */
export class Widget {
  /** `changed` is to be called whenever the person changes the answer. */
  constructor(box, changed) {
    this.box = box;
    this.name = box.dataset.question;
    this.changed = changed;
    this.fields = [...box.querySelectorAll("[name]")];
  }

  /** Starts to follow what the person does. */
  listen() {
    this.box.addEventListener("input", (event) => this.fields.includes(event.target) && this.changed());
    const search = this.box.querySelector(".picker");
    if (!search) return;
    const options = this.fields.filter((field) => !field.closest(".unsure"));
    const names = options.map((field) => labelOf(field).textContent);
    picker(search, names, `${options[0].name}-options`, (number) => {
      options[number].checked = true;
      this.box.focus({ preventScroll: true });
      this.changed();
    });
  }

  get values() {
    const filled = this.fields.filter((field) => (isTickable(field) ? field.checked : field.value.trim()));
    return filled.map((field) => field.value);
  }

  set values(values) {
    for (const field of this.fields) {
      if (isTickable(field)) field.checked = values.includes(field.value);
      else field.value = values[0] ?? "";
    }
  }

  /** Returns the element that takes the focus when the answer is missing. */
  get control() {
    return this.box.querySelector("label:not([hidden]) input, .picker input, input:not([type=hidden], [name]), textarea") ?? this.fields[0];
  }

  /** Returns what is wrong with the answer, if anything. */
  get problem() {
    const isMissing = !this.values.length && "required" in this.box.dataset;
    return isMissing ? this.box.querySelector(".problem").dataset.message : undefined;
  }

  /** Returns whether an answer is work to enter, so that nobody should be asked for it afresh. */
  get isLaborious() {
    return this.fields.some((field) => field.matches("textarea, [type=checkbox]"));
  }

  /** Takes what one item adds to the question: its own options. */
  setItem({ options } = {}) {
    for (const field of options ? this.fields.filter((field) => Number(field.value) in options.text) : []) {
      labelOf(field).textContent = options.text[field.value];
      field.closest("label").hidden = !options.text[field.value];
    }
  }

  /** Returns whether these values say no more than "Not sure". */
  isUnsure(values) {
    return values.every((value) => this.fields.some((field) => field.value === value && field.closest(".unsure")));
  }

  /** Returns an answer in words. */
  describe(values) {
    if (!this.fields.some(isTickable)) return values.join("");
    const chosen = this.fields.filter((field) => values.includes(field.value));
    return chosen.map((field) => labelOf(field)?.textContent ?? field.value).join("; ");
  }

  /** Returns what a shortcut key does here, if anything. That function returns whether the answer is then complete. */
  shortcut(key) {
    const search = this.box.querySelector(".picker input");
    if (key === "f" && search) return () => search.focus();
    const field = this.fields.find((field) => field.dataset.key === key && !field.closest("[hidden]"));
    if (!field) return undefined;
    return () => {
      field.checked = field.type === "radio" || !field.checked;
      this.changed();
      return field.type === "radio";
    };
  }

  /** Brings its look up to date with its values. */
  draw() {
    for (const field of this.fields.filter(isTickable)) field.closest("label")?.classList.toggle("chosen", field.checked);
  }
}

/** A slider shows no thumb, and has no value, until it is touched. */
export class SliderWidget extends Widget {
  #slider = this.box.querySelector("[type=range]");

  listen() {
    const slide = () => {
      this.values = [this.#slider.value];
      this.changed();
    };
    this.#slider.addEventListener("input", slide);
    followPointer(this.#slider.parentNode, slide);
    // Choosing the very place where the hidden thumb rests moves nothing, and is an answer all the same.
    this.#slider.addEventListener("keyup", (event) => ARROWS.includes(event.key) && slide());
  }

  describe(values) {
    return writeNumber(values[0] ?? "");
  }

  draw() {
    const [value] = this.values;
    const output = this.box.querySelector("output");
    this.#slider.value = value ?? (Number(this.#slider.min) + Number(this.#slider.max)) / 2;
    output.textContent = value ?? output.dataset.unanswered;
    this.#slider.setAttribute("aria-valuetext", output.textContent);
  }
}

/** The person types in a plain box, and a hidden number field checks and holds what that means. */
export class NumberWidget extends Widget {
  #typed = this.box.querySelector(".number");

  listen() {
    this.#typed.value = writeNumber(this.fields[0].value);
    this.#typed.addEventListener("input", () => {
      this.fields[0].value = readNumber(this.#typed.value).value ?? "";
      this.changed();
    });
  }

  get values() {
    return super.values;
  }

  set values(values) {
    super.values = values;
    this.#typed.value = writeNumber(values[0] ?? "");
  }

  get problem() {
    const text = this.#typed.value.trim();
    if (!text) return super.problem;
    const { problem } = readNumber(text);
    if (problem === "grouped") return this.#typed.dataset.grouped;
    return problem || !this.fields[0].validity.valid ? this.box.querySelector(".problem").dataset.message : undefined;
  }

  describe(values) {
    return writeNumber(values[0] ?? "");
  }
}
