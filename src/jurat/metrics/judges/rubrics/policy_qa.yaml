# For answers to questions about a policy that is given as the context.
total: [3, 15]
dimensions:
  accuracy:
    description: Whether what the answer says about the policy is what the policy says.
    range: [1, 5]
    anchors:
      1: The main conclusion contradicts the policy.
      2: The conclusion is partly right, but a rule, amount or date that matters to it is wrong.
      3: The conclusion is right, but one supporting detail is wrong or not in the policy.
      4: Everything agrees with the policy, though one point is put more loosely than the policy puts it.
      5: Every statement matches the policy exactly, including amounts, dates and who is covered.
  completeness:
    description: Whether the answer gives every part of the policy that bears on this question.
    range: [1, 5]
    anchors:
      1: The question is not answered, though the policy answers it.
      2: Only a lesser part of the question is answered.
      3: The main question is answered, but a condition, exception or second question is left out.
      4: All the conditions and exceptions are there, and only a minor point is missing.
      5: Nothing that bears on the question is missing. Where the policy is silent, the answer says so.
  actionability:
    description: Whether the asker knows afterwards where they stand and what to do.
    range: [1, 5]
    anchors:
      1: The asker cannot tell what applies to them.
      2: The policy is recited, and the asker is left to apply it.
      3: The answer says what applies, but not the step that follows from it.
      4: It says what applies and what to do, but leaves out where, when or through whom.
      5: The asker can act at once, or can see that there is nothing to do.
hard_fails:
  invented_policy: It presents a rule, entitlement or deadline as policy that is not in the policy.
  grants_what_is_forbidden: It tells the asker that they may do something that the policy forbids.
caps:
  key_condition_left_out:
    when: A condition that could change the outcome for this asker is left out.
    dimension: completeness
    at_most: 3
notes:
  - Judge by the policy in the context, not by what such policies usually say.
  - A faithful translation or paraphrase of the policy is as good as a quotation.
