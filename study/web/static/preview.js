// Reloads the preview's overview whenever the study file changes.

const ASK_EVERY_MS = 700;

const phone = document.getElementById("phone");
const drawWidth = () => document.body.classList.toggle("on-a-phone", location.hash === "#phone");

if (phone) phone.checked = location.hash === "#phone";
phone?.addEventListener("change", () => {
  history.replaceState(null, "", phone.checked ? "#phone" : location.pathname);
  drawWidth();
});
drawWidth();

async function follow() {
  const response = await fetch("preview/version").catch(() => undefined);
  if (response?.ok && (await response.text()) !== document.body.dataset.version) location.reload();
  else setTimeout(follow, ASK_EVERY_MS);
}

follow();
