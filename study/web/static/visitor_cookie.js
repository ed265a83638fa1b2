// Leaves this person's token in a cookie, so that the open link leads back here, and tells the server if it cannot.

const KEPT_SECONDS = 180 * 24 * 3600;

const field = document.getElementById("cookie");
const cookie = `${field.dataset.name}=${location.pathname.split("/").pop()}`;
const secure = location.protocol === "https:" ? "; Secure" : "";

document.cookie = `${cookie}; Path=${new URL("..", location).pathname}; Max-Age=${KEPT_SECONDS}; SameSite=Lax${secure}`;
field.value = document.cookie.includes(cookie) ? "kept" : "refused";
