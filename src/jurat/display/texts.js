"use strict";
// How every page draws a text, a turn, a tool call and a passage. Users' text reaches a page only as text nodes.

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children.filter(Boolean));
  return node;
}

// A text is given as { text, layout, marks, mark, cut, className }, of which only `text` is needed. `layout` is
// what markdown.py made of it. `marks` holds the start and end of each stretch to put in the element `mark`.
// Both count in code points. `cut` says which part of a longer text this is.
const Texts = (() => {
  const LONG_RESULT = 300;
  const PREVIEW = 200;
  const NOT_PROSE = ["step", "result", "attachment"];
  // All that a layout can ask for. Its headings rank below those of the page.
  const TAGS = {
    ...Object.fromEntries("p ul ol li blockquote pre code strong em hr table thead tbody tr th td".split(" ").map((tag) => [tag, [tag]])),
    heading: ["h5"], subheading: ["h6"], language: ["span", "language"], marker: ["span", "marker"], bullet: ["span", "marker bullet"],
    "th-right": ["th", "right"], "td-right": ["td", "right"], "th-center": ["th", "center"], "td-center": ["td", "center"],
  };
  const redraws = new WeakMap();
  let raw = false;

  const counted = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;
  const aside = (words) => words && element("p", "aside", words);

  function stretch({ characters, marks = [], mark }, start, end) {
    const edges = [0, ...marks, characters.length].map((edge) => Math.min(Math.max(edge, start), end));
    const nodes = document.createDocumentFragment();
    for (let i = 0; i + 1 < edges.length; i++) {
      const piece = characters.slice(edges[i], edges[i + 1]).join("");
      if (piece) nodes.append(i % 2 ? element(mark, "", piece) : piece);
    }
    return nodes;
  }

  function laidOut(source, [tag, ...items]) {
    if (typeof tag === "number") return stretch(source, tag, items[0]);
    const [name, className] = Object.hasOwn(TAGS, tag) ? TAGS[tag] : ["span"];
    const children = items.map((item) => laidOut(source, item));
    if (tag === "li") return element("li", "", children[0], element("div", "", ...children.slice(1)));
    const node = element(name, className, ...children);
    return tag === "table" ? element("div", "wide-table", node) : node;
  }

  function text(given) {
    const block = element("div", `said ${given.className ?? ""}`);
    const redraw = () => {
      const source = { ...given, characters: Array.from(given.text) };
      const layout = !raw && given.layout;
      block.classList.toggle("markdown", Boolean(layout));
      block.replaceChildren(...(layout ? layout.map((item) => laidOut(source, item)) : [stretch(source, 0, source.characters.length)]));
      if (layout && given.marks?.length && !block.querySelector(given.mark)) block.append(aside("Only Markdown signs or spacing are marked here. The raw text shows them."));
    };
    block.dir = "auto";
    redraw();
    if (given.layout) {
      block.classList.add("has-markdown");
      redraws.set(block, redraw);
    }
    return block;
  }

  // Gives `container` the switch, if there is Markdown in it. The choice holds for the whole page.
  function withSwitch(container) {
    if (!container.querySelector(".has-markdown")) return container;
    const button = Object.assign(element("button", "raw-switch", "Raw text"), { type: "button" });
    button.setAttribute("aria-pressed", raw);
    button.addEventListener("click", () => {
      raw = !raw;
      for (const block of document.querySelectorAll(".has-markdown")) redraws.get(block)();
      for (const each of document.querySelectorAll(".raw-switch")) each.setAttribute("aria-pressed", raw);
    });
    container.prepend(button);
    return container;
  }

  function fold(className, title, ...children) {
    return element("details", className, element("summary", "", ...title), ...children);
  }

  // `items` are { heading, text, badge, className }. Unless they are `open`, each shows its first words.
  function passages({ items, later, open }) {
    const passage = ({ heading, text: own, badge, className = "" }) => {
      const title = [badge, element("strong", "", heading), !open && element("span", "preview", own.text.slice(0, PREVIEW))];
      return Object.assign(fold(`passage ${className}`, title, own.text && text(own), aside(own.cut)), { open: Boolean(open) });
    };
    return [...items.map(passage), aside(items.length || later ? later : "Nothing was retrieved.")].filter(Boolean);
  }

  // A long result is folded, so that the steps can be read at a glance, unless it has marks.
  function result(own) {
    const size = Array.from(own.text).length;
    if (size <= LONG_RESULT && !own.cut) return element("div", "result", element("p", "aside", "result"), text(own));
    const node = fold("result", [`result, ${own.cut || counted(size, "character")}`], text(own));
    return Object.assign(node, { open: own.marks?.length > 0 });
  }

  // The frame and the label of an entry are drawn here alone, so that no text can pass for one.
  function entry({ kind, heading, text: own, result: answer, passages: found }) {
    const said = text(NOT_PROSE.includes(kind) ? { ...own, layout: null } : own);
    const retrieved = found && fold("retrieved", [`${counted(found.items.length, "passage")} in this turn`], ...passages(found));
    if (found) retrieved.open = found.items.some((item) => item.badge);
    return element("div", `entry ${kind}`, element("p", "role", heading), said, aside(own.cut), answer && result(answer), retrieved);
  }

  // A chat opens at the user's last turn, and what came before it is one fold above.
  function chat(entries, later = "", asked = Math.max(entries.findLastIndex(({ kind }) => kind === "user"), 0)) {
    const earlier = entries.slice(0, asked);
    const number = (...kinds) => earlier.filter(({ kind }) => kinds.includes(kind)).length;
    const sizes = [
      number("system", "developer") && "the system prompt",
      ...[["turn", "user", "assistant"], ["tool call", "step"]].map(([noun, ...kinds]) => number(...kinds) && counted(number(...kinds), noun)),
    ];
    const title = ["Earlier", new Intl.ListFormat("en-GB").format(sizes.filter(Boolean))].filter(Boolean).join(": ");
    return element("div", "chat", asked && fold("earlier", [title], ...earlier.map(entry)), aside(later), ...entries.slice(asked).map(entry));
  }

  // An output's text and then its calls. One that only calls a tool is not shown as empty.
  function reply(own, calls = []) {
    const block = text(own);
    block.hidden = !own.text && calls.length > 0;
    return [block, ...calls.map(entry)];
  }

  // What follows draws the JSON of view.py, whose texts are strings with their layouts beside them.

  function reader({ layouts = [] }) {
    const known = new Map(layouts);
    const prose = (words, className) => ({ text: words, layout: known.get(words), className });
    const listed = (found) => found && { items: found.map((each) => ({ heading: each.heading, text: prose(each.text) })), open: true };
    const entries = (found, className) => found.map((each) => ({
      ...each,
      text: prose(each.text, className),
      result: each.result !== null && { text: each.result },
      passages: listed(each.passages),
    }));
    return { prose, listed, entries };
  }

  // `rank` is the tag of the headings, such as "h2".
  function shownCase(shown, rank) {
    const { input, turns, context, references, columns } = shown;
    const { prose, entries } = reader(shown);
    const block = (title, texts, className) => element("div", className, element(rank, "", title), ...texts.map((own) => text(prose(own, "text"))));
    return withSwitch(element(
      "div", "shown-case",
      turns ? element("div", "input", element(rank, "", "Conversation"), chat(entries(turns, "text"))) : block("Input", [input], "input"),
      references.length && block(references.length > 1 ? "References" : "Reference", references),
      ...Object.entries(columns).map(([name, value]) => block(name, [value])),
      context && block("Context", [context]),
    ));
  }

  // The passages come last, where they cannot push the reply out of view.
  function shownOutput(title, shown, rank) {
    const { calls = [], trajectory = [], passages: found } = shown;
    const { prose, listed, entries } = reader(shown);
    const part = (name, children, className = "") => element("section", `part ${className}`, element(`h${Number(rank[1]) + 1}`, "", name), ...children);
    const said = reply(prose(shown.text, "text"), entries(calls));
    const replyTitle = trajectory.some(({ kind }) => kind === "user") ? "Last reply" : "Reply";
    return withSwitch(element(
      "div", "shown-output", element(rank, "", title),
      trajectory.length && part("Trajectory", [chat(entries(trajectory), "", shown.opens_at ?? 0)]),
      ...(trajectory.length || found ? [part(replyTitle, said, "reply")] : said),
      found && part("Retrieved passages", passages(listed(found))),
    ));
  }

  for (const node of document.querySelectorAll("[data-view]")) {
    const { case: asked, outputs } = JSON.parse(node.dataset.view);
    const drawn = outputs.map((output, i) => shownOutput(i ? "Against" : "Output", output, "h4"));
    node.replaceChildren(shownCase(asked, "h4"), ...drawn);
  }

  return { counted, text, aside, withSwitch, passages, entry, chat, reply, shownCase, shownOutput };
})();
