"""One test's assertions, each as a kind of metric and the value that it has for this case."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from jurat.formats.tables import json_value
from jurat.metrics.checks.promptfoo import KINDS, prepared
from jurat.transfer.promptfoo import nunjucks
from jurat.transfer.promptfoo.csv_tests import comma_separated
from jurat.transfer.promptfoo.environment import Environment
from jurat.transfer.promptfoo.models import model_keys
from jurat.transfer.promptfoo.nodes import Node, names_a_file, names_code, read_text
from jurat.transfer.promptfoo.notes import Notes, Untranslatable
from jurat.transfer.promptfoo.providers import read_providers
from jurat.transfer.promptfoo.tests import Test

DEFAULT_JUDGE = "openai/gpt-5-mini"
_KEYS = ("type", "value", "threshold", "weight", "metric", "provider", "description")
_FACTUAL = "The output does not contradict this answer. It may say more or less: {}"
_CRITERIA = {
    "llm-rubric": "{}",
    "model-graded-closedqa": "{}",
    "factuality": _FACTUAL,
    "model-graded-factuality": _FACTUAL,
}
_OWN_FUNCTION = "Write it as a Python function, and add a metric of `type: python`."
_REMEDIES = {
    ("javascript", "ruby"): f"Jurat runs no such code. {_OWN_FUNCTION}",
    (
        "python",
    ): "Jurat calls a function with other arguments. Add a metric of `type: python` that calls this code.",
    ("similar",): "Its threshold holds for one embedding model. Add a `similarity` metric, or a `judge`.",
    ("bleu", "gleu", "meteor", "rouge-n", "rouge-l", "rouge-s"): (
        "Jurat gates on the mean of such a score, with no threshold for each case. Put the value in a "
        "`reference` column, and add `bleu`, `chrf`, `rouge_1` or `rouge_l`."
    ),
    ("answer-relevance",): "It is a score from embeddings. Add a `judge` with `criterion: relevance`.",
    ("context-faithfulness",): "It is a share of claims. Add a `judge` with `criterion: groundedness`.",
    ("context-recall", "context-relevance"): "It scores the passages. Add a `retrieval` metric.",
    (
        "select-best",
        "max-score",
    ): "It compares the systems. Add a `pairwise` judge, which `jurat rank` uses too.",
    ("g-eval", "pi", "moderation", "classifier", "guardrails", "search-rubric", "conversation-relevance"): (
        "It needs a grader that Jurat does not have. Add a `judge` or a `rubric` that asks the same."
    ),
    (
        "is-valid-openai-tools-call",
        "is-valid-openai-function-call",
        "is-valid-function-call",
        "tool-call-f1",
    ): ("Jurat checks tool calls in another way. Add a `tool_call` metric."),
    ("trajectory", "skill-used"): "Jurat checks an agent's steps in another way. Add a `trajectory` metric.",
}


@dataclass(frozen=True)
class Assertion:
    type: str
    """As promptfoo names it, with any `not-`."""
    metric: str
    gates: bool
    judge: Mapping[str, Any] | None
    """The judge's model, where one decides."""
    value: Any
    threshold: Any
    written: str
    """The value before it was filled."""


def read_assertions(test: Test, env: Environment, notes: Notes) -> Iterator[Assertion]:
    """Those that are not yielded are listed in `notes`."""
    for node, outer in _flattened(test):
        if not isinstance(node["type"].value, str):
            raise node.error("an assertion needs a `type`, as in `- type: contains`.")
        with notes.or_left_out(node, f"The assertion `{node['type'].text}`", test.number):
            _check_standing(node, outer, test)
            yield _assertion(node, outer, test, env, notes)


def _flattened(test: Test) -> Iterator[tuple[Node, tuple[Node, ...]]]:
    """Each assertion, with the sets that it is in, the innermost first."""
    waiting: list[tuple[Node, tuple[Node, ...]]] = [(node, ()) for node in reversed(test.assertions)]
    while waiting:
        node, outer = waiting.pop()
        if node["type"].value == "assert-set":
            waiting += [(inner, (node, *outer)) for inner in reversed(list(node["assert"].listed()))]
        else:
            yield node, outer


def _check_standing(node: Node, outer: tuple[Node, ...], test: Test) -> None:
    """Refuse an assertion that is not about the output itself, or that need not hold by itself."""
    if (
        node["transform"]
        or node["contextTransform"]
        or test.option("transform")
        or test.option("postprocess")
    ):
        raise Untranslatable(
            "It checks the result of a `transform`, which is code. If that only picks a part of the JSON, "
            "add the check with a `field`. Otherwise do both in a metric of `type: python`."
        )
    if test["assertScoringFunction"]:
        raise Untranslatable(
            f"The test's `assertScoringFunction` decides what it counts for. {_OWN_FUNCTION}"
        )
    holders = [("test", test["threshold"], test.assertions)]
    holders += [("set", own["threshold"], own["assert"].each()) for own in outer]
    for what, threshold, members in holders:
        limit = threshold.value
        is_alone = len(members) == 1 and not members[0]["assert"]
        all_must_hold = limit == 1 or (is_alone and isinstance(limit, float) and 0 < limit < 1)
        if limit is not None and not all_must_hold:
            raise Untranslatable(
                f"Its {what} has a `threshold`, so it need not hold by itself. Remove the threshold and "
                "translate again, or weigh the assertions in a metric of `type: python`."
            )


