// Draws each figure that has a chart, and shows the chosen variant.

function draw(parent, tag, attributes, text) {
  const node = document.createElementNS(document.getElementById("map").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  if (text !== undefined) node.textContent = text;
  return parent.appendChild(node);
}

// Maps values onto pixels, with round ticks.
function axis(values, log, from, to) {
  const scale = log ? Math.log10 : (value) => value;
  let low = Math.min(...values.map(scale)), high = Math.max(...values.map(scale));
  const margin = (high - low) / 20 || Math.abs(high) / 10 || 1;
  [low, high] = [low - margin, high + margin];
  let ticks = [];
  if (log) {
    for (let power = Math.floor(low); power <= high; power++)
      for (const digit of high - low > 2 ? [1] : [1, 2, 5]) ticks.push(digit * 10 ** power);
    ticks = ticks.filter((tick) => low <= scale(tick) && scale(tick) <= high);
  }
  if (ticks.length < 2) {
    const [first, last] = log ? [10 ** low, 10 ** high] : [low, high];
    const unit = 10 ** Math.floor(Math.log10((last - first) / 5));
    const step = unit * [1, 2, 5, 10].find((digit) => (last - first) / (digit * unit) <= 6);
    ticks = [];
    for (let count = Math.ceil(first / step); count * step <= last; count++) ticks.push(count * step);
  }
  return { ticks, place: (value) => from + ((scale(value) - low) / (high - low)) * (to - from) };
}

function drawChart(figure, chosen) {
  const chart = JSON.parse(figure.dataset.chart), width = figure.clientWidth, height = 250;
  for (const series of chart.series)
    series.points = series.points.filter(([x, y]) => (x > 0 || !chart.logX) && (y > 0 || !chart.logY));
  const points = chart.series.flatMap((series) => series.points);
  figure.querySelector("svg")?.remove();
  if (!width || !points.length) return;
  const svg = draw(figure, "svg", { height, role: "img", "aria-label": `${chart.y} by ${chart.x}` });
  const values = (side) => (chart.diagonal ? points.flat() : points.map((point) => point[side]));
  const [left, right, top, bottom] = [56, width - 14, 22, height - 38];
  const x = axis(values(0), chart.logX, left, right), y = axis(values(1), chart.logY, bottom, top);
  const spelt = (tick) => (tick + 0).toLocaleString("en", { maximumSignificantDigits: 4 });
  for (const tick of x.ticks) {
    draw(svg, "line", { class: "grid", x1: x.place(tick), x2: x.place(tick), y1: top, y2: bottom });
    draw(svg, "text", { x: x.place(tick), y: bottom + 15, "text-anchor": "middle" }, spelt(tick));
  }
  for (const tick of y.ticks) {
    draw(svg, "line", { class: "grid", x1: left, x2: right, y1: y.place(tick), y2: y.place(tick) });
    draw(svg, "text", { x: left - 5, y: y.place(tick) + 4, "text-anchor": "end" }, spelt(tick));
  }
  draw(svg, "text", { x: (left + right) / 2, y: height - 5, "text-anchor": "middle" }, chart.x);
  draw(svg, "text", { x: left, y: 13 }, chart.y);
  if (chart.diagonal) draw(svg, "line", { class: "diagonal", x1: left, x2: right, y1: bottom, y2: top });
  for (const series of chart.series.sort((a, b) => (a.name === chosen) - (b.name === chosen))) {
    const group = draw(svg, "g", { class: series.name === chosen ? "chosen" : series.style });
    const places = series.points.map(([a, b]) => [x.place(a), y.place(b)]);
    draw(group, "title", {}, series.name || series.style);
    draw(group, "polyline", { points: places.join(" ") });
    if (series.style !== "variant" || places.length === 1)
      for (const [cx, cy] of places) draw(group, "circle", { cx, cy, r: places.length > 1 ? 3 : 5 });
    if (series.name) group.onclick = () => choose(series.name);
  }
}

const chooser = document.getElementById("chosen");

function choose(name = chooser.value) {
  chooser.value = document.getElementById("chosen-name").textContent = name;
  for (const section of document.querySelectorAll("[data-variant]"))
    section.hidden = section.dataset.variant !== name;
  for (const figure of document.querySelectorAll("[data-chart]")) drawChart(figure, name);
}

chooser.onchange = () => choose();
for (const link of document.querySelectorAll("[data-choose]")) link.onclick = () => choose(link.dataset.choose);
document.getElementById("unfold")?.addEventListener("click", (event) => {
  document.getElementById("leaderboard").classList.remove("folded");
  event.target.remove();
});
addEventListener("resize", () => choose());
choose();
