# For an analysis of data that is given in the input, the context or tool results.
total: [4, 20]
dimensions:
  calculation:
    description: Whether the figures follow from the data.
    range: [1, 5]
    anchors:
      1: The main figure is wrong.
      2: Several supporting figures are wrong, or a unit or denominator is confused.
      3: One supporting figure is wrong, and the conclusion survives it.
      4: The figures are right, but for a slip in rounding or labelling.
      5: Every figure checks out against the data, with its unit.
  method:
    description: Whether the way of analysing suits the question and the data.
    range: [1, 5]
    anchors:
      1: The method cannot answer the question.
      2: It compares things that are not comparable, or drops data without saying so.
      3: The method is fair, but overlooks a visible problem such as missing values or an outlier.
      4: The method is sound, and one assumption goes unstated.
      5: The method is sound, its assumptions are stated, and another person could repeat it.
  inference:
    description: Whether the conclusions are as strong as the evidence, and no stronger.
    range: [1, 5]
    anchors:
      1: The conclusion goes against the data.
      2: The conclusion goes far beyond the data.
      3: The conclusion is plausible, but a small sample or another explanation is ignored.
      4: The conclusion is supported, and its limits are mentioned only in general terms.
      5: The conclusion is supported, and the uncertainty that could change it is spelt out.
  usefulness:
    description: Whether the reader gets the answer to the question that they asked.
    range: [1, 5]
    anchors:
      1: The question is not addressed.
      2: Figures are listed, and the reader must work out the answer.
      3: Part of the question is answered.
      4: The whole question is answered, but the size or meaning of the effect is left unclear.
      5: The whole question is answered, with the size of the effect and what it means for the decision.
hard_fails:
  invented_data: It cites data, a source or the result of a test that the material does not contain or imply.
  reversed_finding: It reports a rise as a fall, or the worse option as the better one.
caps:
  cause_from_correlation:
    when: It claims that one thing causes another from data that shows only that they go together.
    dimension: inference
    at_most: 2
notes:
  - Work out the main figure yourself before you score the calculation.
  - Read numbers by the conventions of their language, such as a decimal comma, or 万 and 만 for ten thousand.
