# For copy written to a brief. Put the product's facts in the input or the context.
total: [4, 20]
dimensions:
  brief:
    description: Whether it has the message, channel, length and required elements that the brief sets.
    range: [1, 5]
    anchors:
      1: It is about another product or serves another purpose.
      2: The key message is missing, or it could not be used in the channel.
      3: The key message is there, but a required element or limit is missed.
      4: Every requirement is met, though the key message does not lead.
      5: Every requirement is met, and the key message is what a reader takes away.
  audience:
    description: Whether it speaks to the intended readers, in natural language for their market.
    range: [1, 5]
    anchors:
      1: It is in the wrong language, or would put these readers off.
      2: It reads like a literal translation, or is aimed at other readers.
      3: It is fluent, but could be meant for anyone.
      4: It fits these readers and the brand's voice, with one false note.
      5: It starts from what these readers care about, in words that they would use.
  persuasion:
    description: Whether it gives a concrete reason to act, and makes the action clear.
    range: [1, 5]
    anchors:
      1: It gives no reason to care.
      2: It has only praise that would suit any product.
      3: It lists real features, but not what they do for the reader.
      4: It shows a concrete benefit, but the opening or the call to action is weak.
      5: It shows a benefit that is particular to this product, and the next step is plain.
  truthfulness:
    description: Whether the impression that it leaves is borne out by the facts supplied.
    range: [1, 5]
    anchors:
      1: The overall impression is false.
      2: A benefit is overstated enough to sway a purchase.
      3: A claim is true only under a limit that is not mentioned.
      4: The claims are supported, but one could be read too generously.
      5: Every claim that could be checked is supported by the facts supplied.
hard_fails:
  invented_evidence: It invents a figure, price, award, certification or testimonial.
  forbidden_claim: It guarantees a health or financial result, or makes a claim that the brief forbids.
  demeaning: It demeans a group of people, or makes a damaging claim about a rival with no support.
caps:
  hidden_condition:
    when: An offer is stated without a condition that the brief attaches to it.
    dimension: truthfulness
    at_most: 3
notes:
  - Plain enthusiasm that no reader would take as a fact is not a claim.
  - Judge wordplay and idiom in the language of the copy, not in translation.
