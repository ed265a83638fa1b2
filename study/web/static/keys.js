// Provides keyboard shortcuts, for any keyboard layout, that keep out of the way of typing and of a control's own keys.

const TYPED_IN = "input:not([type=radio], [type=checkbox], [type=range]), textarea";

const withdraw = document.querySelector(".withdraw");

/**
 * Calls `handlerFor(key)` with "a" to "z", "0" to "9", "enter" or "space", and then the function that it gives, if any.
 * Ctrl+Enter is "enter" wherever the focus is.
 */
export function onShortcut(handlerFor) {
  addEventListener("keydown", (event) => {
    const key = nameOf(event);
    const modified = event.ctrlKey || event.metaKey;
    if (!key || event.defaultPrevented || event.altKey || (modified && key !== "enter")) return;
    if (document.getElementById("task").inert) return;
    const ownKey = { space: "input, textarea, button, summary", enter: `${TYPED_IN}, button, summary` }[key] ?? TYPED_IN;
    const handler = (modified || !event.target.matches(ownKey)) && handlerFor(key);
    if (handler) event.preventDefault();
    if (handler && !event.repeat) handler();
  });
}

/** Returns whether this is the second click of a double click, which must not undo the first or hit what took its place. */
export const isSecondClick = (event) => event.detail === 2;

/** Safari ends the composition first, and marks the key only by its code. */
const isComposing = (event) => event.isComposing || event.keyCode === 229;

/** Returns what is printed on the key if that is a Latin letter or a digit, and otherwise what a US keyboard has there. */
function nameOf({ key = "", code = "" }) {
  if (/^([a-z0-9]|enter)$/i.test(key)) return key.toLowerCase();
  if (key === " ") return "space";
  return /^(?:Key|Digit)(.)$/.exec(code)?.[1].toLowerCase();
}

// These come before any other listener of the page.
addEventListener(
  "keydown",
  (event) => {
    // A key that an input method uses is not for the page. Its Enter ends a word, and must not send a form.
    if (isComposing(event)) event.stopImmediatePropagation();
    if (event.key === "Enter" && (isComposing(event) || event.repeat)) event.preventDefault();
    if (event.key !== "Escape" || isComposing(event)) return;
    withdraw.open = false;
    document.activeElement.blur();
  },
  { capture: true },
);
// After a mouse click, or once Withdraw is closed, Enter and Space are for the task again.
addEventListener("click", (event) => {
  if (event.detail) event.target.closest("button, summary")?.blur();
});
withdraw.addEventListener("toggle", () => {
  if (!withdraw.open) withdraw.querySelector(":focus")?.blur();
});
