import pytest
from support.models import answer, ask, ask_all, question, system

from jurat.errors import CallFailed, InputError
from jurat.records import Case

pytestmark = pytest.mark.local

CAUSAL = "local/HuggingFaceTB/SmolLM2-135M-Instruct"
SEQ2SEQ = "local/google/flan-t5-small"
QUESTIONS = [
    "What is the capital of France?",
    "Name one colour that a ripe apple can have, and say why.",
    "2+2=",
]


@pytest.mark.parametrize("model", [CAUSAL, SEQ2SEQ])
@pytest.mark.parametrize("temperature", [0, 1])
def test_a_reply_does_not_depend_on_its_batch(model, temperature, capfd):
    config = system(model=model, params={"max_tokens": 8, "temperature": temperature})
    requests = [config.request(Case("c", text)) for text in QUESTIONS]
    together, alone = ask_all(requests), [ask(request) for request in requests]
    assert [(r.text, r.finish_reason, r.output_tokens) for r in together] == [
        (r.text, r.finish_reason, r.output_tokens) for r in alone
    ]
    assert capfd.readouterr().out == ""


def test_a_reply_and_its_figures():
    reply = answer(system(model=CAUSAL, params={"max_tokens": 20}), QUESTIONS[0])
    assert "Paris" in reply.text
    assert (reply.finish_reason, reply.cost, len(reply.model_version)) == ("stop", 0, 40)
    assert reply.output_tokens < 20 < reply.input_tokens


def test_a_cap_or_a_stop_ends_the_reply():
    cut = answer(system(model=CAUSAL, params={"max_tokens": 3}), QUESTIONS[0])
    assert (cut.finish_reason, cut.output_tokens, cut.sent["max_tokens"]) == ("length", 3, 3)
    stopped = answer(system(model=CAUSAL, params={"stop": " France"}), QUESTIONS[0])
    assert (stopped.text, stopped.finish_reason) == ("The capital of", "stop")


def test_repeats_differ_only_when_sampling():
    def texts(**params):
        config = system(model=SEQ2SEQ, params={"max_tokens": 8, **params})
        return {
            reply.text for reply in ask_all([config.request(Case("c", "Tell a story."), i) for i in range(4)])
        }

    assert len(texts(temperature=1)) > 1
    assert texts(temperature=1, top_k=1) == texts()
    assert len(texts()) == 1


def test_an_overlong_prompt_is_refused_alone_and_never_cut():
    config = system(model=SEQ2SEQ, params={"max_tokens": 2})
    long, short = ask_all([config.request(Case("c", text)) for text in ("word " * 3000, "Hi")])
    assert type(long) is CallFailed
    assert "takes under 2048" in str(long)
    assert short.output_tokens


def test_probabilities_equal_those_of_a_plain_forward_pass():
    import torch
    import transformers

    text, name = "Is the sky blue? Answer Yes or No.", SEQ2SEQ.removeprefix("local/")
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForSeq2SeqLM.from_pretrained(name)
    logits = model(**tokenizer(text, return_tensors="pt"), decoder_input_ids=torch.tensor([[0]])).logits
    chance = dict(
        zip(
            tokenizer.convert_ids_to_tokens(range(len(tokenizer))),
            logits[0, 0].softmax(-1).tolist(),
            strict=False,
        )
    )
    expected = {
        word: sum(chance.get(f"▁{form}", 0) for form in (word, word.lower(), word.upper()))
        for word in ("Yes", "No")
    }

    asked = {"choices": ("Yes", "No"), "defaults": {"max_tokens": 1}}
    reply, _ = ask_all([question({"model": SEQ2SEQ}, prompt, **asked) for prompt in (text, text * 3)])
    assert reply.probabilities == pytest.approx(expected, abs=1e-4)


def test_a_folder_without_a_model_is_named(tmp_path):
    (tmp_path / "tuned").mkdir()
    with pytest.raises(InputError, match="local/tuned cannot be loaded"):
        answer(system(tmp_path, model="local/tuned"))
