// Shows an item's fields and outputs. The server sends each as a tree of nodes, so no text is ever parsed as HTML.

import { page } from "./trial.js";

const MARKDOWN_TAGS = new Set("p br hr em strong s code pre blockquote ul ol li h4 h5 h6 table thead tbody tr th td".split(" "));
const PALEST_PERCENT = 6;
const DARKEST_PERCENT = 45;

const element = (id) => document.getElementById(id);
const make = (tag, properties = {}) => Object.assign(document.createElement(tag), properties);

export const textElement = (tag, textContent) => make(tag, { textContent, dir: "auto" });

export function showItem({ fields, outputs }) {
  element("text").replaceChildren(...fields.map(field));
  for (const [number, card] of [...document.querySelectorAll(".output")].entries()) {
    const own = outputs[number];
    card.hidden = !own;
    card.toggleAttribute("data-absent", !own);
    // The first heading joins the output's letter.
    card.querySelector("h3 bdi").textContent = own?.[0]?.heading ?? "";
    card.querySelector(".fields").replaceChildren(...(own ?? []).map((each, at) => field(at ? each : { ...each, heading: "" })));
  }
  const nodes = [...fields, ...outputs.flat()].flatMap((each) => each.nodes);
  const labels = new Set(nodes.map((node) => node.label).filter(Number.isInteger));
  element("legend").replaceChildren(...[...labels].sort((a, b) => a - b).map(legendEntry));
  element("legend").hidden = !labels.size;
}

function field({ heading, markdown, is_text: isText, nodes }) {
  const passage = make("div", { className: markdown ? "passage markdown" : "passage", dir: "auto" });
  if (element("item").dataset.language) passage.lang = element("item").dataset.language;
  passage.dataset.empty = element("item").dataset.empty;
  appendNodes(passage, nodes);
  const whole = make("div", { className: isText ? "field is-text" : "field" });
  whole.append(...(heading ? [textElement("h3", heading)] : []), passage);
  return whole;
}

function appendNodes(parent, nodes) {
  for (const node of nodes) {
    if ("tag" in node) parent.append(markdownElement(node));
    else parent.append("label" in node ? highlight(node) : node.text);
  }
}

function markdownElement({ tag, children, start }) {
  const made = make(MARKDOWN_TAGS.has(tag) ? tag : "span");
  if (start !== undefined) made.start = start;
  if (tag === "pre" || tag === "code") made.dir = "ltr";
  if (tag === "pre" || tag === "table") made.tabIndex = 0; // A wide one scrolls, by keyboard too.
  appendNodes(made, children);
  return made;
}

/** Makes a highlight. Its colour and its number tell the class, its shade the weight, and a screen reader hears the name. */
function highlight({ text, label, weight }) {
  const mark = make("mark", { textContent: text });
  if (weight !== undefined) mark.style.setProperty("--shade", `${PALEST_PERCENT + weight * (DARKEST_PERCENT - PALEST_PERCENT)}%`);
  if (label === null) return mark;
  mark.className = `topic${label % 10}`;
  mark.title = page.highlight_classes[label];
  Object.assign(mark.dataset, { number: numberOf(label), name: mark.title });
  return mark;
}

function legendEntry(label) {
  const entry = make("span", { className: `topic${label % 10}` });
  entry.append(make("span", { className: "badge", textContent: numberOf(label) }), " ", textElement("bdi", page.highlight_classes[label]));
  return entry;
}

/** Returns the number shown for a class. With up to ten classes, it is also the key that chooses it. */
const numberOf = (label) => (page.highlight_classes.length > 10 ? label + 1 : (label + 1) % 10);
