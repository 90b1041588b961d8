import asyncio
import pickle

import numpy as np
import pytest
from support.metrics import configured, scored

from jurat.errors import InputError
from jurat.metrics.base import Subject
from jurat.records import Case, Reply

pytestmark = pytest.mark.local

PAIRS = [
    ("The refund arrives within five working days.", "You get your money back in five business days."),
    ("我喜欢喝绿茶", "我很爱喝茶"),
    ("환불은 5일 안에 처리됩니다.", "환불은 영업일 기준 5일이 걸립니다."),
    ("Zwrot pieniędzy trwa pięć dni roboczych.", "Pieniądze zwracamy w ciągu pięciu dni."),
    ("No.", "Yes, that is allowed.", "No, it is not."),
    (
        "The cat sat on the mat, and it would not move for anybody who came by that long afternoon.",
        "A cat is on the mat.",
    ),
]
SUBJECTS = [Subject(Case(text, "", references=tuple(references)), Reply(text)) for text, *references in PAIRS]

# Precision, recall and F1 from bert-score 0.3.13 on transformers 4.57.
BERT_SCORE = {
    "multilingual": [
        (0.76654, 0.75343, 0.75993),
        (0.87053, 0.88716, 0.87877),
        (0.8338, 0.77761, 0.80472),
        (0.77495, 0.78285, 0.77888),
        (0.56078, 0.53673, 0.54849),
        (0.70495, 0.84952, 0.77051),
    ],
    "idf": [
        (0.74369, 0.74111, 0.7424),
        (0.86328, 0.88716, 0.87506),
        (0.80748, 0.76764, 0.78705),
        (0.75695, 0.7692, 0.76303),
        (0.55707, 0.532, 0.54424),
        (0.68757, 0.85178, 0.76092),
    ],
    "roberta": [
        (0.92975, 0.91011, 0.91982),
        (0.92989, 0.94145, 0.93564),
        (0.95883, 0.93986, 0.94925),
        (0.88242, 0.88402, 0.88322),
        (0.84917, 0.85145, 0.85031),
        (0.87163, 0.96531, 0.91608),
    ],
}


def bertscores(subjects, **keys):
    config = configured({"type": "bertscore", **keys}).for_cases([subject.case for subject in SUBJECTS])
    metric = pickle.loads(pickle.dumps(config)).build("m")

    async def together():
        return await asyncio.gather(*(metric.score(subject, None) for subject in subjects))

    return np.array(
        [[precision.value, recall.value, f1.value] for f1, precision, recall in asyncio.run(together())]
    )


@pytest.mark.parametrize(
    ("name", "keys"),
    [("multilingual", {}), ("idf", {"idf": True}), ("roberta", {"model": "FacebookAI/roberta-base"})],
)
def test_bertscore_matches_the_bert_score_package(name, keys):
    assert bertscores(SUBJECTS, **keys) == pytest.approx(np.array(BERT_SCORE[name]), abs=1e-4)


def test_a_batch_gives_the_values_of_single_pairs():
    singly = np.concatenate([bertscores([subject]) for subject in SUBJECTS])
    assert bertscores(SUBJECTS) == pytest.approx(singly, abs=1e-5)


def test_the_idf_signature_follows_the_references():
    config, cases = configured({"type": "bertscore", "idf": True}), [subject.case for subject in SUBJECTS]
    a, b, c = (config.for_cases(some).build("m").info.signature for some in (cases, cases[::-1], cases[1:]))
    assert a == b != c


@pytest.mark.parametrize("metric", ["bertscore", "similarity"])
def test_the_same_text_scores_one_and_no_text_zero(metric):
    assert scored(metric, "我喜欢喝绿茶", references="我喜欢喝绿茶").value == pytest.approx(1, abs=1e-6)
    assert scored(metric, " ", references="我喜欢喝绿茶").value == 0


def test_the_end_of_a_long_text_counts():
    start = "Refunds take five days. " * 120
    reference = start + "Call us. " * 40
    assert scored("similarity", start + "我喜欢喝绿茶" * 40, references=reference).value < 0.99


@pytest.mark.parametrize(
    "output", ["退款需要五天。", "환불은 5일이 걸립니다.", "Zwrot pieniędzy trwa pięć dni."]
)
def test_similarity_sees_meaning_across_languages(output):
    near, far = (
        scored("similarity", output, references=r).value for r in ("Refunds take five days.", "I like cats.")
    )
    assert near > 0.6 > 0.3 > far


def test_similar_to_holds_the_nearest_text_to_a_threshold():
    entry = {"type": "similar_to", "value": ["I like cats.", "Refunds take five days."]}
    output = "A refund takes five days."
    assert scored(entry, output).value == 1
    assert scored(entry | {"threshold": 0.999}, output).value == 0
    assert scored(entry | {"expect": False}, output).value == 0
    assert scored(entry | {"value": "I like cats."}, output).value == 0
    assert not configured(entry | {"value": "{{ absent }}"}).applies(Case("a", ""))


def test_a_model_that_cannot_read_the_script_gives_a_missing_score():
    english = {"type": "similarity", "model": "sentence-transformers/all-MiniLM-L6-v2"}
    score = scored(english, "今晚吃饺", references="我喜欢喝绿茶")
    assert (score.value, score.missing) == (None, "unknown script")


def test_a_model_or_layer_that_is_not_there_is_named(tmp_path):
    with pytest.raises(InputError, match="Cannot load"):
        scored({"type": "similarity", "model": str(tmp_path)}, "a", references="a")
    with pytest.raises(InputError, match="only 12 layers"):
        scored({"type": "bertscore", "layer": 13}, "a", references="a")
