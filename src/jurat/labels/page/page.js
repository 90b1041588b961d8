"use strict";
// Draws the step that the server hands out, and sends back one answer at a time.
// Users' text only ever goes in as text nodes.

const BREAK_AFTER = 25;
const LONG_CRITERION = 700;
const SCROLL = { ArrowUp: -60, ArrowDown: 60, PageUp: -400, PageDown: 400 };
const $ = (id) => document.getElementById(id);

let state = null;
let actions = new Map();
let busy = false;
let sinceBreak = 0;
let shownCase = "";

function button(key, words, act, className = "") {
  const made = element("button", className, element("kbd", "", key), words);
  made.addEventListener("click", act);
  actions.set(key.toLowerCase(), made);
  return made;
}

async function call(route, body, told = "") {
  if (busy) return;
  busy = true;
  try {
    const reply = await fetch(route, body && { method: "POST", body: JSON.stringify(body) });
    if (!reply.ok && reply.status !== 409) throw new Error(await reply.text());
    state = await reply.json();
    $("problem").hidden = true;
    $("status").textContent = reply.ok ? told : "That one was already answered in another tab.";
    if (reply.ok && route === "answer") sinceBreak += 1;
    render();
  } catch (error) {
    $("problem").textContent =
      error instanceof TypeError
        ? "That was not saved: Jurat has stopped. Earlier labels are safe. Run the same command to go on."
        : `That was not saved. ${error.message}`;
    $("problem").hidden = false;
  } finally {
    busy = false;
  }
}

function answer(value) {
  const told = value !== null ? `Saved: ${wordFor(value)}` : state.step.dispute ? "Left for later" : "Skipped";
  call("answer", { handle: state.step.handle, value, note: $("note").value }, told);
}

function undoButton() {
  const undo = () => {
    sinceBreak = Math.max(Math.min(sinceBreak, BREAK_AFTER) - 1, 0);
    call("undo", {}, "Undone");
  };
  return Object.assign(button("U", "Undo", undo), { disabled: !state.can_undo });
}

// The labels that have a key each. A scale with too many levels has none, and is typed.
function choices() {
  if (state.kind === "pass_fail") return [["P", "Pass", 1, "pass"], ["F", "Fail", 0, "fail"]];
  if (state.kind === "pairwise") return [["A", "A is better", 1], ["T", "Tie", 0], ["B", "B is better", -1]];
  const [low, high] = state.scale;
  const levels = high - low + 1;
  if (!state.scale.every(Number.isInteger) || low < 0 || high > 10 || levels < 3 || levels > 10) return [];
  return Array.from({ length: levels }, (_, i) => [String((low + i) % 10), String(low + i), low + i]);
}

function wordFor(value) {
  return choices().find((choice) => choice[2] === value)?.[1] ?? String(value);
}

function question() {
  if (state.kind === "pass_fail") return "Does the output meet this criterion?";
  if (state.kind === "pairwise") return "Which output is better by this criterion?";
  const [worst, best] = state.lower_is_better ? [...state.scale].reverse() : state.scale;
  return `${state.adds_up ? "Add up the dimensions" : "Grade the output"}: ${worst} is worst, ${best} best`;
}

function show(view) {
  actions = new Map();
  $("work").hidden = $("controls").hidden = view !== "work";
  $("pause").hidden = view !== "pause";
}

function pause(title, sentences, buttons) {
  show("pause");
  $("pause-title").textContent = title;
  $("pause-text").replaceChildren(...sentences.filter(Boolean).map((text) => element("p", "", text)));
  $("pause-actions").replaceChildren(...buttons());
  document.activeElement.blur();
}

function render() {
  if (!state) return pause("Your labels are saved", ["The result is in the terminal. You can close this tab."], () => []);
  Object.assign($("bar"), { max: state.total || 1, value: state.done });
  $("bar").hidden = !state.total;
  $("count").textContent = state.total ? `${state.done} of ${state.total}` : "Settling disagreements";
  $("rater").textContent = state.by_model ? `${state.rater} (a model)` : state.rater;
  if (!state.step) return renderEnd();
  // A break waits for the case's other output, which is best read straight after the first.
  if (sinceBreak >= BREAK_AFTER + (caseOf(state.step) === shownCase ? 1 : 0)) return renderBreak();
  renderStep(state.step);
}

function renderBreak() {
  const goOn = () => {
    sinceBreak = 0;
    render();
  };
  pause(
    "Time for a short break",
    [
      `That was ${sinceBreak} in a row. Standards drift when people tire, so look away for a minute.`,
      "Everything is saved. If you stop here, the same command takes up where you left off.",
    ],
    () => [button("Enter", "Go on", goOn, "main"), undoButton(), button("Q", "Stop for now", finish)],
  );
}

