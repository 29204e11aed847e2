// Lays some vectors out on the map, and labels as many as have room.

// t-SNE on a few points, each of which is drawn to its nearest others by their rank.
function layOut(cosines) {
  const count = cosines.length, pull = cosines.map(() => new Float64Array(count));
  const reach = Math.max(2, Math.min(5, count / 12));
  cosines.forEach((row, a) => {
    const nearest = [...row.keys()].filter((b) => b !== a).sort((b, c) => row[c] - row[b]);
    nearest.forEach((b, rank) => {
      const weight = Math.exp(-rank / reach) / (2 * reach * count);
      pull[a][b] += weight;
      pull[b][a] += weight;
    });
  });
  const places = cosines.map((_, at) => [Math.cos(at * 2.4) / 100, Math.sin(at * at) / 100]);
  const speeds = cosines.map(() => [0, 0]);
  let total = count * count;
  for (let step = 0; step < 300; step++) {
    const exaggeration = step < 60 ? 4 : 1, push = 1 / total;
    total = 0;
    places.forEach(([x, y], a) => {
      let [alongX, alongY] = [0, 0];
      for (let b = 0; b < count; b++) {
        const dx = places[b][0] - x, dy = places[b][1] - y, nearness = 1 / (1 + dx * dx + dy * dy);
        const force = (exaggeration * pull[a][b] - nearness * push) * nearness;
        alongX += force * dx, alongY += force * dy, total += a === b ? 0 : nearness;
      }
      speeds[a] = [0.7 * speeds[a][0] + (count / 2) * alongX, 0.7 * speeds[a][1] + (count / 2) * alongY];
    });
    places.forEach((place, at) => ((place[0] += speeds[at][0]), (place[1] += speeds[at][1])));
  }
  return places;
}

// Each point has a name, a style and what to do on a click. Earlier ones get their labels first.
function drawMap(points, places) {
  const svg = document.getElementById("map"), { width, height } = svg.getBoundingClientRect();
  const x = axis(places.map((place) => place[0]), false, 8, width - 8);
  const y = axis(places.map((place) => place[1]), false, 8, height - 8);
  const taken = [];
  svg.replaceChildren();
  const dots = draw(svg, "g", {}); // beneath all labels
  points.forEach((point, at) => {
    const cx = x.place(places[at][0]), cy = y.place(places[at][1]);
    const circle = draw(point.style ? svg : dots, "circle", { class: point.style, cx, cy, r: point.style ? 5 : 3 });
    const label = draw(svg, "text", { class: point.style }, point.name), length = label.getComputedTextLength();
    draw(circle, "title", {}, point.name);
    circle.onclick = label.onclick = point.choose;
    const centred = Math.max(2, Math.min(cx - length / 2, width - length - 4));
    const spots = [[cx + 7, cy + 4], [cx - 7 - length, cy + 4], [centred, cy - 8], [centred, cy + 17]];
    const spot = spots.find(
      ([left, line]) =>
        left > 0 && left + length < width && line > 12 && line < height - 4 &&
        taken.every(([start, end, other]) => left > end + 4 || left + length < start - 4 || Math.abs(line - other) > 13),
    );
    if (!spot) return label.remove();
    taken.push([spot[0], spot[0] + length, spot[1]]);
    label.setAttribute("x", spot[0]), label.setAttribute("y", spot[1]);
  });
}
