cases: cases.csv
systems:
  old: {python: desk:answer, params: {edition: 1}, version: "1"}
  new: {python: desk:answer, params: {edition: 2}, version: "1"}
metrics:
  quality:
    type: rubric
    python: desk:judge
    version: "1"
    rubric:
      dimensions:
        right: {range: [1, 3], anchors: {1: Wrong., 2: Partly right., 3: Right.}}
        语气: {range: [1, 3], anchors: {1: Rude., 2: Curt., 3: Polite.}}
      hard_fails: {leak: It leaks a secret.}
      caps: {vague: {when: It names no date., dimension: right, at_most: 2}}
labels: labels.jsonl
gate: {baseline: old, candidate: new}
