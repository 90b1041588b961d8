// Draws one case: its input, its outputs with their scores, and what led up to them.

const TONES = { pass: "good", win: "good", fixed: "good", fail: "bad", loss: "bad", broken: "bad", failed: "bad", missing: "void", removed: "doubt", flaky: "doubt" };
const badge = (word) => element("span", `badge ${TONES[word] ?? "plain"}`, word);

function folded(title, ...children) {
  return element("details", "folded", element("summary", "", title), ...children);
}

const note = (text) => text && element("p", "muted", text);

// Turns a case's embedded JSON, which gives each text by its number, into what texts.js draws.
function caseReader({ layouts = {} }, texts) {
  const verbatim = ([number, marks, cut], mark) => ({ text: texts[number], marks, mark, cut });
  const prose = (part, mark) => ({ ...verbatim(part, mark), layout: part[0] in layouts && JSON.parse(texts[layouts[part[0]]]), className: "text" });
  const passages = ({ items, later }) => ({
    later,
    items: items.map(([heading, text, change, cut]) => ({ heading: texts[heading], text: prose([text, [], cut]), badge: change && badge(change), className: change })),
  });
  const entry = (own, mark) => ({
    ...own,
    text: prose(own.text, mark),
    result: own.result && verbatim(own.result, mark),
    passages: own.passages && passages(own.passages),
  });
  return { texts, prose, passages, entry };
}

// The baseline's own words are marked as deleted, and the candidate's as inserted.
const markOf = (side) => (side ? "ins" : "del");

function drawSide(side, read, mark) {
  const score = ([name, value, reason]) =>
    element("p", "score", badge(value), " ", element("strong", "", name), read.texts[reason] && element("span", "why", read.texts[reason]));
  const calls = side.calls?.entries.map((call) => read.entry(call, mark));
  return element(
    "div", "",
    element("h3", "", side.name, element("span", "muted", side.facts)),
    side.turns && Texts.entry({ ...read.entry(side.turns.entries[0]), kind: "answered", heading: "user, in the turn being answered" }),
    ...(side.text === null ? [] : Texts.reply(read.prose([side.text, side.marks], mark), calls)),
    note(side.calls?.later),
    ...side.scores.map(score),
    side.others.length > 0 && folded(`${side.others.length} more ${side.others.length > 1 ? "scores" : "score"}`, ...side.others.map(score)),
  );
}

// Each side carries its system's name, which a narrow screen shows in place of the columns' headings.
function drawColumns(names, className, contents) {
  const sides = contents.map((children) => element("div", "", ...children));
  sides.forEach((side, i) => names.length > 1 && (side.dataset.name = names[i]));
  return element("div", `sides ${className}`, ...sides);
}

function drawLeadUps({ names, trajectory, passages }, read) {
  const paired = names.length > 1;
  const title = (text) => element("h3", "", text, !paired && element("span", "muted", names[0]));
  const heads = () => paired && element("div", "sides heads", ...names.map((name) => element("div", "muted", name)));
  const row = ({ sides, differs }) =>
    drawColumns(names, differs ? "row differs" : "row", sides.map((own, i) => own.map((entry) => Texts.entry(read.entry(entry, markOf(i))))));
  const parts = [];
  if (trajectory) {
    const { about, shared, rows, earlier, later } = trajectory;
    const start = shared.length ? folded(about, note(earlier), heads(), ...shared.map(row), !rows.length && note(later)) : note(`${about} ${earlier}`.trim());
    parts.push(element("div", "trajectory", title("Trajectory"), start, ...(rows.length ? [heads(), ...rows.map(row), note(later)] : [])));
  }
  if (passages) {
    const lists = passages.lists.map((own) => (own ? Texts.passages(read.passages(own)) : [note("It did not report any.")]));
    parts.push(element("div", "passages", title("Passages"), paired && element("p", "", passages.about), heads(), drawColumns(names, "row", lists)));
  }
  return parts;
}

function drawBody(item, texts) {
  const read = caseReader(item, texts);
  const chat = item.turns && element(
    "div", "", element("h3", "", "Conversation"), Texts.chat(item.turns.entries.map((entry) => read.entry(entry)), item.turns.later));
  const fields = item.fields.filter(([label]) => !(chat && label === "Input")).map(([label, text, cut]) => {
    const [title, block] = [cut ? `${label} (${cut})` : label, Texts.text(read.prose([text]))];
    return label === "Context" ? folded(title, block) : element("div", "", element("h3", "", title), block);
  });
  const repeats = item.repeats.map((sides, repeat) => element(
    "div", "",
    element("div", "sides", ...sides.map((side, i) => drawSide(side, read, markOf(i)))),
    ...(item.lead_ups?.[repeat] ?? []).flatMap((leadUps) => drawLeadUps(leadUps, read)),
  ));
  const tries = (item.tries ?? []).map((line) => element("p", "tries", line));
  // Where two outputs were picked to show the change, they come first, and every repeat follows in a fold.
  const shown = item.picked ? [repeats[0], folded("Every repeat", ...repeats.slice(1))] : repeats;
  const asTyped = item.as_typed && note("To stay quick to write, the report draws no Markdown in this case.");
  return Texts.withSwitch(element("div", "body", ...tries, chat, ...fields, ...shown, asTyped));
}

const passageTexts = (list) => list?.items.flatMap((item) => item.slice(0, 2)) ?? [];
const entryTexts = (entry) => [entry.text[0], entry.result?.[0], ...passageTexts(entry.passages)];

function leadUpTexts({ trajectory, passages }) {
  const entries = trajectory ? [...trajectory.shared, ...trajectory.rows].flatMap((row) => row.sides.flat()) : [];
  return [...entries.flatMap(entryTexts), ...(passages?.lists ?? []).flatMap(passageTexts)];
}

// The numbers of the texts that a search looks in.
function textsOf(item) {
  const sides = item.repeats.flat();
  const reasons = sides.flatMap((side) => [...side.scores, ...side.others]).map((score) => score[2]);
  const entries = [item.turns, ...sides.flatMap((side) => [side.turns, side.calls])].flatMap((list) => list?.entries ?? []);
  return [
    ...item.fields.map((field) => field[1]), ...sides.map((side) => side.text), ...reasons,
    ...entries.flatMap(entryTexts), ...(item.lead_ups ?? []).flat().flatMap(leadUpTexts),
  ];
}

// A text as it was typed and as it is drawn, so that 期限是十四天 is found in 期限是**十四天**.
const searchedAs = (text) => (text.includes("*") || text.includes("`") ? `${text}\n${text.replace(/[*`]/g, "")}` : text);
