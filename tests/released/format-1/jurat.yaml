cases: cases.csv
systems:
  old: {python: shop:old, version: "1"}
  new: {python: shop:new, version: "1"}
metrics:
  good: {type: judge, criterion: It is right., python: shop:judge, version: "1"}
  better: {type: pairwise, criterion: It is kinder., python: shop:prefer, version: "1"}
  short: {type: max_chars, limit: 40}
gate: {baseline: old, candidate: new, metrics: [good, short]}
