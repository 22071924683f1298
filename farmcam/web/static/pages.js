// Conveniences only: every page works without this file.
"use strict";

// A gloved thumb often taps twice.
document.addEventListener("submit", (event) => {
  const form = event.target;
  if (form.method !== "post") return;
  if (Date.now() - (form.dataset.sentAt || 0) < 3000) event.preventDefault();
  else form.dataset.sentAt = Date.now();
});

// Tapping an animal on the barn walk brings up the keyboard.
document.addEventListener("toggle", (event) => {
  if (event.target.open && event.target.name === "animal") event.target.querySelector("input[name=tag]").focus();
}, true);

// A page that is left open keeps itself current, and says so when it cannot.
async function refresh() {
  const main = document.querySelector("main");
  if (document.hidden || main.querySelector("details[open]")) return;
  try {
    const answer = await fetch(location.pathname, { signal: AbortSignal.timeout(10000) });
    if (answer.redirected) return location.reload();
    if (!answer.ok) throw new Error(answer.statusText);
    const fresh = new DOMParser().parseFromString(await answer.text(), "text/html");
    if (!main.querySelector("details[open]")) main.replaceWith(fresh.querySelector("main"));
  } catch {
    document.getElementById("out-of-reach").hidden = false;
  }
}

if (document.getElementById("out-of-reach")) {
  setInterval(refresh, 30000);
  document.addEventListener("visibilitychange", refresh);
}
