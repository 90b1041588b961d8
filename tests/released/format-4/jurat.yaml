cases: cases.jsonl
repeats: 2
conversation: {turns: "{{ turns }}"}
systems:
  bot: {python: desk:answer, params: {edition: 2}, version: "1"}
metrics:
  good: {type: judge, criterion: It is right., python: desk:judge, version: "1", reduce: all}
  found: {type: retrieval, relevant: faq, apply_to: whole}
  path: {type: trajectory, expected: [find, find], order: exact}
labels: labels.jsonl
gate: {baseline: baseline.jsonl, max_increase: {cost: 0.2, steps: 0.5}}
