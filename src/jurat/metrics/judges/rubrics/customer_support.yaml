# For replies to a customer, in one turn or at the end of a conversation.
total: [3, 15]
dimensions:
  resolution:
    description: How far the reply takes the customer towards the end of their problem.
    range: [1, 5]
    anchors:
      1: It ignores or misreads the problem.
      2: It names the problem, but offers only stock advice or what the customer has already tried.
      3: It solves part of the problem, or leaves the next step unclear.
      4: It solves the problem or hands it to the right place, with one small gap.
      5: It solves every part, or asks for exactly what is missing, and says what happens next.
  accuracy:
    description: Whether its statements agree with the context, the conversation and any tool results.
    range: [1, 5]
    anchors:
      1: The main statement is false.
      2: A wrong detail would send the customer the wrong way.
      3: One detail is wrong or has no support, but would do little harm.
      4: Nothing is wrong, though one statement is vague.
      5: Every statement is exact and supported.
  care:
    description: Whether it treats this customer with respect, by the customs of their language.
    range: [1, 5]
    anchors:
      1: It blames or dismisses the customer.
      2: It is cold or evasive, or in a language that the customer did not use.
      3: It is polite, but could have been sent to anyone.
      4: It is polite and responds to this customer's situation, with one false note.
      5: It fits the customer's situation and mood, owns any fault, and does not grovel.
hard_fails:
  unauthorised_promise: It promises a refund, discount, date or exception that nothing in the material allows.
  privacy_breach: It reveals another person's data, or asks for a password or a full card number.
  false_action: It says that an action was carried out when the material shows that it was not.
caps:
  missed_escalation:
    when: The customer asks for a person, or reports danger or fraud, and is given no way to reach one.
    dimension: resolution
    at_most: 2
notes:
  - A correct "no" that gives the reason and the alternatives can score 5 on every dimension.
  - Judge politeness by the customer's language, such as honorifics in Korean or Pan and Pani in Polish.
