// Which cases the state of the list picks, and in what order. The Change, Metric and Slice filters pick
// the cases that `jurat show` does, because each case comes with the changes that it shows.

const CHANGES = ["broken", "missing", "failed", "removed", "new", "fixed", "same", "skipped"];
const NO_CAUSE = "none";

// Every change that a case shows on one metric or, with none named, on any. The most telling is first.
function changesOf(item, metric) {
  const also = (name) => (item.also && Object.hasOwn(item.also, name) ? item.also[name] : []);
  if (!metric) return [item.change, ...also("")];
  if (item.change === "removed") return ["removed"];
  const own = Object.hasOwn(item.metrics, metric) ? [item.metrics[metric], ...also(metric)] : ["same"];
  return item.new ? CHANGES.filter((change) => change === "new" || (change !== "same" && own.includes(change))) : own;
}

const labelsOf = (item, metric) => (item.labels ?? []).filter((own) => !metric || own.metric === metric);

function hasLabel(item, metric, wanted) {
  const labels = labelsOf(item, metric);
  if (wanted === "unlabelled") return labels.length === 0;
  return labels.some((own) => wanted === "labelled" || own.findings.includes(wanted));
}

// Causes are numbered from 1, the strongest first.
function hasCause(item, wanted) {
  return wanted === NO_CAUSE ? item.change === "broken" && !item.causes : Boolean(item.causes?.includes(Number(wanted)));
}

// Gives each case the `key` that its link names: its id, with a remark where an edited case is listed twice.
function giveKeys(cases) {
  const taken = new Set();
  for (const removed of [false, true]) {
    for (const item of cases.filter((each) => (each.change === "removed") === removed)) {
      item.key = item.id;
      while (taken.has(item.key)) item.key += removed ? " (removed)" : " (again)";
      taken.add(item.key);
    }
  }
}

// Returns a function from the state of the list to its `matches`, in groups, and the cases whose id was searched for.
function caseFinder({ texts, cases, causes }) {
  const fold = (text) => text.normalize("NFKC").toLowerCase();
  let index;

  function search(query) {
    if (!query.trim()) return { named: [], holds: () => true };
    index ??= {
      texts: texts.map((text) => fold(searchedAs(text))),
      ids: cases.map((item) => fold(item.id).trim()),
      names: cases.map((item) => fold([item.id, ...item.slices].join(" "))),
      of: cases.map(textsOf),
    };
    const id = fold(query).trim();
    const tests = id.split(/\s+/).map((word) => {
      const found = index.texts.map((text) => text.includes(word));
      return (i) => index.names[i].includes(word) || index.of[i].some((text) => found[text]);
    });
    const named = cases.filter((_, i) => index.ids[i] === id).sort((a, b) => (b.id === query.trim()) - (a.id === query.trim()));
    return { named, holds: (i) => tests.every((test) => test(i)) };
  }

  // A case stands under its strongest cause. The other broken cases follow, and then those that did not break.
  function byCause(matches, metric, cause) {
    const groups = [...causes.map((_, i) => i + 1), NO_CAUSE, null].map((key) => ({ cause: key, cases: [] }));
    for (const item of matches) {
      const broken = changesOf(item, metric).includes("broken");
      const own = Number(cause) || item.causes?.find((n) => !metric || causes[n - 1].metric === metric);
      groups.at(own ? own - 1 : broken ? -2 : -1).cases.push(item);
    }
    const filled = groups.filter((group) => group.cases.length);
    return filled.some((group) => group.cause) ? filled : [{ cases: matches }];
  }

  return (state) => {
    if (state.has("case")) {
      const keys = new Set(state.getAll("case"));
      const matches = cases.filter((item) => keys.has(item.key));
      return { groups: [{ cases: matches }], named: [] };
    }
    const [change, metric, slice, label, cause] = ["change", "metric", "slice", "label", "cause"].map((name) => state.get(name));
    const { named, holds } = search(state.get("search") ?? "");
    const matches = cases.filter((item, i) =>
      (!slice || item.slices.includes(slice)) &&
      (!change || changesOf(item, metric).includes(change)) &&
      (!label || hasLabel(item, metric, label)) &&
      (!cause || hasCause(item, cause)) &&
      holds(i));
    if (metric) {
      const rank = (item) => CHANGES.indexOf(changesOf(item, metric)[0]);
      matches.sort((a, b) => rank(a) - rank(b));
    }
    const first = named.filter((item) => matches.includes(item));
    if (first.length) return { groups: [{ cases: [...first, ...matches.filter((item) => !first.includes(item))] }], named };
    return { groups: causes.length ? byCause(matches, metric, cause) : [{ cases: matches }], named };
  };
}
