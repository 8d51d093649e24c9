import { bubbles, byId, call, reporting } from "./common.js";

const REFRESH_MS = 5000;
const PAGE = 25;

// The token leaves the address bar, where others might see it.
const token = new URLSearchParams(location.search).get("token");
if (token) sessionStorage.setItem("token", token);
history.replaceState(null, "", "operator");

const ask = (path, body) =>
  call(`operator/${path}`, body, token ? { Authorization: `Bearer ${token}` } : {});
const percent = (share) => `${Math.round(100 * share)}%`;
const counted = (count, noun) => `${count.toLocaleString()} ${noun}${count === 1 ? "" : "s"}`;
let curve = [];
let rated = false;

function figure(name, value, note) {
  byId(name).textContent = value.toLocaleString();
  byId(`${name}-note`).textContent = note;
}

async function showOverview() {
  const all = await ask("overview");
  const learning = all.policy_learns ? "still learning" : "fixed";
  byId("setting").textContent = `${all.noun} search · ${all.policy} policy, ${learning}`;
  rated = all.success !== null;
  if (rated) figure("success", percent(all.success), `over the last ${all.window}`);
  else figure("success", "–", "no ratings yet");
  figure("dialogues", all.dialogues, `${all.open} open, ${all.vanished} left midway`);
  figure("asked", all.asked, `in ${percent(all.asked / (all.dialogues || 1))} of dialogues`);
  figure("given", all.given, "by callers and by you");
  curve = all.curve;
  drawCharts();
}

function drawCharts() {
  chart(byId("success-chart"), rated ? ["success"] : [], [0, 0.25, 0.5, 0.75, 1], percent);
  const most = Math.max(4, ...curve.flatMap(({ asked, given }) => [asked, given]));
  const step = roundStep(most / 4);
  chart(byId("ratings-chart"), ["asked", "given"], ticks(step, most + step - 1), String);
}

// 1, 2 or 5 times a power of ten.
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

const ticks = (step, last) => Array.from({ length: last / step + 1 }, (_, i) => i * step);

function chart(svg, series, levels, format) {
  const { width, height } = svg.getBoundingClientRect();
  const last = curve.at(-1)?.dialogues ?? 1;
  const x = (dialogues) => 42 + ((width - 58) * dialogues) / last;
  const y = (value) => height - 24 - ((height - 34) * value) / levels.at(-1);
  const add = (tag, attributes, text = "") => {
    const node = svg.appendChild(document.createElementNS(svg.namespaceURI, tag));
    for (const name in attributes) node.setAttribute(name, attributes[name]);
    node.textContent = text;
  };
  svg.replaceChildren();
  for (const level of levels) {
    add("line", { x1: x(0), x2: x(last), y1: y(level), y2: y(level) });
    add("text", { x: x(0) - 8, y: y(level) + 4, "text-anchor": "end" }, format(level));
  }
  for (const tick of ticks(roundStep(last / 5), last)) {
    add("text", { x: x(tick), y: height - 4, "text-anchor": "middle" }, tick.toLocaleString());
  }
  for (const name of curve.length ? series : []) {
    const points = curve.map((point) => `${x(point.dialogues)},${y(point[name])}`).join(" ");
    add("polyline", { points, class: name });
    add("circle", { cx: x(last), cy: y(curve.at(-1)[name]), r: 3.5, class: name });
  }
}

function tag(node, tone, text) {
  node.dataset.tone = tone;
  node.textContent = text;
}

function fill(row, dialogue) {
  const part = (name) => row.querySelector(`.${name}`);
  const { probability, rating, exchanges } = dialogue;
  const when = new Date(1000 * dialogue.opened).toLocaleString([], {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const ending = dialogue.ending === "goodbye" ? [] : [dialogue.ending];
  part("number").textContent = `#${dialogue.number}`;
  part("opening").textContent = exchanges[0].text || "(silence)";
  part("facts").textContent = [counted(exchanges.length, "turn"), ...ending, when].join(" · ");
  const [tone, verdict] = probability >= 0.5 ? ["good", "Success"] : ["bad", "Failure"];
  const sureness = percent(Math.max(probability, 1 - probability));
  if (dialogue.unsure) tag(part("verdict"), "unsure", `Unsure · ${percent(probability)}`);
  else tag(part("verdict"), tone, `${verdict} · ${sureness}`);
  const rater = dialogue.rater === "operator" ? "You" : "Caller";
  const missing = dialogue.asked ? "No answer" : "Not asked";
  part("rating").textContent = rating === null ? missing : `${rater} said ${rating ? "yes" : "no"}`;
  part("rating").classList.toggle("muted", rating === null);
  part("transcript").replaceChildren(...bubbles(dialogue));
  part("choices").hidden = rating !== null;
}

function rowOf(dialogue) {
  const row = byId("row").content.firstElementChild.cloneNode(true);
  row.dataset.number = dialogue.number;
  fill(row, dialogue);
  const rate = (success) => async () => {
    await ask(`dialogues/${dialogue.id}/rating`, { success });
    fill(row, (await ask(`dialogues?before=${dialogue.number + 1}`)).dialogues[0]);
    row.querySelector("summary").focus();
    await showOverview();
  };
  row.querySelector(".yes").onclick = reporting(rate(true));
  row.querySelector(".no").onclick = reporting(rate(false));
  return row;
}

async function showDialogues(before) {
  const query = new URLSearchParams({ unrated: byId("unrated").checked, ...(before && { before }) });
  const { dialogues } = await ask(`dialogues?${query}`);
  byId("rows")[before ? "append" : "replaceChildren"](...dialogues.map(rowOf));
  byId("older").hidden = dialogues.length < PAGE;
  byId("empty").hidden = byId("rows").childElementCount > 0;
}

// The list holds still while somebody is reading it.
const inUse = () =>
  byId("rows").childElementCount > PAGE || byId("rows").querySelector("[open], :focus");
const refresh = reporting(() => Promise.all([showOverview(), inUse() || showDialogues()]));

byId("unrated").onchange = reporting(() => showDialogues());
byId("older").onclick = reporting(() => showDialogues(byId("rows").lastChild.dataset.number));
addEventListener("resize", drawCharts);
setInterval(() => document.hidden || refresh(), REFRESH_MS);
refresh();
