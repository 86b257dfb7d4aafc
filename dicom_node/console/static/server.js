// Talking to the console. A refusal becomes an Error whose message is for the reader.

const WATCH_EVERY_MS = 5000;

export async function request(url, options = {}) {
  const headers = { Accept: "application/json", ...options.headers };
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("The server does not answer.");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ error: `The server failed (${response.status}).` }));
  throw Object.assign(new Error(refusal.error), { status: response.status });
}

export async function post(url, fields) {
  const csrf = document.querySelector("[name=csrf]").value;
  return (await request(url, { method: "POST", body: new URLSearchParams({ csrf, ...fields }) })).json();
}

/** Calls back once the study has a revision after `seen`. Leaves the page when the session ends. */
export function watch(seen, superseded) {
  const timer = setInterval(async () => {
    const headers = { Accept: "application/json", "X-Unattended": "1" };
    const response = await fetch(`${location.pathname}/state`, { headers }).catch(() => null);
    if (response?.status === 401) {
      clearInterval(timer);
      location.reload();
    }
    if (response?.ok && (await response.json()).revision > seen) superseded();
  }, WATCH_EVERY_MS);
}
