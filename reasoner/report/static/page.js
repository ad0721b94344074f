// HTTP and DOM helpers. These insert a name into the page only as a text node.

export const getElement = (id) => document.getElementById(id);

export function createElement(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

/** Returns the response body, as JSON or as text, or throws the server's error. Empty parameters are omitted. */
export async function sendRequest(path, parameters = {}, options = {}) {
  const query = new URLSearchParams(Object.entries(parameters).filter(([, value]) => value !== ""));
  const response = await fetch(`${path}?${query}`, options).catch(() => {
    throw new Error("The server is unreachable. Restart reasoner serve: the saved verdicts are kept.");
  });
  const body = await (response.headers.get("content-type")?.includes("json") ? response.json() : response.text());
  if (!response.ok) throw new Error(body.error ?? `The server failed with status ${response.status}. See its log.`);
  return body;
}

/** Returns a `sendRequest` that resolves to null if a newer call has started, so that stale responses are dropped. */
export function createLatestRequestSender() {
  let latestId = 0;
  return async (...args) => {
    const requestId = ++latestId;
    const [outcome] = await Promise.allSettled([sendRequest(...args)]);
    if (requestId !== latestId) return null;
    if (outcome.status === "rejected") throw outcome.reason;
    return outcome.value;
  };
}

export function showError(error) {
  getElement("error").textContent = error?.message ?? "";
  getElement("error").hidden = !error;
}
