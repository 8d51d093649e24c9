// Line charts over the number of dialogues.

// 1, 2 or 5 times a power of ten.
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

export const ticks = (step, last) => Array.from({ length: last / step + 1 }, (_, i) => i * step);

export function chart(svg, curve, series, levels, format) {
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
