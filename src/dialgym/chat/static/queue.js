import { bubble, byId, counted, element, say, sentence } from "./common.js";
import { interval, ratingButtons, SCALES } from "./scales.js";
import { ask, begin, isSignedIn } from "./session.js";

const REFRESH_MS = 5000;

let state = null;
let busy = false;

function show(next) {
  const { source, rated, skipped, waiting, estimate, latest, dialogue } = next;
  const scale = SCALES[next.scale];
  if (next.scale !== state?.scale) {
    const buttons = ratingButtons(scale, answer);
    byId("options").replaceChildren(...(scale.keys ? buttons : buttons.map(withKey)));
    byId("question").textContent = `${scale.toRater} `;
    if (scale.keys) byId("question").append(element("kbd", "", scale.keys));
  }
  state = next;
  byId("source").textContent = source ?? "In random order";
  byId("back").hidden = source !== null;
  byId("count").textContent = `${rated.toLocaleString()} rated`;
  const others = [skipped && `${skipped.toLocaleString()} skipped`, `${waiting.toLocaleString()} waiting`];
  byId("others").textContent = others.filter(Boolean).join(" · ");
  byId("estimate").textContent = estimate
    ? `${scale.estimated}: ${scale.mean(estimate.mean)} (likely ${interval(scale, estimate)})`
    : "An estimate appears after a few ratings.";
  byId("undo").disabled = !latest;
  const last = latest && (latest.rating === null ? "skipped" : scale.word(latest.rating));
  byId("latest").textContent = latest ? `Last answer: ${last}` : "";
  byId("empty").hidden = Boolean(dialogue);
  for (const button of [...byId("options").children, byId("skip")]) button.disabled = !dialogue;
  const lines = dialogue?.lines ?? [];
  say(byId("name"), dialogue ? `${dialogue.name} · ${counted(lines.length, "message")}` : "");
  byId("log").replaceChildren(...lines.map(([speaker, text]) => bubble(speaker, text)));
  byId("scroller").scrollTop = 0;
  byId("scroller").focus();
}

function withKey(button) {
  button.append(element("kbd", "", button.dataset.key.toUpperCase()));
  return button;
}

// Presses are ignored meanwhile, or they would rate a dialogue that nobody has seen.
async function request(method, path, body) {
  if (busy) return;
  busy = true;
  try {
    show(await ask(method, path, body));
    say(byId("problem"), "");
  } catch ({ message }) {
    say(byId("problem"), method === "GET" ? sentence(message) : `Not saved: ${message}. Try again.`);
  }
  busy = false;
}

// So is the second half of a double click.
function answer(body, click) {
  const { position, among, checksum } = state.dialogue;
  if (click.detail < 2) request("POST", `queue/${position}`, { ...body, among, checksum });
}

const load = () => request("GET", "queue");

withKey(byId("skip")).onclick = (click) => answer({ skip: true }, click);
withKey(byId("undo")).onclick = (click) => {
  if (click.detail < 2) request("DELETE", `queue/${state.latest.position}`);
};
addEventListener("keydown", ({ key, repeat, ctrlKey, metaKey, altKey }) => {
  if (repeat || ctrlKey || metaKey || altKey || !isSignedIn()) return;
  const buttons = [...document.querySelectorAll("[data-key]")];
  buttons.find((button) => button.dataset.key === key?.toLowerCase())?.click();
});
setInterval(() => state?.dialogue || !isSignedIn() || load(), REFRESH_MS);
begin(load);
