// Callers' words reach a page only through textContent, so they stay text.

const PATIENCE_MS = 15000;

export const byId = (id) => document.getElementById(id);
export const percent = (share) => `${Math.round(100 * share)}%`;
export const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1)}.`;
export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export function element(tag, className, text = "") {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

// Shows the text, or hides the node if there is none.
export function say(node, text) {
  if (node.textContent !== text) node.textContent = text;
  node.hidden = !text;
}

export function bubble(speaker, text) {
  const node = element("p", `bubble ${speaker}`, text || "(silence)");
  node.dir = "auto";
  node.dataset.speaker = speaker === "system" ? "Assistant" : "Caller";
  return node;
}

export function bubbles({ greeting, exchanges }) {
  const pairs = exchanges.flatMap(({ text, understood, reply }) => [
    bubble("caller", text),
    ...(understood === undefined ? [] : [element("code", "acts", understood || "not understood")]),
    bubble("system", reply),
  ]);
  return [bubble("system", greeting), ...pairs];
}

// A refusal is thrown with its status. A request that got no answer has none.
export async function call(method, path, body, headers = {}) {
  const response = await fetch(`api/${path}`, {
    method,
    body: body && JSON.stringify(body),
    headers: { "Content-Type": "application/json", ...headers },
    signal: AbortSignal.timeout(PATIENCE_MS),
  }).catch(() => null);
  const answer = await response?.json().catch(() => null);
  if (!answer) throw new Error("the server cannot be reached");
  if (!response.ok) throw Object.assign(new Error(answer.detail), { status: response.status });
  return answer;
}

let latest = Promise.resolve();

// Runs tasks one at a time, in the order they were given.
export function inTurn(task) {
  const result = latest.then(task);
  latest = result.catch(() => {});
  return result;
}
