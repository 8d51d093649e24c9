// Callers' words reach a page only through textContent, so they stay text.

export const byId = (id) => document.getElementById(id);

export function element(tag, className, text) {
  return Object.assign(document.createElement(tag), { className, textContent: text });
}

export function bubble(speaker, text) {
  const node = element("p", `bubble ${speaker}`, text);
  node.dir = "auto";
  node.dataset.speaker = speaker === "system" ? "Assistant" : "Caller";
  return node;
}

export function bubbles({ greeting, exchanges }) {
  const pairs = exchanges.flatMap(({ text, understood, reply }) => [
    bubble("caller", text || "(silence)"),
    ...(understood === undefined ? [] : [element("code", "acts", understood || "not understood")]),
    bubble("system", reply),
  ]);
  return [bubble("system", greeting), ...pairs];
}

// GET, or POST if there is a body. A refusal is thrown, with its status.
export async function call(path, body, headers = {}) {
  const post = body && { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, {
    ...post,
    headers: { "Content-Type": "application/json", ...headers },
  }).catch(() => {
    throw new Error("the server cannot be reached: try again");
  });
  const answer = await response.json().catch(() => ({ detail: "the server failed: try again" }));
  if (!response.ok) throw Object.assign(new Error(answer.detail), { status: response.status });
  return answer;
}

// Wraps a handler so that its failure is shown on the page, and its success clears that.
export const reporting = (handler) => async (event) => {
  try {
    await handler(event);
    byId("problem").hidden = true;
  } catch ({ message }) {
    byId("problem").textContent = `${message[0].toUpperCase()}${message.slice(1)}.`;
    byId("problem").hidden = false;
  }
};
