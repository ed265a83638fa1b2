// Lets a pointer set a slider. Left to itself, a browser moves the thumb as soon as a finger lands, even to scroll, and
// iOS ignores a tap on the line. So the pointer is handled on the track around the input, which keeps the keyboard.

const THUMB_PIXELS = 26;
const DRAG_PIXELS = 10;

/** Calls `slide()` after moving the input in `track` to where the person clicked, tapped or dragged. */
export function followPointer(track, slide) {
  const slider = track.querySelector("input");
  let press;

  function moveTo({ clientX }) {
    const { left, width } = track.getBoundingClientRect();
    const fromLeft = (clientX - left - THUMB_PIXELS / 2) / (width - THUMB_PIXELS);
    const share = getComputedStyle(slider).direction === "rtl" ? 1 - fromLeft : fromLeft;
    const [min, max] = [Number(slider.min), Number(slider.max)];
    slider.value = min + share * (max - min); // The input keeps it in range, and on a step.
    slider.focus({ preventScroll: true });
    slide();
  }

  track.addEventListener("pointerdown", (event) => {
    if (event.button !== 0) return;
    press = { x: event.clientX, y: event.clientY, isDrag: event.pointerType === "mouse" };
    track.setPointerCapture(event.pointerId);
    if (press.isDrag) moveTo(event);
  });
  track.addEventListener("pointermove", (event) => {
    if (!press) return;
    const across = Math.abs(event.clientX - press.x);
    press.isDrag ||= across > DRAG_PIXELS && across > 2 * Math.abs(event.clientY - press.y);
    if (press.isDrag) moveTo(event);
  });
  track.addEventListener("lostpointercapture", () => (press = undefined));
  // The browser tells a tap from a scroll, and only a tap is a click. One on the input comes from a screen reader.
  track.addEventListener("click", (event) => (event.target === slider ? slide() : moveTo(event)));
}
