// The list of cases and its filters. Cases are drawn a page at a time, and filled when opened.

const PAGE = 50;
const OPEN_AT_FIRST = 3;
const CHANGES = ["broken", "missing", "failed", "removed", "new", "fixed", "same", "skipped"];

function drawCase(item, texts, open) {
  const about = [...item.slices, ...Object.entries(item.metrics).map(([metric, change]) => `${metric} ${change}`)];
  const asked = item.fields.find(([label]) => label === "Input");
  const node = element("details", "case", element(
    "summary", "",
    badge(item.change), item.reliability && badge(item.reliability), item.new && item.change !== "new" && badge("new"),
    element("strong", "", item.id), element("span", "muted", about.join(" · ")),
    asked && element("span", "asked", texts[asked[1]].slice(0, 300)),
  ));
  const fill = () => node.children.length === 1 && node.append(drawBody(item, texts));
  node.addEventListener("toggle", fill);
  node.open = open;
  if (open) fill();
  return node;
}

function showCases({ texts, cases }) {
  const [search, change, metric, slice, list, more] = ["search", "change", "metric", "slice", "case-list", "more-cases"].map(byId);
  const fold = (text) => text.normalize("NFKC").toLowerCase();
  let searchable, matches;

  function offer(select, values) {
    for (const value of values) select.add(new Option(value, value));
    select.parentElement.hidden = values.length === 0;
  }

  function wordTest(word) {
    searchable ??= { texts: texts.map(fold), names: cases.map((item) => fold([item.id, ...item.slices].join(" "))), of: cases.map(textsOf) };
    const found = searchable.texts.map((text) => text.includes(word));
    return (i) => searchable.names[i].includes(word) || searchable.of[i].some((text) => found[text]);
  }

  function changesOf(item) {
    if (change.value === "new") return item.new ? ["new"] : [];
    if (change.value === "removed") return [item.change];
    if (!metric.value) return [item.change, ...Object.values(item.metrics)];
    if (Object.hasOwn(item.metrics, metric.value)) return [item.metrics[metric.value]];
    return change.value ? ["same"] : [];
  }

  function filter() {
    const words = fold(search.value).split(/\s+/).filter(Boolean).map(wordTest);
    matches = cases.filter((item, i) =>
      (!slice.value || item.slices.includes(slice.value)) &&
      changesOf(item).some((found) => !change.value || found === change.value) &&
      words.every((test) => test(i)));
    list.replaceChildren();
    addPage();
  }

  function addPage() {
    const start = list.children.length;
    list.append(...matches.slice(start, start + PAGE).map((item, i) => drawCase(item, texts, start + i < OPEN_AT_FIRST)));
    more.hidden = list.children.length === matches.length;
    const [shown, found, all] = [list.children.length, matches.length, cases.length].map((n) => n.toLocaleString("en"));
    byId("matches").textContent = `${found} of ${all} cases${more.hidden ? "" : `; the first ${shown} are shown`}.`;
    return list.children[start];
  }

  offer(change, CHANGES);
  offer(metric, [...new Set(cases.flatMap((item) => Object.keys(item.metrics)))].sort());
  offer(slice, [...new Set(cases.flatMap((item) => item.slices))].sort());
  for (const control of [search, change, metric, slice]) control.addEventListener("input", filter);
  more.addEventListener("click", () => addPage().firstChild.focus());
  for (const link of document.querySelectorAll("a[data-change]")) {
    link.addEventListener("click", () => {
      search.value = "";
      for (const select of [change, metric, slice]) {
        const value = link.dataset[select.id];
        if (![...select.options].some((option) => option.value === value)) offer(select, [value]);
        select.value = value;
      }
      filter();
    });
  }
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" && event.target !== search && !event.ctrlKey && !event.metaKey) {
      event.preventDefault();
      search.focus();
    }
  });
  filter();
}

if (byId("case-data")) showCases(JSON.parse(byId("case-data").textContent));
