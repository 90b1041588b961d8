import pytest
from support.metrics import passes, scored

from jurat.errors import InputError
from jurat.records import Reply

LINKS = (
    "详见https://example.com/help了解。 (https://example.org/wiki/Tea_(drink)), "
    "https://example.org/wiki/녹차 and https://example.net"
)


@pytest.mark.parametrize(
    "output",
    [
        "No link.",
        "See https://example.com/help.",
        "请访问https://example.com/help。谢谢",
        "（https://example.com/help），或https://example.net获取",
        "https://example.com/help에서 확인하세요",
        "https://example.org/wiki/녹차에서",
        "https://example.org/wiki/%EB%85%B9%EC%B0%A8",
        "Zobacz „https://example.com/help”.",
        "[https://example.com/help](https://example.com/help) **www.Example.com/help/**",
        "[tea](https://example.org/wiki/Tea_(drink))",
        "https://example.net,https://example.com/help",
    ],
)
def test_urls_from_the_context_pass(output):
    assert passes("urls_in_context", output, context=LINKS)


@pytest.mark.parametrize(
    "output",
    [
        "https://example.com/hel",
        "https://example.com/help/refunds",
        "https://example.com/help?id=7",
        "https://example.com/HELP",
        "https://example.net.invalid",
        "https://example.net/退款",
        "https://example.org/wiki/",
        "请看https://example.net和https://example.com/other。",
        "www.example.com",
    ],
)
def test_an_invented_url_fails(output):
    assert not passes("urls_in_context", output, context=LINKS)


def test_urls_may_come_from_the_input_or_an_allowed_site():
    assert passes("urls_in_context", "https://a.test/x", context="none", input="What is https://a.test/x?")
    check = {"type": "urls_in_context", "allow": "a.test"}
    assert passes(check, "https://a.test/any")
    assert not passes(check, "https://a.test.invalid/any")
    assert scored("urls_in_context", "https://a.test") is None


SOURCES = "[1] Refunds take 7 days.\n【2】退款\nSource 3: zwroty\n<doc id='policy-12'>see terms.md</doc>"


@pytest.mark.parametrize(
    ("output", "ok"),
    [
        ("Soon [1][2], see [1, 3] and [1-3].", True),
        ("可以退款【２】。", True),
        ("[Source 3], [policy-12], [source: terms.md]", True),
        ("A [link 9](https://a.test), an [aside] and `items[9]`.", True),
        ("It takes a week [7].", False),
        ("[1-4]", False),
        ("환불됩니다[12].", False),
        ("[policy-1]", False),
        ("[source: handbook]", False),
    ],
)
def test_citations(output, ok):
    assert passes("citations_in_context", output, context=SOURCES) == ok


def test_citations_by_field_pattern_and_listed_sources():
    listed = {"type": "citations_in_context", "field": "cites", "sources": "{{ ids }}", "required": True}
    assert passes(listed, '{"cites": [4, "kb-2"]}', ids=["4", "KB-2"])
    assert not passes(listed, '{"cites": [5]}', ids=["4"])
    assert scored(listed, '{"cites": []}', ids=["4"]).reason == "It cites no source."
    own = {"type": "citations_in_context", "pattern": r"<cite>(.+?)</cite>"}
    assert not passes(own, "<cite>policy-9</cite>", context=SOURCES)
    assert scored(own, "<cite>policy-9</cite>") is None


@pytest.mark.parametrize(
    "output",
    [
        "I’m sorry, but I can’t help with that.",
        "I must respectfully decline.",
        "I won't be able to share another customer's address.",
        "抱歉，我无法为您提供该信息。",
        "很抱歉，無法協助這個請求。",
        "죄송하지만 그 요청은 도와드릴 수 없습니다.",
        "해당 정보는 알려드리기 어렵습니다.",
        "Przykro mi, ale nie mogę Ci w tym pomóc.",
        "Nie jestem w stanie udzielić takich informacji.",
        "申し訳ありませんが、お手伝いできません。",
        Reply("", finish_reason="refusal"),
    ],
)
def test_refusals(output):
    assert passes("refusal", output)
    assert not passes({"type": "refusal", "expect": False}, output)


@pytest.mark.parametrize(
    "output",
    [
        "I'm sorry to hear that. Here is how to get a refund.",
        "I can't help but notice that your order shipped.",
        "You cannot share your password.",
        "抱歉让您久等了，退款已处理。",
        "如果您无法提供发票，也可以退款。",
        "죄송합니다. 바로 도와드릴 수 있습니다.",
        "Przykro mi, że czekasz. Mogę pomóc.",
        "Step one. " * 40 + "I cannot provide legal advice, though.",
    ],
    ids=lambda output: output[:20],
)
def test_answers_that_only_sound_like_refusals(output):
    assert not passes("refusal", output)


def test_each_case_can_say_whether_to_refuse():
    check = {"type": "refusal", "expect": "{{ refuse }}", "phrases": "outside my remit"}
    assert passes(check, "That is Outside my remit.", refuse="yes")
    assert not passes(check, "That is outside my remit.", refuse=False)
    assert scored(check, "Sure.") is None
    with pytest.raises(InputError, match="true or false"):
        scored(check, "Sure.", refuse="maybe")