function renderEnd() {
  const { labelled, skipped, rechecked, consistent } = state.summary || {};
  pause(
    state.summary ? "That was the last one" : "Nothing more to settle",
    [
      labelled && `You gave ${plural(labelled, "label")}. Thank you.`,
      rechecked && `We showed you ${rechecked} of them twice, and you gave the same label to ${consistent}.`,
      skipped && `You skipped ${skipped}. A pass has to hold even if every skipped one went the worst way.`,
    ],
    () => [
      button("Enter", "Finish", finish, "main"),
      ...(skipped ? [button("R", "Review the skipped", () => call("revisit", {}))] : []),
      undoButton(),
    ],
  );
}

function finish() {
  call("finish", {});
}

function renderStep(step) {
  show("work");
  $("question").textContent = question();
  $("criterion").textContent = state.criterion;
  $("work").classList.toggle("rubric", state.criterion.length > LONG_CRITERION && state.kind !== "pairwise");
  renderDispute(step.dispute);

  // The same case stays where the rater scrolled it.
  const sameCase = caseOf(step) === shownCase;
  if (!sameCase) {
    shownCase = caseOf(step);
    $("case").replaceChildren(...caseBlocks(step));
    $("case").scrollTop = $("panes").scrollTop = 0;
  }
  const pair = step.outputs.length > 1;
  const titles = pair ? ["Output A", "Output B"] : [sameCase ? "Output, for the same input" : "Output"];
  $("panes").classList.toggle("pair", pair);
  $("outputs").replaceChildren(...step.outputs.map((text, i) => outputBlock(titles[i], text, step.lead_ups?.[i])));
  $("outputs").scrollTop = 0;
  // On a narrow screen the panes scroll as one, and the next trajectory would open at its end.
  if (step.lead_ups) $("panes").scrollTop = 0;

  const keyed = choices().map(([key, words, value, tone = ""]) =>
    button(key, key === words ? "" : words, () => answer(value), `main ${tone}`),
  );
  $("choices").replaceChildren(...keyed);
  $("choices").hidden = !keyed.length;
  $("grade-form").hidden = !!keyed.length;
  const [min, max] = state.scale;
  Object.assign($("grade"), { min, max, value: "", placeholder: `${min} to ${max}` });
  $("note").value = step.note;
  actions.set("n", $("note-box"));
  $("others").replaceChildren(button("S", step.dispute ? "Leave for later" : "Skip", () => answer(null)), undoButton());
  focusWork();
  markOverflow();
}

// Many systems hide scroll bars, and a text that ends at the pane's edge looks complete.
function markOverflow() {
  for (const pane of document.querySelectorAll("#work section, #panes")) {
    pane.classList.toggle("more", pane.scrollHeight - pane.scrollTop - pane.clientHeight > 20);
  }
}

function renderDispute(dispute) {
  $("dispute").hidden = !dispute;
  if (!dispute) return;
  const { early, agreed, shared, left, votes } = dispute;
  $("dispute-lead").replaceChildren(
    element("strong", "", early ? "The shared round is over. " : "Settle a disagreement. "),
    `The raters agreed on ${agreed} of ${shared}. Talk this one over and give the label that stands (${left} left).`,
  );
  $("votes").replaceChildren(
    ...votes.map(({ rater, value, note }) =>
      element("li", "", element("bdi", "", rater), ": ", element("strong", "", wordFor(value)), note && ` “${note}”`),
    ),
  );
}

function focusWork() {
  $($("grade-form").hidden ? "outputs" : "grade").focus({ preventScroll: true });
}

// With an input method or a non-Latin layout on, `key` is "Process" or a letter such as "ㅔ": go by the key's place.
function keyOf(event) {
  if (/^([a-z0-9]|Enter)$/i.test(event.key)) return event.key.toLowerCase();
  return event.code.match(/^(?:Key|Digit|Numpad)(\w)$/)?.[1].toLowerCase();
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target === $("note")) {
    // The Enter that picks an input method's candidate belongs to the note. Safari marks it only by code 229.
    const composing = event.isComposing || event.keyCode === 229;
    if (!composing && ["Enter", "Escape"].includes(event.key)) focusWork();
    return;
  }
  if (event.target === $("grade") && event.key in SCROLL) {
    event.preventDefault();
    return $("outputs").scrollBy(0, SCROLL[event.key]);
  }
  const key = keyOf(event);
  const action = actions.get(key);
  if (!action || (key === "enter" && event.target.matches("button, summary"))) return;
  event.preventDefault();
  // A held key must not label outputs that nobody has read.
  if (!event.repeat) action.click();
});

$("grade-form").addEventListener("submit", (event) => {
  event.preventDefault();
  answer($("grade").valueAsNumber);
});

addEventListener("scroll", markOverflow, true);
addEventListener("toggle", markOverflow, true);
addEventListener("resize", markOverflow);
call("state");
