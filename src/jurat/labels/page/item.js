"use strict";
// Draws what a rater reads: the case, and each output with what led up to it.

const LONG_RESULT = 300;

const plural = (n, noun) => `${n} ${noun}${n === 1 ? "" : "s"}`;

function block(title, texts, className = "") {
  const paragraphs = texts.map((text) => Object.assign(element("p", "text", text), { dir: "auto" }));
  return element("div", className, element("h2", "", title), ...paragraphs);
}

function caseBlocks({ input, conversation, context, references, columns }) {
  const turns = conversation.map(({ role, text }) => block(role, [text], role === "user" ? "turn user" : "turn"));
  return [
    ...(turns.length ? turns : [block("Input", [input], "input")]),
    ...(references.length ? [block(references.length > 1 ? "References" : "Reference", references)] : []),
    ...Object.entries(columns).map(([name, text]) => block(name, [text])),
    ...(context ? [block("Context", [context])] : []),
  ];
}

const line = (className, text) => Object.assign(element("p", className, text), { dir: "auto" });

function passageList(passages) {
  if (!passages.length) return [line("quiet", "Nothing was retrieved.")];
  return passages.map(({ heading, text }) => element("div", "passage", line("name", heading), text && line("said", text)));
}

// A long result is folded, so that the steps can be read at a glance.
function resultOf(text) {
  if (text.length <= LONG_RESULT) return element("div", "result", line("name", "result"), line("said", text));
  const summary = element("summary", "name", `result, ${text.length.toLocaleString("en")} characters`);
  return element("details", "result", summary, line("said", text));
}

function entryOf({ kind, heading, text, result, passages }) {
  const entry = element("div", `entry ${kind}`, line("name", heading), line("said", text));
  if (result !== null) entry.append(resultOf(result));
  if (passages) {
    const summary = element("summary", "name", `${plural(passages.length, "passage")} in this turn`);
    entry.append(element("details", "result", summary, ...passageList(passages)));
  }
  return entry;
}

// The passages come last, where they cannot push the reply out of view. In a pair, each output has its own.
function outputBlock(title, text, leadUp) {
  if (!leadUp) return block(title, [text]);
  const { passages, trajectory } = leadUp;
  const part = (name, children) => element("section", "part", element("h3", "", name), ...children);
  const made = element("div", "", element("h2", "", title));
  if (trajectory.length) made.append(part("Trajectory", trajectory.map(entryOf)));
  made.append(part(trajectory.some(({ kind }) => kind === "user") ? "Last reply" : "Reply", [line("text", text)]));
  if (passages) made.append(part("Retrieved passages", passageList(passages)));
  return made;
}

const caseOf = ({ input, conversation, context, references, columns }) =>
  JSON.stringify([input, conversation, context, references, columns]);
