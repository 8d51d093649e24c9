import { bubble, bubbles, byId, call, element, inTurn, pause, say, sentence } from "./common.js";
import { markChosen, ratingButtons, SCALES } from "./scales.js";

const NOT_FOUND = 404;
const CONFLICT = 409;
const TOO_MANY = 429;
const RETRY_MS = 2000;
const MOST_CHATS = 5;
const ENDINGS = {
  goodbye: "This chat has ended.",
  "turn limit": "This chat has ended, because it reached its limit of messages.",
  vanished: "This chat was closed, because it had been quiet for a while.",
};

// What outlasts the tab: the chats' ids, oldest first, and the messages that have no reply yet.
// A message keeps its key, so it counts once however often it is sent.
const kept = JSON.parse(localStorage.getItem("dialgym")) ?? { chats: [], outbox: [] };
const keep = () => localStorage.setItem("dialgym", JSON.stringify(kept));
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");
const current = () => `conversations/${kept.chats.at(-1)}`;
let state = null; // The current chat, as the server has it.

// Repeats a request until the server accepts or refuses it.
async function insist(...request) {
  for (;;) {
    try {
      const answer = await call(...request);
      say(byId("problem"), "");
      return answer;
    } catch (error) {
      if (error.status < 500 && error.status !== TOO_MANY) throw error;
      say(byId("problem"), `${sentence(error.message)} This page will keep trying.`);
      await pause(RETRY_MS);
    }
  }
}

// The transcript is always the server's, so the page has every reply that a later one builds on.
function show(next) {
  const { done, ending, ask_rating, rating } = next;
  const changed = !state || done !== state.done;
  state = next;
  byId("log").append(...bubbles(state).slice(byId("log").childElementCount));
  say(byId("ended"), done ? ENDINGS[ending] : "");
  byId("rating").hidden = !ask_rating && rating === null;
  if (changed) {
    byId("question").textContent = SCALES[state.scale].toCaller;
    byId("options").replaceChildren(...ratingButtons(SCALES[state.scale], (body) => rate("POST", body)));
  }
  markChosen(byId("rating"), rating);
  byId("thanks").textContent = rating === null ? "" : "Thank you for your answer.";
  showOutbox();
  // Focus rests on the question, so that a stray Enter neither rates nor starts afresh.
  if (changed) byId(!byId("composer").hidden ? "text" : ask_rating ? "rating" : "ended").focus();
}

function showOutbox() {
  byId("outbox").replaceChildren(...kept.outbox.map(({ text }) => bubble("caller", text)));
  const done = Boolean(state?.done);
  byId("composer").hidden = done && !byId("text").value;
  byId("again").parentElement.hidden = !byId("composer").hidden;
  byId("send").textContent = done ? "Send in a new chat" : "Send";
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
}

// Messages that were refused go back into the box.
function giveBack(count, reason) {
  const texts = kept.outbox.splice(0, count).map(({ text }) => text);
  keep();
  byId("text").value = [...texts, byId("text").value].join(" ").trim();
  say(byId("problem"), `Your message was not sent: ${reason}.`);
  showOutbox();
}

function addEarlier(chat) {
  const transcript = element("div", "transcript");
  transcript.append(...bubbles(chat));
  byId("earlier").append(transcript, element("p", "divider", "New chat"));
  byId("forget").hidden = false;
}

async function start() {
  const { id } = await insist("POST", "conversations", {}, { "Idempotency-Key": newKey() });
  if (state?.exchanges.length) addEarlier(state);
  else kept.chats.pop();
  kept.chats = [...kept.chats, id].slice(-MOST_CHATS);
  keep();
  const opened = await insist("GET", current());
  state = null;
  byId("log").replaceChildren();
  show(opened);
}

// The server drops a chat in which nothing was said, so one may be gone.
const fetchChat = (id) =>
  insist("GET", `conversations/${id}`).catch((error) => {
    if (error.status !== NOT_FOUND) throw error;
  });

async function resume() {
  const chats = await Promise.all(kept.chats.map(fetchChat));
  const last = chats.pop();
  chats.filter(Boolean).forEach(addEarlier);
  if (last) show(last);
  else await start();
}

async function sendOutbox() {
  while (kept.outbox.length) {
    const { text, key } = kept.outbox[0];
    try {
      await insist("POST", `${current()}/messages`, { text }, { "Idempotency-Key": key });
      const next = await insist("GET", current());
      kept.outbox.shift();
      keep();
      show(next);
    } catch ({ status, message }) {
      if (status === NOT_FOUND) await start();
      else if (status !== CONFLICT) giveBack(1, message);
      else {
        const ended = await insist("GET", current());
        giveBack(Infinity, "the chat had already ended");
        show(ended);
      }
    }
  }
}

function perform(task) {
  inTurn(task).catch(({ message }) => say(byId("problem"), sentence(message)));
}

function rate(method, body) {
  perform(async () => {
    await insist(method, `${current()}/rating`, body);
    show(await insist("GET", current()));
    if (byId("rating").hidden) byId("ended").focus();
  });
}

function post(text) {
  kept.outbox.push({ text, key: newKey() });
  keep();
  showOutbox();
  perform(sendOutbox);
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  const text = byId("text").value.trim();
  if (!text) return;
  byId("text").value = "";
  if (state?.done) perform(() => start().then(() => post(text)));
  else post(text);
};
byId("skip").onclick = () => rate("DELETE");
byId("restart").onclick = byId("again").onclick = () => perform(start);
byId("forget").onclick = () => {
  kept.chats = kept.chats.slice(-1);
  keep();
  byId("earlier").replaceChildren();
  byId("forget").hidden = true;
};
showOutbox();
perform(() => resume().then(sendOutbox));
