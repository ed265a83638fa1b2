// Runs the questions that `questions.html` shows. Answers are by name: a list of values, as the server reads them.

import { NumberWidget, SliderWidget, Widget } from "./widgets.js";

const WIDGETS = { number: NumberWidget, slider: SliderWidget };

export class Questions {
  #all;

  /** `changed` is called whenever the person changes an answer within any of `roots`. A page may add `widgets`, by type. */
  constructor(roots, changed = () => {}, widgets = {}) {
    const boxes = [roots].flat().flatMap((root) => [...root.querySelectorAll("[data-question]")]);
    this.#all = boxes.map((box) => {
      const widget = new ({ ...WIDGETS, ...widgets }[box.dataset.type] ?? Widget)(box, () => {
        draw(widget);
        if (!widget.problem) showProblem(widget, "");
        changed();
      });
      widget.listen();
      box.querySelector(".clear")?.addEventListener("click", () => {
        clear(widget);
        widget.control.focus();
      });
      draw(widget);
      return widget;
    });
  }

  /** Returns the widgets of the questions that are asked. An item with few outputs leaves out those of the others. */
  get widgets() {
    return this.#all.filter((widget) => !widget.box.closest("[data-absent]"));
  }

  get answers() {
    const given = this.widgets.map((widget) => [widget.name, widget.values]);
    return Object.fromEntries(given.filter(([, values]) => values.length));
  }

  /** Fills in the answers. `{}` empties them all. */
  set answers(answers) {
    for (const widget of this.#all) {
      widget.values = Object.hasOwn(answers, widget.name) ? answers[widget.name] : [];
      draw(widget);
      if (!widget.problem || !Object.keys(answers).length) showProblem(widget, "");
    }
  }

  /** Returns the widget that keys act on: the one with the focus, or else the first that has no answer. */
  get current() {
    const { widgets } = this;
    const focused = widgets.find((widget) => widget.box.contains(document.activeElement));
    return focused ?? widgets.find((widget) => !widget.values.length) ?? widgets.at(-1);
  }

  /** Returns what a shortcut key does, if anything. Once a question is answered, keys act on the next. */
  shortcut(key) {
    const widget = this.current;
    if (key === "u") return () => clear(widget);
    const action = widget.shortcut(key);
    if (!action) return undefined;
    return () => {
      const following = this.widgets[this.widgets.indexOf(widget) + 1];
      if (!widget.box.contains(document.activeElement)) widget.box.focus({ preventScroll: true });
      if (action() === true && following) following.box.focus();
    };
  }

  /** Returns whether the answers can be sent. If not, it marks each faulty one, and goes to the first. */
  check() {
    for (const widget of this.widgets) showProblem(widget, widget.problem ?? "");
    const faulty = this.widgets.find((widget) => widget.problem);
    faulty?.control.focus({ preventScroll: true });
    faulty?.box.scrollIntoView({ block: "center" });
    return !faulty;
  }
}

function clear(widget) {
  widget.values = [];
  widget.changed();
}

function showProblem({ box, control }, message) {
  box.querySelector(".problem").textContent = message;
  (box.matches("[role=radiogroup]") ? box : control).setAttribute("aria-invalid", Boolean(message));
}

function draw(widget) {
  const isUnanswered = !widget.values.length;
  const button = widget.box.querySelector(".clear");
  widget.box.classList.toggle("unanswered", isUnanswered);
  if (button) button.disabled = isUnanswered;
  widget.draw();
}
