// The list of cases, drawn from the state in the address. Cases are drawn a page at a time, and filled when opened.

const PAGE = 50;
const OPEN_AT_FIRST = 3;
const FILTERS = ["search", "change", "metric", "slice", "label", "cause"];
const LABEL_FILTERS = { labelled: "labelled", broken: "broken", failed: "failed", fixed: "fixed", disagree: "judge differs", unlabelled: "not labelled" };

function linkTo(filters, text) {
  const link = element("a", "", text);
  link.href = addressOf("cases", new URLSearchParams(filters));
  return link;
}

function labelBadge({ summary, findings }) {
  const tone = TONES[findings[0]] ?? "plain";
  return element("span", `badge label ${tone}`, summary);
}

function drawLabels({ metric, outputs }) {
  const line = ([output, value, remark]) => element("p", "", badge(value), " ", output, " ", element("span", "muted", remark));
  return element("div", "labels", element("p", "muted", `Labels on ${metric}`), element("div", "", ...outputs.map(line)));
}

// Where the browser keeps the clipboard from the page, the address bar gets the link instead.
function drawCaseLink(item) {
  const [link, copy] = [linkTo({ case: item.key }, "Link to this case"), element("button", "", "Copy link")];
  copy.type = "button";
  copy.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(link.href);
      copy.textContent = "Copied";
    } catch {
      link.click();
      byId("matches").append(" Copy its link from the address bar.");
    }
  });
  copy.addEventListener("blur", () => (copy.textContent = "Copy link"));
  return element("p", "share", link, copy);
}

function drawCase(item, texts, metric, open) {
  const [change] = changesOf(item, metric);
  const about = [...item.slices, ...Object.entries(item.metrics).map(([name, found]) => `${name} ${found}`)];
  const labels = new Map(labelsOf(item, metric).map((own) => [own.summary, own]));
  const asked = item.fields.find(([label]) => label === "Input");
  const node = element("details", "case", element(
    "summary", "",
    badge(change), change === item.change && item.reliability && badge(item.reliability), item.new && change !== "new" && badge("new"),
    ...[...labels.values()].map(labelBadge),
    element("strong", "", item.id), element("span", "muted", about.join(" · ")),
    asked && element("span", "asked", texts[asked[1]].slice(0, 300)),
  ));
  const fill = () => node.children.length === 1 && node.append(
    element("div", "about", ...labelsOf(item).map(drawLabels), drawCaseLink(item)),
    drawBody(item, texts),
  );
  node.addEventListener("toggle", fill);
  node.dataset.key = item.key;
  node.open = open;
  if (open) fill();
  return node;
}

function drawHeading({ cause, cases }, causes, listed) {
  const title = cause === null ? "Not broken" : cause === NO_CAUSE ? "Other broken cases" : causes[cause - 1].text;
  const above = listed.filter((item) => item.causes?.includes(cause)).length;
  const facts = `${Texts.counted(cases.length, "case")}${above ? `, and ${above.toLocaleString("en")} more above` : ""}`;
  return element("h3", "group", title, " ", element("span", "muted", facts));
}

function showCases(data) {
  const { texts, cases, causes } = data;
  const [list, more, find] = [byId("case-list"), byId("more-cases"), caseFinder(data)];
  let state, groups, matches, named, drawn, typing;

  function offer(name, options) {
    for (const [value, text] of options) byId(name).add(new Option(text, value));
    byId(name).parentElement.hidden = options.length === 0;
  }

  // A value that this file does not know is shown too, so that the filters always say what the list holds.
  function setControl(name) {
    const [control, value] = [byId(name), state.get(name) ?? ""];
    if (control.options && ![...control.options].some((option) => option.value === value)) offer(name, [[value, value]]);
    if (control.value !== value) control.value = value;
  }

  const remember = (step) => writeAddress("cases", state, { step });
  const filtersOf = () => FILTERS.filter((name) => state.get(name));

  // Until the reader opens or closes a case, the first few are open.
  const openKeys = () => (state.has("open") ? state.getAll("open") : matches.slice(0, OPEN_AT_FIRST).map((item) => item.key));

  function show(next) {
    typing = false;
    if (String(next) !== state?.toString()) {
      state = next;
      FILTERS.forEach(setControl);
      ({ groups, named } = find(state));
      [matches, drawn] = [groups.flatMap((group) => group.cases), 0];
      list.replaceChildren();
      drawUpTo(Math.max(Number(state.get("shown")) || 0, PAGE));
    }
  }

  function drawUpTo(end) {
    const open = new Set(openKeys());
    let start = 0;
    for (const group of groups) {
      const some = group.cases.slice(Math.max(drawn - start, 0), Math.max(end - start, 0));
      if (some.length && drawn <= start && "cause" in group) list.append(drawHeading(group, causes, matches.slice(0, start)));
      for (const item of some) list.append(drawCase(item, texts, state.get("metric"), open.has(item.key)));
      start += group.cases.length;
    }
    drawn = Math.min(end, matches.length);
    more.hidden = drawn === matches.length;
    describe();
  }

  function describe() {
    const [shown, found, all] = [drawn, matches.length, cases.length].map((n) => n.toLocaleString("en"));
    const absent = state.has("case") && !matches.length;
    byId("matches").textContent = absent
      ? `This file holds no case “${state.get("case")}”.`
      : `${found} of ${all} cases${more.hidden ? "" : `; the first ${shown} are shown`}.`;
    const hidden = named.find((item) => !matches.includes(item));
    if (hidden) byId("matches").append(" The filters hide ", linkTo({ case: hidden.key }, `the case ${hidden.id}`), ".");
    const said = (name) => `${name}: ${byId(name).selectedOptions?.[0].text ?? state.get(name)}`;
    byId("filtered").textContent = filtersOf().map(said).join(" · ");
    byId("all-cases").hidden = !state.has("case") && !filtersOf().length;
  }

  // A run of keystrokes is one step of the history.
  function filter({ target }) {
    const step = !(typing && target.id === "search");
    show(new URLSearchParams(FILTERS.map((name) => [name, byId(name).value]).filter(([, value]) => value)));
    typing = target.id === "search";
    remember(step);
  }

  // A case that is drawn open sends this event too, and so does one that is opened for printing.
  function toggled({ target }) {
    const [key, open] = [target.dataset.key, openKeys()];
    if (key === undefined || target.open === open.includes(key) || document.documentElement.classList.contains("printing")) return;
    const now = target.open ? [...open, key] : open.filter((other) => other !== key);
    state.delete("open");
    for (const each of now.length ? now : [""]) state.append("open", each);
    remember(false);
  }

  function extend() {
    const first = drawn;
    drawUpTo(drawn + PAGE);
    state.set("shown", drawn);
    remember(false);
    list.querySelectorAll(".case > summary")[first].focus();
  }

  const plain = (values) => values.map((value) => [value, value]);
  giveKeys(cases);
  offer("change", plain(CHANGES));
  offer("metric", plain(data.metrics));
  offer("slice", plain([...new Set(cases.flatMap((item) => item.slices))].sort()));
  offer("label", cases.some((item) => item.labels) ? Object.entries(LABEL_FILTERS) : []);
  offer("cause", causes.length ? [...causes.map(({ text }, i) => [i + 1, text]), [NO_CAUSE, "none of these"]] : []);
  for (const name of FILTERS) byId(name).addEventListener("input", filter);
  list.addEventListener("toggle", toggled, { capture: true });
  more.addEventListener("click", extend);
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== byId("search") && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      byId("search").focus();
    }
  });
  followAddress(show, () => state);
}

if (byId("case-data")) showCases(JSON.parse(byId("case-data").textContent));
