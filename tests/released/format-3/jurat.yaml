cases: cases.csv
systems:
  new: {python: shop:new, version: "1"}
metrics:
  good: {type: judge, criterion: It is right., python: shop:judge, version: "1"}
  better: {type: pairwise, criterion: It is kinder., python: shop:prefer, version: "1"}
  short: {type: max_chars, limit: 40}
labels: labels.jsonl
gate: {baseline: baseline.jsonl, anchor: release-1.jsonl, candidate: new, metrics: [good, short]}
