// Says what the model suggests, what the person answered and what was right. A widget puts an answer into words.

import { textElement } from "./item.js";
import { _ } from "./strings.js";

const element = (id) => document.getElementById(id);

/** Shows the help that the server has revealed. With several questions, each has its suggestion beside it. */
export function showHelp(shown, widgets) {
  const { help = {}, fields, outputs } = shown;
  const answers = help.answers ?? {};
  const isSingle = widgets.length === 1;
  for (const widget of widgets) {
    const note = widget.box.querySelector(".suggested");
    note.replaceChildren(...(widget.name in answers && !isSingle ? suggestion(widget, answers) : []));
  }
  const hasAnswers = Object.keys(answers).length > 0;
  const hasMarks = [...fields, ...outputs.flat()].some((field) => field.nodes.some((node) => "label" in node));
  const hasConfidence = Number.isInteger(help.confidence);
  const hasOtherHelp = hasMarks || hasConfidence || Boolean(help.explanation);
  if (hasAnswers) {
    element("suggestion").replaceChildren(...(isSingle ? suggestion(widgets[0], answers) : []));
  } else {
    const isMissing = "answers" in help || (shown.help && !hasOtherHelp);
    element("suggestion").textContent = isMissing ? _("The model has nothing to say about this text.") : "";
  }
  element("model-confidence").textContent = hasConfidence ? _("The model's confidence: {number}%", { number: help.confidence }) : "";
  element("explanation").textContent = help.explanation ?? "";
  element("help").hidden = !element("help").textContent.trim();
}

/** Reminds the person of their first answers, which they are about to revise. */
export function showFirstAnswers(answers, widgets) {
  const label = answers && summary(answers, widgets);
  element("first").textContent = answers ? _("Your first answer was: {label}. Choose your final answer.", { label }) : "";
}

export function showGivenAnswers(answers, widgets) {
  element("given").textContent = _("Your answer: {label}", { label: summary(answers, widgets) });
}

/** Says of each question that has a gold answer whether the person's was right. */
export function showVerdict({ gold, right }, answers, widgets) {
  const graded = widgets.filter((widget) => widget.name in gold);
  const lines = graded.map((widget) => {
    const label = inWords(widget, gold);
    const isRight = right.includes(widget.name);
    const isSame = isRight && inAnyOrder(gold[widget.name]) === inAnyOrder(answers[widget.name]);
    const sentences = [
      widgets.length > 1 && `${titleOf(widget)} —`,
      isRight && (isSame ? _("Your answer is right.") : _("Your answer is close enough.")),
      !isSame && _("The right answer is: {label}", { label }),
    ];
    return Object.assign(document.createElement("p"), { textContent: sentences.filter(Boolean).join(" "), className: isRight ? "right" : "wrong" });
  });
  element("verdict").replaceChildren(...(lines.length ? lines : [textElement("p", _("This text has no known answer."))]));
}

function suggestion(widget, answers) {
  const [before, after] = _("The model suggests: {label}", { label: "\0" }).split("\0");
  return [before, textElement("strong", inWords(widget, answers)), after ?? ""];
}

const inAnyOrder = (values = []) => [...values].sort().join("\n");
const inWords = (widget, answers) => widget.describe(answers[widget.name] ?? []) || _("None");

function summary(answers, widgets) {
  if (widgets.length === 1) return inWords(widgets[0], answers);
  return widgets.map((widget) => `${titleOf(widget)} — ${inWords(widget, answers)}`).join(" · ");
}

/** Returns a question's wording, after the letter of the output that it is about. */
function titleOf({ box }) {
  const wording = box.querySelector(".wording bdi").textContent;
  const letter = box.closest(".output")?.dataset.letter;
  return letter ? `${letter}: ${wording}` : wording;
}