def _assertion(node: Node, outer: tuple[Node, ...], test: Test, env: Environment, notes: Notes) -> Assertion:
    named = node["type"].text
    kind, negated = named.removeprefix("not-"), named.startswith("not-")
    if kind not in (*KINDS, *_CRITERIA, "is-refusal"):
        remedies = (remedy for kinds, remedy in _REMEDIES.items() if kind.partition(":")[0] in kinds)
        raise Untranslatable(next(remedies, f"Jurat has no such check. {_OWN_FUNCTION}"))
    for key, own in node.items():
        if key not in _KEYS and own and own.value is not False:
            raise Untranslatable(f"Jurat cannot follow its `{key}`. Remove that, and translate again.")
    value, threshold, judge = _value(node["value"], test, env), None, None
    if kind in _CRITERIA:
        value, judge = _criterion(node, value, test), _judge(node, test, env, notes)
    elif kind == "is-refusal":
        value = not negated
        notes.differences.add(node, "`is-refusal` became `refusal`, which knows other phrases.", test.number)
    else:
        value, threshold = _checked(node, value)
        _note_json(node, value, test, notes)
    metric = next((own["metric"].text for own in (node, *outer) if own["metric"]), "")
    gates = all(own["weight"].value != 0 for own in (node, *outer))
    name = nunjucks.rendered(metric, test.vars, env)
    return Assertion(named, name, gates, judge, value, threshold, node["value"].text)


def _value(node: Node, test: Test, env: Environment) -> Any:
    if isinstance(node.value, list):
        return [_value(own, test, env) if isinstance(own.value, str) else own.plain() for own in node.each()]
    if not isinstance(node.value, str):
        return node.plain()
    if node.value.startswith("package:") or (names_a_file(node.value) and names_code(node.value)):
        raise Untranslatable(
            "A script makes its value, and none is run. Write the value, and translate again."
        )
    if not names_a_file(node.value):
        return nunjucks.rendered(node.value, test.vars, env)
    opened = node.opened()
    return read_text(node.paths()[0]).strip() if opened is node else opened.plain()


def _checked(node: Node, value: Any) -> tuple[Any, Any]:
    """The `value` and `threshold` of a metric of `type: promptfoo`."""
    named, threshold = node["type"].text, node["threshold"].plain()
    try:
        if named.endswith(("latency", "cost")):
            value = threshold
        elif named.endswith(("-any", "-all")) and isinstance(value, str):
            value = comma_separated(value)
        elif named.endswith("-json"):
            value = (
                json_value(YAML(typ="safe", pure=True).load(value) if isinstance(value, str) else value)
                or True
            )
        threshold = threshold if named.endswith("levenshtein") else None
        if value is None:
            raise ValueError(f"it has no `{'threshold' if named.endswith(('latency', 'cost')) else 'value'}`")
        prepared(named, value, 5 if threshold is None else threshold)
    except (ValueError, YAMLError) as error:
        cause = "its schema is not valid YAML or JSON" if isinstance(error, YAMLError) else error
        raise Untranslatable(f"It cannot be checked: {cause}. Correct it, and translate again.") from None
    return value, 5 if threshold is None and named.endswith("levenshtein") else threshold


def _note_json(node: Node, schema: Any, test: Test, notes: Notes) -> None:
    if node["type"].text.endswith("contains-json"):
        text = (
            "`contains-json` needs valid JSON here. promptfoo also takes an object that is cut off or "
            "unquoted."
        )
        notes.differences.add(node, text, test.number)
    if node["type"].text.endswith("-json") and '"format":"' in nunjucks.dumped(schema):
        notes.differences.add(node, "A schema's `format` is not checked. Use a `pattern`.", test.number)


def _criterion(node: Node, value: Any, test: Test) -> str:
    named, threshold = node["type"].text, node["threshold"].value
    if test.option("rubricPrompt") or (test.option("factuality") and named.endswith("factuality")):
        raise Untranslatable("It has its own way of grading. Add a `judge` with your own `prompt`.")
    text = value.strip() if isinstance(value, str) else nunjucks.dumped(value)
    if value is None or not text:
        raise Untranslatable("It has no value. Give it one, and translate again.")
    criterion = _CRITERIA[named.removeprefix("not-")].format(text)
    if threshold and named.endswith("llm-rubric"):
        criterion += f"\n\nOn a scale from 0 to 1, the output must deserve at least {threshold} for this."
    return f"The output does NOT meet this criterion: {criterion}" if named.startswith("not-") else criterion


def _judge(node: Node, test: Test, env: Environment, notes: Notes) -> dict[str, Any]:
    notes.differences.add(
        node,
        "A judge asks with Jurat's own prompt, which shows the input too, and answers pass or fail with no "
        "score. Check it with `jurat label` and `jurat calibrate`.",
        test.number,
    )
    named = (node["provider"] or test.option("provider")).opened()
    if named["text"] or named["embedding"]:
        named = named["text"]
    if not named or (isinstance(named.value, dict) and named.value.keys() == {"config"}):
        text = f"No grader is named, so the judge is {DEFAULT_JUDGE}. To use another, change its `model`."
        notes.differences.add(node, text, test.number)
        return {"model": DEFAULT_JUDGE}
    provider = next(read_providers(named, env))
    try:
        return model_keys(provider, notes, judge=True)
    except Untranslatable:
        raise Untranslatable(
            f"Its grader, {provider.shown}, is no model that Jurat can ask. Name another, and translate "
            "again."
        ) from None
