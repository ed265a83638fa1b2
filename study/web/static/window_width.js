// Keeps a participant from going on in a window that is too narrow for the task.

const warning = document.getElementById("too-small");

function check() {
  const narrow = innerWidth < Number(warning.dataset.minWidth);
  warning.hidden = !narrow;
  for (const button of document.querySelectorAll("[data-needs-screen]")) button.disabled = narrow;
}

addEventListener("resize", check);
check();
