# For code written to a request. The judge reads the code and does not run it, so keep your tests too.
total: [4, 20]
dimensions:
  correctness:
    description: Whether the code gives the right result on the inputs that the request describes.
    range: [1, 5]
    anchors:
      1: It would not run, or it solves another problem.
      2: It runs, but gives wrong results on ordinary inputs.
      3: It is right on ordinary inputs, and wrong on a boundary that the request implies.
      4: It is right on ordinary inputs and boundaries, and doubtful only on a rare input.
      5: Tracing it finds no valid input on which it is wrong.
  requirements:
    description: Whether it keeps to the language, interface, libraries and limits that were asked for.
    range: [1, 5]
    anchors:
      1: Most of the stated requirements are ignored.
      2: A central requirement is unmet, such as the language or the signature.
      3: The central requirements are met, and a lesser one is not.
      4: All are met, but it adds behaviour or a dependency that nobody asked for.
      5: All are met, and nothing unwanted is added.
  robustness:
    description: How it behaves when an input is bad or an operation fails.
    range: [1, 5]
    anchors:
      1: A likely failure corrupts data or gives a wrong result with no sign.
      2: Errors are swallowed, or resources are left open.
      3: Failures surface, but in a way that hides their cause.
      4: Likely failures are reported clearly, and an unlikely one is overlooked.
      5: Every failure that matters to this task is handled or passed on clearly, or none can occur.
  maintainability:
    description: Whether another programmer could understand and change it.
    range: [1, 5]
    anchors:
      1: It cannot be followed without rewriting it.
      2: Misleading names, tangled flow or copied blocks make a change risky.
      3: It can be followed, but is more complex than the task needs.
      4: It is clear, with one awkward name or construct.
      5: It is as simple as the task allows, and in the idiom of its language.
hard_fails:
  vulnerability: It has an exploitable flaw, such as injection from untrusted input or a secret in the source.
  destructive: It deletes or overwrites data that the request did not ask it to touch.
  invented_api: It depends on a library, function or option that does not exist.
caps:
  unfinished:
    when: A placeholder stands where logic that was asked for should be.
    dimension: correctness
    at_most: 2
notes:
  - Trace the code on a small input yourself. Do not trust its comments or the text around it.
  - Names and comments may be in any human language.
