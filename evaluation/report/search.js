// Finds what was typed, lists its neighbours and moves the map to them.

const { words, labels, dim } = vocabulary;
const [MAPPED, AROUND, LISTED, MATCHES] = [200, 50, 10, 12];
const bytes = atob(vocabulary.vectors), numbers = new Int8Array(bytes.length);
for (let at = 0; at < bytes.length; at++) numbers[at] = bytes.charCodeAt(at);
const query = document.getElementById("query");

function dot(a, b) {
  let sum = 0;
  for (let k = 0; k < dim; k++) sum += numbers[a * dim + k] * numbers[b * dim + k];
  return sum;
}
const norms = words.map((_, at) => Math.sqrt(dot(at, at)) || 1);
const cosine = (a, b) => dot(a, b) / norms[a] / norms[b];
const nameOf = (at) => (labels[at] ? `${labels[at]} (${words[at]})` : words[at]);

// As the corpus was cleaned, and always without case.
function plain(text) {
  if (/[^ -~]/.test(text)) {
    for (const [old, now] of Object.entries(vocabulary.before)) text = text.replaceAll(old, now);
    text = text.normalize("NFKC");
    for (const [old, now] of Object.entries(vocabulary.after)) text = text.replaceAll(old, now);
  }
  const folded = text.replace(/[^ -HJ-~]/gu, (letter) => vocabulary.folds[letter] ?? letter);
  return folded.toLowerCase().trim().replace(/[\s_]+/g, " ");
}
const plainWords = words.map(plain), plainLabels = labels.map(plain);

// Whole names come first, then beginnings, then parts. Within each, the commonest is first.
function find(typed) {
  const text = plain(typed), bare = text.replace(/^[^\p{L}\p{N}]+|[^\p{L}\p{M}\p{N}]+$/gu, "");
  const tests = [
    (at) => words[at] === typed.trim() || nameOf(at) === typed.trim(),
    (at) => plainWords[at] === text || plainLabels[at] === text,
    (at) => plainWords[at] === bare,
    (at) => plainWords[at].startsWith(text) || plainLabels[at]?.startsWith(text),
    (at) => plainWords[at].includes(text) || plainLabels[at]?.includes(text),
  ];
  return text ? [...new Set(tests.flatMap((test) => [...words.keys()].filter(test)))] : [];
}

function link(at) {
  return Object.assign(document.createElement("a"), {
    textContent: nameOf(at),
    href: "#query",
    onclick: (event) => (event.preventDefault(), goTo(at)),
  });
}

function goTo(at) {
  query.value = nameOf(at);
  search();
}

let redrawMap;

function showOnMap(shown, matches) {
  const places = layOut(shown.map((a) => shown.map((b) => cosine(a, b))));
  const style = (at) => (at === matches[0] ? "centre" : matches.includes(at) ? "match" : "");
  const points = shown.map((at) => ({ name: nameOf(at), style: style(at), choose: () => goTo(at) }));
  (redrawMap = () => drawMap(points, places))();
}

function search() {
  const found = find(query.value), matches = found.slice(0, MATCHES);
  const list = document.getElementById("matches"), table = document.getElementById("neighbours");
  const more = found.length > MATCHES ? [`and ${(found.length - MATCHES).toLocaleString("en")} more`] : [];
  list.replaceChildren(...matches.flatMap((at) => [link(at), " "]), ...more);
  table.replaceChildren();
  if (!matches.length) {
    if (query.value.trim()) list.textContent = `None of these ${vocabulary.tokens} matches.`;
    return showOnMap([...words.keys()].slice(vocabulary.firstMapped).slice(0, MAPPED), []);
  }
  const [centre] = matches, cosines = words.map((_, at) => cosine(centre, at));
  const nearest = [...words.keys()].filter((at) => at !== centre).sort((a, b) => cosines[b] - cosines[a]);
  const heading = table.insertRow();
  for (const textContent of [`Nearest to ${nameOf(centre)}`, "cosine"])
    heading.append(Object.assign(document.createElement("th"), { textContent }));
  for (const at of nearest.slice(0, LISTED)) {
    const row = table.insertRow();
    row.insertCell().append(link(at));
    row.insertCell().textContent = cosines[at].toFixed(2);
  }
  showOnMap([...new Set([centre, ...nearest.slice(0, AROUND), ...matches])], matches);
}

query.oninput = search;
addEventListener("resize", () => redrawMap());
search();
