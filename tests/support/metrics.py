"""Scoring one output with a metric that asks no model."""

import asyncio

from pydantic import TypeAdapter

from jurat.metrics.base import Subject
from jurat.metrics.registry import MetricEntry
from jurat.records import Case, Reply

ENTRY = TypeAdapter(MetricEntry)


def configured(entry, root="."):
    return ENTRY.validate_python(entry, context={"root": root})


def case_with(references=(), context="", input="question", **columns):
    references = (references,) if isinstance(references, str) else tuple(references)
    return Case("c1", input, context=context, references=references, columns=columns)


def all_scores(entry, output, **case):
    reply = output if isinstance(output, Reply) else Reply(output)
    metric, subject = configured(entry).build("m"), Subject(case_with(**case), reply)
    return asyncio.run(metric.score(subject, None)) if metric.applies(subject.case) else ()


def scored(entry, output, **case):
    """The metric's own score, or `None` where it does not apply."""
    return next(iter(all_scores(entry, output, **case)), None)


def passes(entry, output, **case):
    score = scored(entry, output, **case)
    assert score.value in (0, 1)
    assert score.value or score.reason, "a failure must say why"
    return bool(score.value)
