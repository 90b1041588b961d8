# A chat product. This project runs as it is, with no key: `jurat run`.
# To see a block, give the new system `memory: 2`.

cases: cases.jsonl                  # `input` is the first turn

conversation:
  turns: "{{ turns }}"              # what the user says after each reply
  # Or a simulated user, who pursues each case's `goal` column. It can be a `python` function too.
  # user: {model: openai/gpt-5-mini}
  # max_turns: 8

systems:
  old:
    python: app:chat                # gets `messages`; code with its own memory takes `conversation_id`
    params: {memory: 20}
    deterministic: true
  new:
    python: app:chat
    params: {memory: 4}
    deterministic: true

metrics:
  remembers: {type: contains}       # the last reply contains the case's reference
  short: {type: max_chars, limit: 200, apply_to: every}
  # coherent: {type: judge, criterion: coherence, apply_to: whole, model: anthropic/claude-opus-4-6}

labels: labels.jsonl                # `jurat label` keeps labels here. Commit it, and every clone has them.

gate:
  baseline: old
  candidate: new
  settle: true                      # if inconclusive, repeat the cases until it is settled for them
  strict: true                      # only a pass ships
