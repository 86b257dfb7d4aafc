// Keeps the worklist up to date.

const EVERY_MS = 5000;
const PATIENCE_MS = 20000;

async function refresh() {
  const stale = document.getElementById("stale");
  try {
    const response = await fetch(location.href, {
      headers: { "X-Unattended": "1" },
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (response.redirected) return location.assign(response.url); // the session has ended
    if (!response.ok) throw new Error(response.statusText);
    const fresh = new DOMParser().parseFromString(await response.text(), "text/html");
    for (const part of document.querySelectorAll("[data-live]")) {
      const replacement = fresh.getElementById(part.id);
      if (replacement.isEqualNode(part)) continue;
      const focused = part.contains(document.activeElement) && document.activeElement.getAttribute("href");
      part.replaceWith(replacement);
      if (focused) replacement.querySelector(`[href="${CSS.escape(focused)}"]`)?.focus();
    }
    stale.hidden = true;
  } catch {
    stale.hidden = false;
  }
  setTimeout(refresh, EVERY_MS);
}

if (location.pathname === "/") setTimeout(refresh, EVERY_MS);

document.addEventListener("keydown", (event) => {
  if (event.target.matches("input, select") || event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key.toLowerCase() === "n") document.getElementById("next").click();
  if (event.key === "/") {
    event.preventDefault();
    document.getElementById("search").focus();
  }
});
