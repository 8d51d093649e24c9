import { chart, roundStep, ticks } from "./chart.js";
import { bubbles, byId, counted, element, inTurn, percent, say, sentence } from "./common.js";
import { interval, markChosen, ratingButtons, SCALES } from "./scales.js";
import { ask, begin, isSignedIn } from "./session.js";

const REFRESH_MS = 5000;
const PAGE = 25;
const ENDINGS = { vanished: "left midway", "turn limit": "turn limit" };
const RATERS = { caller: "Caller", operator: "You" };

let overview = null;
let listed = []; // Dialogues, newest first, with none missing between them.
let wanted = PAGE; // How many of them to show.
let refreshing = false;
const rows = new Map(); // By dialogue's number.

function figure(name, value, note, title) {
  byId(name).textContent = value.toLocaleString();
  byId(`${name}-note`).textContent = note;
  if (title) byId(name).previousElementSibling.textContent = title;
}

async function showOverview() {
  overview = await ask("GET", "overview");
  const { noun, policy, dialogues, given, total, estimate, waiting } = overview;
  const scale = SCALES[overview.scale];
  const learning = overview.policy_learns ? "still learning" : "fixed";
  byId("setting").textContent = `${noun} search · ${policy} policy, ${learning}`;
  figure("estimate", estimate ? scale.mean(estimate.mean) : "–", basis(scale), scale.estimated);
  const tally = given ? `${scale.tally(total, given)}, whether drawn at random or not` : "no ratings yet";
  figure("given", given ? scale.mean(total / given) : "–", tally, scale.given);
  figure("dialogues", dialogues, `${overview.vanished} were left midway, and ${overview.open} more are under way`);
  figure("waiting", waiting, `waiting; you have rated ${overview.rated.toLocaleString()}`);
  drawCharts();
}

function basis(scale) {
  const { estimate, dialogues } = overview;
  if (!estimate) return "No estimate yet. It needs a random sample: rate a few in the queue.";
  const of = `${estimate.dialogues < dialogues ? "the first " : ""}${counted(estimate.dialogues, "dialogue")}`;
  return `95% interval: ${interval(scale, estimate)}, from ${estimate.ratings} drawn at random among ${of}`;
}

function drawCharts() {
  if (!overview) return;
  const { curve, given } = overview;
  chart(byId("success-chart"), curve, given ? ["success"] : [], [0, 0.25, 0.5, 0.75, 1], percent);
  const most = Math.max(4, ...curve.flatMap((point) => [point.asked, point.given]));
  const step = roundStep(most / 4);
  chart(byId("ratings-chart"), curve, ["asked", "given"], ticks(step, most + step - 1), String);
}

function newRow(dialogue) {
  const row = byId("row").content.firstElementChild.cloneNode(true);
  const part = (name) => row.querySelector(`.${name}`);
  const { number, exchanges, ending } = dialogue;
  const when = new Date(1000 * dialogue.opened).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const facts = [counted(exchanges.length, "turn"), ENDINGS[ending], when];
  part("number").textContent = `#${number}`;
  part("opening").textContent = exchanges[0].text || "(silence)";
  part("facts").textContent = facts.filter(Boolean).join(" · ");
  part("transcript").append(...bubbles(dialogue));
  const scale = SCALES[overview.scale];
  part("question").textContent = scale.toRater;
  part("undo").before(...ratingButtons(scale, (body) => inTurn(() => vote(row, dialogue, "POST", body))));
  part("undo").onclick = () => inTurn(() => vote(row, dialogue, "DELETE"));
  return row;
}

// The parts of a row that change.
function fill(row, { probability, votes, asked }) {
  const guess = row.querySelector(".guess");
  guess.textContent = `Model: ${percent(Math.min(Math.max(probability, 0.01), 0.99))} chance of success`;
  guess.dataset.tone = probability >= 0.7 ? "good" : probability > 0.3 ? "unsure" : "bad";
  const { word } = SCALES[overview.scale];
  const said = Object.entries(votes).map(([rater, rating]) =>
    element("span", "", `${RATERS[rater] ?? rater}: ${word(rating)}`),
  );
  const none = element("span", "muted", asked ? "No answer" : "Not asked");
  row.querySelector(".votes").replaceChildren(...(said.length ? said : [none]));
  markChosen(row, votes.operator);
  row.querySelector(".undo").disabled = !("operator" in votes);
}

// A failure is shown beside the buttons, until the next try.
async function vote(row, { id, number }, method, body) {
  const problem = row.querySelector(".problem");
  try {
    await ask(method, `dialogues/${id}/rating`, body);
  } catch ({ message }) {
    say(problem, `Not saved: ${message}. Try again.`);
    return problem.scrollIntoView({ block: "nearest" });
  }
  say(problem, "");
  await reporting(async () => {
    const [dialogue] = (await ask("GET", `dialogues?before=${number + 1}`)).dialogues;
    listed = listed.map((one) => (one.number === number ? dialogue : one));
    fill(row, dialogue);
    await showAll();
  });
}

// Rows are changed in place, and an open one stays where it is on the screen.
function showRows() {
  const anchor = byId("rows").querySelector("[open]:focus-within") ?? byId("rows").querySelector("[open]");
  const top = anchor?.getBoundingClientRect().top;
  const numbers = new Set(listed.map(({ number }) => number));
  for (const [number, row] of rows) {
    if (numbers.has(number) || row.open) continue;
    rows.delete(number);
    row.remove();
  }
  for (const dialogue of listed) {
    if (!rows.has(dialogue.number)) {
      const older = Math.max(...[...rows.keys()].filter((number) => number < dialogue.number));
      rows.set(dialogue.number, byId("rows").insertBefore(newRow(dialogue), rows.get(older) ?? null));
    }
    fill(rows.get(dialogue.number), dialogue);
  }
  byId("older").hidden = listed.length < wanted || listed.at(-1).number === 1;
  byId("empty").hidden = rows.size > 0;
  if (top < innerHeight) scrollBy(0, anchor.getBoundingClientRect().top - top);
}

async function page(before) {
  const query = new URLSearchParams({ unrated: byId("unrated").checked, ...(before && { before }) });
  return (await ask("GET", `dialogues?${query}`)).dialogues;
}

async function showAll() {
  await showOverview();
  const newest = await page();
  const last = newest.length === PAGE ? newest.at(-1).number : 0;
  const joins = listed[0]?.number >= last - 1;
  listed = [...newest, ...listed.filter(({ number }) => joins && number < last)].slice(0, wanted);
  if (!joins) wanted = PAGE;
  showRows();
}

async function showOlder() {
  listed.push(...(await page(listed.at(-1).number)));
  wanted += PAGE;
  showRows();
}

async function reporting(task) {
  try {
    await task();
    say(byId("problem"), "");
  } catch ({ message }) {
    say(byId("problem"), `${sentence(message)} This page may be out of date.`);
  }
}

async function refresh() {
  refreshing = true;
  await inTurn(() => reporting(showAll));
  refreshing = false;
}

byId("unrated").onchange = () =>
  inTurn(() => {
    listed = [];
    for (const row of rows.values()) row.open = false;
    return reporting(showAll);
  });
byId("older").onclick = async () => {
  byId("older").disabled = true;
  await inTurn(() => reporting(showOlder));
  byId("older").disabled = false;
};
addEventListener("resize", drawCharts);
setInterval(() => document.hidden || refreshing || !isSignedIn() || refresh(), REFRESH_MS);
begin(refresh);
