// Sets the direction of each text that is marked `dir="auto"` or is in a `bdi`, now and whenever it changes.
// A browser goes by the first letter alone, so Arabic that starts with a Latin name would run left to right.

const AUTOMATIC = "[dir=auto], bdi, [data-own-direction]";
const RIGHT_TO_LEFT = /^[\p{sc=Arabic}\p{sc=Hebrew}\p{sc=Syriac}\p{sc=Thaana}\p{sc=Nko}\p{sc=Adlam}]/u;
const ADDRESSES = /https?:\/\/\S+|\S*@\S+/g;
const WORDS = /\p{L}[\p{L}\p{M}]*/gu;
const CHARACTERS_READ = 2_000;
/** This is under a half, because right-to-left texts borrow Latin words far more often than the reverse. */
const LEAST_SHARE = 0.4;

function directionOf(text) {
  const start = text.slice(0, CHARACTERS_READ);
  const words = start.replace(ADDRESSES, " ").match(WORDS) ?? [];
  const rightToLeft = words.filter((word) => RIGHT_TO_LEFT.test(word)).length;
  if (!rightToLeft) return "auto";
  return rightToLeft >= LEAST_SHARE * words.length ? "rtl" : "ltr";
}

function orient(element) {
  const text = element.matches("input, textarea") ? element.value : element.textContent;
  element.dir = directionOf(text);
  element.toggleAttribute("data-own-direction", element.dir !== "auto");
}

function orientWithin(element) {
  if (element.matches(AUTOMATIC)) orient(element);
  element.querySelectorAll(AUTOMATIC).forEach(orient);
}

new MutationObserver((changes) => {
  for (const { target, addedNodes } of changes) {
    const around = target.closest(AUTOMATIC);
    if (around) orient(around);
    for (const node of addedNodes) if (node instanceof Element) orientWithin(node);
  }
}).observe(document.body, { childList: true, subtree: true });
addEventListener("input", ({ target }) => target.matches(AUTOMATIC) && orient(target));
// This comes after the page's other scripts have put their drafts back.
addEventListener("DOMContentLoaded", () => orientWithin(document.body));
