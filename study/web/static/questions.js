// Runs the questions that `questions.html` shows. Answers are by name: a list of field values, as the server reads them.

import { readNumber, writeNumber } from "./numbers.js";
import { followPointer } from "./slider.js";

const ARROWS = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Home", "End"];

export class Questions {
  #boxes;

  /** `changed` is called whenever the person changes an answer within `root`. */
  constructor(root, changed = () => {}) {
    this.#boxes = [...root.querySelectorAll("[data-question]")];
    for (const box of this.#boxes) {
      const slider = box.querySelector("[type=range]");
      const update = () => {
        draw(box);
        if (isAcceptable(box)) showProblem(box, false);
        changed();
      };
      const slide = () => {
        fieldsOf(box)[0].value = slider.value;
        update();
      };
      const typed = box.querySelector(".number");
      typed?.addEventListener("input", () => (fieldsOf(box)[0].value = readNumber(typed.value).value ?? ""));
      if (typed) typed.value = writeNumber(fieldsOf(box)[0].value);
      box.addEventListener("input", slider ? slide : update);
      if (slider) followPointer(slider.parentNode, slide);
      // Choosing the very place where the hidden thumb rests moves nothing, and is an answer all the same.
      slider?.addEventListener("keyup", (event) => ARROWS.includes(event.key) && slide());
      box.querySelector(".clear")?.addEventListener("click", () => {
        fill(box, []);
        controlOf(box).focus();
        update();
      });
      draw(box);
    }
  }

  get answers() {
    const given = this.#boxes.map((box) => [box.dataset.question, valuesOf(box)]);
    return Object.fromEntries(given.filter(([, values]) => values.length));
  }

  /** Fills in the answers. `{}` empties them all. */
  set answers(answers) {
    for (const box of this.#boxes) {
      fill(box, Object.hasOwn(answers, box.dataset.question) ? answers[box.dataset.question] : []);
      draw(box);
      if (isAcceptable(box) || !Object.keys(answers).length) showProblem(box, false);
    }
  }

  /** Returns whether the answers can be sent. If not, it marks each faulty one, and goes to the first. */
  check() {
    const faulty = this.#boxes.filter((box) => !isAcceptable(box));
    for (const box of this.#boxes) showProblem(box, faulty.includes(box));
    if (!faulty.length) return true;
    controlOf(faulty[0]).focus({ preventScroll: true });
    faulty[0].scrollIntoView({ block: "center" });
    return false;
  }
}

const fieldsOf = (box) => [...box.querySelectorAll("[name]")];
const controlOf = (box) => box.querySelector("input:not([type=hidden]), textarea");
const isTickable = (field) => field.type === "radio" || field.type === "checkbox";

function valuesOf(box) {
  const filled = fieldsOf(box).filter((field) => (isTickable(field) ? field.checked : field.value.trim()));
  return filled.map((field) => field.value);
}

function fill(box, values) {
  for (const field of fieldsOf(box)) {
    if (isTickable(field)) field.checked = values.includes(field.value);
    else field.value = values[0] ?? "";
  }
  const typed = box.querySelector(".number");
  if (typed) typed.value = writeNumber(values[0] ?? "");
}

function isAcceptable(box) {
  if (numberProblem(box)) return false;
  return valuesOf(box).length > 0 || !("required" in box.dataset);
}

/** Returns what is wrong with the text in a number box, if there is one. */
function numberProblem(box) {
  const text = box.querySelector(".number")?.value.trim();
  if (!text) return undefined;
  return readNumber(text).problem ?? (fieldsOf(box)[0].validity.valid ? undefined : "out of range");
}

function showProblem(box, isFaulty) {
  const problem = box.querySelector(".problem");
  const message = numberProblem(box) === "grouped" ? problem.dataset.grouped : problem.dataset.message;
  problem.textContent = isFaulty ? message : "";
  (box.matches("[role=radiogroup]") ? box : controlOf(box)).setAttribute("aria-invalid", isFaulty);
}

/** Updates a question's look. A slider shows no thumb, and has no value, until it is touched. */
function draw(box) {
  const [value] = valuesOf(box);
  const [slider, output, clear] = ["[type=range]", "output", ".clear"].map((part) => box.querySelector(part));
  box.classList.toggle("unanswered", value === undefined);
  if (clear) clear.disabled = value === undefined;
  if (!slider) return;
  slider.value = value ?? (Number(slider.min) + Number(slider.max)) / 2;
  output.textContent = value ?? output.dataset.unanswered;
  slider.setAttribute("aria-valuetext", output.textContent);
}
