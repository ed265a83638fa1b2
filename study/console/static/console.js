// Keeps a page up to date, and shows that a slow request is under way. Every page also works without this script.

const main = document.querySelector("main");
const lostNotice = document.getElementById("lost");
const SLOWEST_SHARE = 4; // A page waits at least this many times as long as its last update took.

function isInUse() {
  const isTyping = main.contains(document.activeElement) && document.activeElement.matches("input, textarea, select");
  return isTyping || !getSelection().isCollapsed || document.body.classList.contains("busy");
}

/** Replaces the parts that have changed, so that the focus and the scrolling of the others stay. */
function take(fresh) {
  const withoutKeys = (part) => part.outerHTML.replace(/name="form_key" value="\w+"/g, "");
  if (fresh.children.length !== main.children.length) {
    main.replaceChildren(...fresh.children);
  } else {
    const old = [...main.children];
    [...fresh.children].forEach((part, at) => withoutKeys(part) === withoutKeys(old[at]) || old[at].replaceWith(part));
  }
  main.dataset.refresh = fresh.dataset.refresh;
}

async function refresh() {
  const began = performance.now();
  if (!document.hidden && !isInUse()) {
    const response = await fetch(location.href, { headers: { Accept: "text/html" } }).catch(() => undefined);
    if (response?.status === 401) return location.reload();
    const text = response?.ok && (await response.text().catch(() => undefined));
    lostNotice.hidden = Boolean(text);
    if (text && !isInUse()) take(new DOMParser().parseFromString(text, "text/html").querySelector("main"));
  }
  refreshLater(performance.now() - began);
}

function refreshLater(tookMs) {
  if (main.dataset.refresh) setTimeout(refresh, Math.max(1000 * main.dataset.refresh, SLOWEST_SHARE * tookMs));
}

addEventListener("submit", () => document.body.classList.add("busy"));
addEventListener("pageshow", () => document.body.classList.remove("busy"));
refreshLater(0);
