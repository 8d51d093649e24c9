import { bubble, bubbles, byId, call, reporting } from "./common.js";

const NOT_FOUND = 404;
const CONFLICT = 409;

let conversation = sessionStorage.getItem("conversation");
let unanswered = null; // The message whose reply was lost: sent again, it keeps its key.
let queue = Promise.resolve(); // Requests go one at a time, in the order they were made.

const inTurn = (handler) => (queue = queue.then(reporting(handler)));
const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

function show({ done, ask_rating }, parting = "This conversation has ended.") {
  byId("composer").hidden = done;
  byId("rating").hidden = !ask_rating;
  byId("ended").hidden = !done || ask_rating;
  byId("parting").textContent = parting;
  // Focus rests on the question, so that a stray Enter gives no rating.
  byId(ask_rating ? "rating" : done ? "again" : "text").focus();
  scrollDown();
}

function scrollDown() {
  byId("scroller").scrollTop = byId("scroller").scrollHeight;
}

async function start() {
  const { id, reply } = await call("conversations", {});
  conversation = id;
  sessionStorage.setItem("conversation", id);
  byId("log").replaceChildren(bubble("system", reply));
  show({ done: false, ask_rating: false });
}

async function resume() {
  try {
    const state = await call(`conversations/${conversation}`);
    byId("log").replaceChildren(...bubbles(state));
    show(state);
  } catch (error) {
    if (error.status !== NOT_FOUND) throw error;
    await start();
  }
}

async function send(text) {
  if (!conversation) await start();
  if (unanswered?.text !== text) unanswered = { text, key: newKey() };
  const sent = byId("log").appendChild(bubble("caller", text));
  scrollDown();
  try {
    const path = `conversations/${conversation}/messages`;
    const answer = await call(path, { text }, { "Idempotency-Key": unanswered.key });
    unanswered = null;
    byId("log").append(bubble("system", answer.reply));
    show(answer);
  } catch (error) {
    sent.remove();
    if (error.status === NOT_FOUND) {
      // The page lay unused for so long that the server dropped its conversation.
      await start();
      return send(text);
    }
    if (error.status === CONFLICT) return resume();
    byId("text").value ||= text;
    throw error;
  }
}

async function rate(success) {
  await call(`conversations/${conversation}/rating`, { success }).catch((error) => {
    if (error.status !== CONFLICT) throw error;
  });
  show({ done: true, ask_rating: false }, "Thank you for your answer.");
}

byId("composer").onsubmit = (event) => {
  event.preventDefault();
  const text = byId("text").value.trim();
  byId("text").value = "";
  if (text) inTurn(() => send(text));
};
byId("yes").onclick = () => inTurn(() => rate(true));
byId("no").onclick = () => inTurn(() => rate(false));
byId("skip").onclick = () => show({ done: true, ask_rating: false });
byId("restart").onclick = byId("again").onclick = () => inTurn(start);
inTurn(conversation ? resume : start);
