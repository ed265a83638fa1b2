// Counts down the rest between two blocks, and then shows the button that starts the next.

const counter = document.getElementById("pause");
const endsAt = Date.now() + 1000 * Number(counter.textContent);

const timer = setInterval(() => {
  const left = Math.ceil((endsAt - Date.now()) / 1000);
  counter.textContent = left;
  if (left > 0) return;
  clearInterval(timer);
  document.getElementById("pausing").hidden = true;
  document.querySelector("[value=start]").hidden = false;
}, 200);
