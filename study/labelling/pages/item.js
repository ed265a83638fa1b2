// Shows an item: its text, and whatever help and feedback the server has revealed.

import { _ } from "./strings.js";
import { page } from "./trial.js";

const element = (id) => document.getElementById(id);

export const nameOf = (choice) => page.classes[choice] ?? _("Not sure");

export function showItem({ position, count, text, help = {} }) {
  element("count").textContent = _("Document {number} of {total}", { number: position + 1, total: count });
  const pieces = help.highlights ?? [{ text }];
  element("text").replaceChildren(...pieces.map((piece) => ("label" in piece ? highlight(piece) : piece.text)));
  const labels = new Set(pieces.map((piece) => piece.label).filter(Number.isInteger));
  element("legend").replaceChildren(...[...labels].sort((a, b) => a - b).map(legendEntry));
  element("legend").hidden = !labels.size;

  const [before, after] = _("The model suggests: {label}", { label: "\0" }).split("\0");
  const suggestion = element("suggestion");
  if (Number.isInteger(help.label)) {
    suggestion.replaceChildren(before, textElement("strong", nameOf(help.label)), after ?? "");
  } else if ("label" in help || isEmpty(help)) {
    suggestion.textContent = _("The model has nothing to say about this text.");
  } else {
    suggestion.textContent = "";
  }
  const { confidence } = help;
  element("model-confidence").textContent = Number.isInteger(confidence) ? _("The model's confidence: {number}%", { number: confidence }) : "";
  element("explanation").textContent = help.explanation ?? "";
  element("help").hidden = !element("help").textContent.trim();
}

export function showVerdict({ label }, choice) {
  const verdict = element("verdict");
  if (label === null) {
    verdict.className = "";
    verdict.textContent = _("This text has no known answer.");
  } else if (label === choice) {
    verdict.className = "right";
    verdict.textContent = _("Your answer is right.");
  } else {
    verdict.className = "wrong";
    verdict.textContent = _("The right answer is: {label}", { label: nameOf(label) });
  }
}

/** Returns whether help was revealed and holds nothing. */
function isEmpty(help) {
  const hasMarks = help.highlights?.some((piece) => "label" in piece);
  return Object.keys(help).length > 0 && !hasMarks && !help.explanation && !Number.isInteger(help.confidence);
}

/** Makes a highlight. Its colour and its number tell the class, and a screen reader hears the name. */
function highlight({ text, label }) {
  const mark = document.createElement("mark");
  mark.textContent = text;
  if (label === null) return mark;
  mark.className = `topic${label % 10}`;
  mark.title = nameOf(label);
  Object.assign(mark.dataset, { number: numberOf(label), name: nameOf(label) });
  return mark;
}

function legendEntry(label) {
  const entry = Object.assign(document.createElement("span"), { className: `topic${label % 10}` });
  entry.append(Object.assign(textElement("span", numberOf(label)), { className: "badge" }), " ", textElement("bdi", nameOf(label)));
  return entry;
}

/** Returns the number shown for a class. With up to ten classes, it is also the key that chooses it. */
const numberOf = (label) => (page.classes.length > 10 ? label + 1 : (label + 1) % 10);

const textElement = (tag, textContent) => Object.assign(document.createElement(tag), { textContent, dir: "auto" });
