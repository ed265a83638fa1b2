// Keeps a participant from going on in a browser that is too old, or in a window that is too narrow for the task.
// It is written in the JavaScript of 2009, so that the browsers which it stops can run it.

(function () {
  // `inert` is the newest thing that the pages need. It came with Safari 15.5, Chrome 102 and Firefox 112.
  var isTooOld = !("inert" in HTMLElement.prototype && Object.hasOwn && Array.prototype.at);
  var narrowWarning = document.getElementById("too-small");
  var buttons = document.querySelectorAll("[data-needs-screen]");

  function check() {
    var isNarrow = innerWidth < Number(narrowWarning.getAttribute("data-min-width"));
    narrowWarning.hidden = !isNarrow || isTooOld;
    for (var at = 0; at < buttons.length; at++) buttons[at].disabled = isNarrow || isTooOld;
  }

  document.getElementById("too-old").hidden = !isTooOld;
  addEventListener("resize", check);
  check();
})();
