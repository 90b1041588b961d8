# A RAG system. This project runs as it is, with no key: `jurat run`.
# To see a block that is blamed on retrieval, give the new system `passages: 1`.

cases: cases.csv                    # `gold` lists the ids of the passages that answer each question

systems:
  old:
    python: app:answer              # returns jurat.Reply(text, context=passages)
    params: {passages: 5, sentences: 3}
    deterministic: true
  new:
    python: app:answer
    params: {passages: 3, sentences: 2}
    deterministic: true
  # An endpoint, a command or a function that gives JSON:
  # new:
  #   http: http://127.0.0.1:8000/ask
  #   fields: {output: answer, context: sources}

metrics:
  found: {type: retrieval, measure: recall, relevant: "{{ gold }}", k: 3}    # or precision, hit, mrr, ndcg
  has_answer: {type: contains}      # the output contains the case's reference
  cites: {type: citations_in_context, required: true}    # every [id] names a passage that was retrieved
  # grounded: {type: judge, criterion: groundedness, model: anthropic/claude-opus-4-6}

labels: labels.jsonl                # `jurat label` keeps labels here. Commit it, and every clone has them.

gate:
  baseline: old
  candidate: new
  settle: true                      # if inconclusive, repeat the cases until it is settled for them
  strict: true                      # only a pass ships
