// Gathers cheap evidence of automation, which goes with each action. docs/columns.md says what each count means.
// Only counts leave the page: no positions, no keys, and nothing that tells one browser from another.

const JUMP_PIXELS = 40;

let counts = {};
let moves = 0;
let pressedAt;
let inTrustedKey = false;

/** Returns what has been seen since the last call. An action that comes without it was not sent by this page. */
export function takeEvidence() {
  const seen = counts;
  counts = {};
  if (navigator.webdriver || navigator.userAgent.includes("HeadlessChrome")) seen.automation_flag = 1;
  return seen;
}

function count(name) {
  counts[name] = (counts[name] ?? 0) + 1;
}

function watch(type, listener) {
  addEventListener(type, listener, { capture: true, passive: true });
}

watch("keydown", (event) => {
  // A browser's autofill sends a key event that has no key.
  if (!event.isTrusted) {
    if (event.key) count("untrusted_keys");
    return;
  }
  // A page's shortcut may click a button for the person.
  inTrustedKey = true;
  setTimeout(() => (inTrustedKey = false));
});
watch("click", (event) => {
  if (!event.isTrusted && !inTrustedKey) count("untrusted_clicks");
});
watch("copy", () => count("copies"));
watch("pointermove", (event) => (moves += event.getCoalescedEvents?.().length || 1));
watch("pointerdown", (event) => {
  if (event.pointerType !== "mouse" || !event.isTrusted) return;
  const far = pressedAt && Math.hypot(event.screenX - pressedAt.x, event.screenY - pressedAt.y) > JUMP_PIXELS;
  if (far && moves <= 1) count("jump_clicks");
  pressedAt = { x: event.screenX, y: event.screenY };
  moves = 0;
});
