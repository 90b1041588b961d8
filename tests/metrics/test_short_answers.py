import json
import re
import string
from collections import Counter

import pytest
from support.metrics import passes, scored

from jurat.metrics.reference.answers import answer_words, same_answer


def pairs(table):
    return [tuple(pair.split(" | ")) for line in table.strip().splitlines() for pair in line.split("  ¦  ")]


DIFFERENT = r"""
A, C | C  ¦  A and C | and C  ¦  A B D | B D  ¦  (A) (C) | (C)  ¦  A、C | C  ¦  A; C | C  ¦  A-C | A, C
B, A, C | B, C  ¦  a, c | c  ¦  A or B | or B  ¦  A) Paris | Paris  ¦  A i C | i C  ¦  A/C | C  ¦  A和C | 和C
vitamin A deficiency | vitamin deficiency  ¦  Team A won | Team won  ¦  A major | major  ¦  A型 | 型
A positive | positive  ¦  A형 | 형  ¦  A 型 | 型  ¦  A. Smith | Smith  ¦  hepatitis a virus | hepatitis virus
-$5 | $5  ¦  –5 | 5  ¦  —5 | 5  ¦  ‑5 | 5  ¦  −5 | 5  ¦  －5 | 5  ¦  -.5 | .5  ¦  -€5 | €5  ¦  $-5 | $5
-x | x  ¦  -∞ | ∞  ¦  -\frac{1}{2} | \frac{1}{2}  ¦  1e-5 | 1e5  ¦  10^-3 | 10^3  ¦  영하-5 | 영하5  ¦  ~5 | 5
O- | O  ¦  O− | O  ¦  AB- | AB  ¦  A- | A  ¦  A+ | A  ¦  B-. | B  ¦  O- | O+  ¦  A- blood | A blood
O - | O  ¦  O Rh- | O Rh  ¦  O-型 | O型  ¦  Cl- | Cl  ¦  A- | A+  ¦  4- | 4
BBB- | BBB  ¦  A* | A  ¦  i-- | i  ¦  x && y | x y  ¦  1. A 2. B | 1. 2. B  ¦  A 5 | 5  ¦  − 5 | 5
-(x) | x  ¦  -USD 5 | USD 5  ¦  -US$5 | US$5
1–2 | 12  ¦  1—2 | 12  ¦  1~2 | 12  ¦  1〜2 | 12  ¦  1 - 2 | 1 2  ¦  1、2 | 12  ¦  1;2 | 12  ¦  1..2 | 12
1.5 | 15  ¦  .5 | 5  ¦  0,125 | 0125  ¦  1234,567 | 1234567  ¦  1·5 | 15  ¦  3:1 | 31  ¦  5'10 | 510
1/2 | 12  ¦  1 / 2 | 1 2  ¦  1⁄2 | 12  ¦  1 1/2 | 11/2  ¦  2^3 | 23  ¦  2*3 | 23  ¦  x^2 | x2  ¦  x/2 | x2
\frac{1}{23} | \frac{12}{3}  ¦  a-b | ab  ¦  x - 1 | x 1  ¦  != | =  ¦  x != 1 | x = 1  ¦  <5 | 5
(0, 1] | [0, 1]  ¦  (0,1) | [0,1]  ¦  6' | 6"  ¦  C++ | C  ¦  C# | C  ¦  F# | F  ¦  .NET | net
5% | 5  ¦  $5 | 5  ¦  $5 | 5%  ¦  $5 | €5  ¦  5‰ | 5%  ¦  5％ | 5  ¦  5$ | 5  ¦  5 % | 5
"""
SAME = r"""
The Beatles. | beatles  ¦  a dog | Dog!  ¦  An apple | apple  ¦  A Tale of Two Cities | tale of two cities
"The Wall" | wall  ¦  **The** Wall | wall  ¦  Once Upon A Time | once upon a time  ¦  a $5 fee | $5 fee
A, C. | a, c  ¦  A,C | A, C  ¦  A、C | AC  ¦  (A) | A  ¦  A. | a  ¦  **B** | B  ¦  Team A won | team a won
The vitamin A test | vitamin a test  ¦  a U.S. state | US state  ¦  a T-shirt | tshirt  ¦  N/A | NA
–5 | -5  ¦  −5. | -5  ¦  $-5 | -$5  ¦  1–2 | 1-2  ¦  1 – 2 | 1-2  ¦  3~5일 | 3-5일  ¦  1 / 2 | 1/2
O−. | o-  ¦  O - | O-  ¦  5 % | 5%.  ¦  5％ | 5%  ¦  $ 5 | $5  ¦  5 € | 5€  ¦  \$5 | $5  ¦  $5$ | 5
$1,000.50 | $1000.50  ¦  1,00,000 | 100000  ¦  (1,000) | 1000  ¦  c++. | C++  ¦  C#! | c#  ¦  #1 | 1
COVID-19 | covid19  ¦  F-16 | F16  ¦  well–known | well-known  ¦  Paris — | Paris  ¦  - Paris | Paris
"Apollo 11" | Apollo 11  ¦  1990. | 1990  ¦  May 5, 1990 | may 5 1990  ¦  「北京」！ | 北京  ¦  Łódź… | łódź
T-E-A | tea  ¦  Paris,France | Paris, France  ¦  St. John's | st johns  ¦  `42` | 42
5 € | €5  ¦  -5$ | -$5  ¦  [1, 2] | 1, 2  ¦  (3, 4) | 3, 4  ¦  _O-_ | O-
a 1990 film | 1990 film  ¦  **A** | A  ¦  *A* | A  ¦  - 5 | 5  ¦  서울입니다. | 서울입니다
"""


@pytest.mark.parametrize(("one", "other"), pairs(DIFFERENT))
def test_what_carries_meaning_is_kept(one, other):
    assert not same_answer(one, other)
    assert not same_answer(other, one)
    assert same_answer(one, f"{one.upper()}.")


@pytest.mark.parametrize(("one", "other"), pairs(SAME))
def test_case_punctuation_and_articles_are_forgiven(one, other):
    assert same_answer(one, other)
    assert same_answer(other, one)


def test_both_metrics_read_answers_that_way():
    assert not passes("exact_match", "C", references="A, C")
    assert scored("token_f1", "C", references="A, C").value == pytest.approx(2 / 3)
    assert scored("token_f1", "-$5", references="$5").value == 0


@pytest.mark.parametrize("piece", ["a ", "-", "$", "1,", " ", "(1", "$a ", "the "])
def test_a_long_output_is_read(piece):
    assert not same_answer(piece * 20_000, "x")


def squad_words(text):
    bare = "".join(character for character in text.lower() if character not in string.punctuation)
    return re.sub(r"\b(a|an|the)\b", " ", bare).split()


def f1(words, output, references):
    def against(reference):
        written, wanted = Counter(words(output)), Counter(words(reference))
        return 2 * (written & wanted).total() / (written.total() + wanted.total())

    return max(map(against, references))


def test_on_public_answers_the_scores_are_nearly_squads(reference_data):
    lines = (reference_data / "nq301" / "answers.jsonl").read_text(encoding="utf-8").splitlines()
    rows = [(row["output"], row["reference"]) for row in map(json.loads, lines)]
    ours = [any(same_answer(output, each) for each in references) for output, references in rows]
    squads = [squad_words(output) in map(squad_words, references) for output, references in rows]
    assert sum(a != b for a, b in zip(ours, squads, strict=True)) <= 0.01 * len(rows)
    gap = sum(f1(answer_words, *row) - f1(squad_words, *row) for row in rows) / len(rows)
    assert abs(gap) < 0.005
