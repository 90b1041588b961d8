// Draws one case: its input, its outputs with their scores, and what led up to them.

const TONES = { pass: "good", win: "good", fixed: "good", fail: "bad", loss: "bad", broken: "bad", failed: "bad", missing: "void", removed: "doubt", flaky: "doubt" };
const badge = (word) => element("span", `badge ${TONES[word] ?? "plain"}`, word);

function folded(title, ...children) {
  return element("details", "folded", element("summary", "", title), ...children);
}

// `marks` holds the start and end of each change, counted in code points.
function textBlock(text, marks = [], tag = "") {
  const block = element("div", "text", !text && element("em", "muted", "empty"));
  block.dir = "auto";
  const characters = Array.from(text);
  const edges = [0, ...marks, characters.length];
  for (let i = 0; i + 1 < edges.length; i++) {
    const piece = characters.slice(edges[i], edges[i + 1]).join("");
    block.append(i % 2 ? element(tag, "", piece) : piece);
  }
  return block;
}

function drawSide(side, texts, tag) {
  const score = ([name, value, reason]) =>
    element("p", "score", badge(value), " ", element("strong", "", name), texts[reason] && element("span", "why", texts[reason]));
  return element(
    "div", "",
    element("h3", "", side.name, element("span", "muted", side.facts)),
    side.text !== null && textBlock(texts[side.text], side.marks, tag),
    ...side.scores.map(score),
    side.others.length > 0 && folded(`${side.others.length} more ${side.others.length > 1 ? "scores" : "score"}`, ...side.others.map(score)),
  );
}

const note = (text) => text && element("p", "muted", text);

function drawPassages({ items, later }, texts) {
  const passage = ([heading, text, change, cut]) => element(
    "details", `passage ${change}`,
    element("summary", "", change && badge(change), element("strong", "", texts[heading]), element("span", "muted", texts[text].slice(0, 200))),
    textBlock(texts[text]), note(cut),
  );
  return [...items.map(passage), note(items.length || later ? later : "Nothing was retrieved.")];
}

function drawEntry({ kind, heading, text, result, passages }, texts, tag) {
  const part = ([number, marks, cut]) => [textBlock(texts[number], marks, tag), note(cut)];
  const answer = result && element("details", "result", element("summary", "", "result", element("span", "muted", texts[result[0]].slice(0, 200))), ...part(result));
  if (result) answer.open = result[1].length > 0;
  return element("div", `entry ${kind}`, element("h4", "", heading), ...part(text), answer, ...(passages ? drawPassages(passages, texts) : []));
}

// Each side carries its system's name, which a narrow screen shows in place of the columns' headings.
function drawColumns(names, className, contents) {
  const sides = contents.map((children) => element("div", "", ...children));
  sides.forEach((side, i) => names.length > 1 && (side.dataset.name = names[i]));
  return element("div", `sides ${className}`, ...sides);
}

function drawLeadUps({ names, trajectory, passages }, texts) {
  const paired = names.length > 1;
  const title = (text) => element("h3", "", text, !paired && element("span", "muted", names[0]));
  const heads = () => paired && element("div", "sides heads", ...names.map((name) => element("div", "muted", name)));
  const row = ({ sides, differs }) =>
    drawColumns(names, differs ? "row differs" : "row", sides.map((own, i) => own.map((entry) => drawEntry(entry, texts, i ? "ins" : "del"))));
  const parts = [];
  if (trajectory) {
    const { about, shared, rows, earlier, later } = trajectory;
    const start = shared.length ? folded(about, note(earlier), heads(), ...shared.map(row), !rows.length && note(later)) : note(`${about} ${earlier}`.trim());
    parts.push(element("div", "trajectory", title("Trajectory"), start, ...(rows.length ? [heads(), ...rows.map(row), note(later)] : [])));
  }
  if (passages) {
    const lists = passages.lists.map((own) => (own ? drawPassages(own, texts) : [note("It did not report any.")]));
    parts.push(element("div", "passages", title("Passages"), paired && element("p", "", passages.about), heads(), drawColumns(names, "row", lists)));
  }
  return parts;
}

function drawBody(item, texts) {
  const fields = item.fields.map(([label, text, note]) => {
    const [title, block] = [note ? `${label} (${note})` : label, textBlock(texts[text])];
    return label === "Context" ? folded(title, block) : element("div", "", element("h3", "", title), block);
  });
  const repeats = item.repeats.map((sides, repeat) => element(
    "div", "",
    element("div", "sides", ...sides.map((side, i) => drawSide(side, texts, i ? "ins" : "del"))),
    ...(item.lead_ups?.[repeat] ?? []).flatMap((leadUps) => drawLeadUps(leadUps, texts)),
  ));
  const tries = (item.tries ?? []).map((line) => element("p", "tries", line));
  // Where two outputs were picked to show the change, they come first, and every repeat follows in a fold.
  const shown = item.picked ? [repeats[0], folded("Every repeat", ...repeats.slice(1))] : repeats;
  return element("div", "body", ...tries, ...fields, ...shown);
}

function leadUpTexts({ trajectory, passages }) {
  const entries = trajectory ? [...trajectory.shared, ...trajectory.rows].flatMap((row) => row.sides.flat()) : [];
  const lists = [...(passages?.lists ?? []), ...entries.map((entry) => entry.passages)].filter(Boolean);
  return [...entries.flatMap((entry) => [entry.text[0], entry.result?.[0]]), ...lists.flatMap((own) => own.items.flatMap((item) => item.slice(0, 2)))];
}

function textsOf(item) {
  const sides = item.repeats.flat();
  const reasons = sides.flatMap((side) => [...side.scores, ...side.others]).map((score) => score[2]);
  return [...item.fields.map((field) => field[1]), ...sides.map((side) => side.text), ...reasons, ...(item.lead_ups ?? []).flat().flatMap(leadUpTexts)];
}
