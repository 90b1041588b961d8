"""The plot of `validity.py`: error rates against the number of cases, as SVG."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

_WIDTH, _HEIGHT, _LEFT, _TOP, _GAP = 330, 220, 52, 44, 84
_COLOURS = ("#0b57d0", "#c2410c", "#047857", "#7c3aed")
_DASHES = ("none", "7 3", "2 3", "9 3 2 3")


@dataclass(frozen=True)
class Panel:
    title: str
    lines: Mapping[str, Sequence[float]]
    top: float
    promise: float


def plot(sizes: Sequence[int], panels: Sequence[Panel]) -> str:
    width, height = _LEFT + len(panels) * (_WIDTH + _GAP) - _GAP + 28, _TOP + _HEIGHT + 86
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" role="img" '
        'font-family="system-ui, sans-serif" font-size="12" fill="#1f2937">',
        "<title>False blocks and false passes of four rules, by the number of cases</title>",
        f'<rect width="{width}" height="{height}" fill="#fff"/>',
    ]
    for i, panel in enumerate(panels):
        parts += [
            f'<g transform="translate({_LEFT + i * (_WIDTH + _GAP)} {_TOP})">',
            *_panel(sizes, panel),
            "</g>",
        ]
    for i, name in enumerate(panels[0].lines):
        x, y = _LEFT + i * 155, height - 18
        parts += [f'<path d="M{x} {y - 4}h28" {_stroke(i)}/>', f'<text x="{x + 34}" y="{y}">{name}</text>']
    x, y = _LEFT + len(panels[0].lines) * 155, height - 18
    parts += [f'<rect x="{x}" y="{y - 10}" width="20" height="12" fill="#dbeafe"/>']
    return "\n".join([*parts, f'<text x="{x + 26}" y="{y}">Jurat\'s promise</text>', "</svg>\n"])


def _stroke(i: int) -> str:
    return (
        f'fill="none" stroke="{_COLOURS[i]}" stroke-width="{2 if i else 3}" stroke-dasharray="{_DASHES[i]}"'
    )


def _panel(sizes: Sequence[int], panel: Panel) -> Iterator[str]:
    def x(n: int) -> float:
        return round(_WIDTH * math.log(n / sizes[0]) / math.log(sizes[-1] / sizes[0]), 1)

    def y(rate: float) -> float:
        return round(_HEIGHT * (1 - rate / panel.top), 1)

    yield f'<text y="-20" font-size="14" font-weight="600">{panel.title}</text>'
    yield f'<path d="M0 {y(panel.promise)}H{_WIDTH}V{_HEIGHT}H0z" fill="#dbeafe"/>'
    for rate in (panel.top * i / 4 for i in range(5)):
        yield f'<path d="M0 {y(rate)}H{_WIDTH}" stroke="#d1d5db"/>'
        yield f'<text x="-8" y="{y(rate) + 4}" text-anchor="end">{rate:.0%}</text>'
    for n in sizes:
        yield f'<text x="{x(n)}" y="{_HEIGHT + 18}" text-anchor="middle">{n:,}</text>'
    yield f'<text x="{_WIDTH / 2}" y="{_HEIGHT + 38}" text-anchor="middle">Cases</text>'
    for i, rates in reversed(list(enumerate(panel.lines.values()))):
        points = " ".join(f"{x(n)},{y(rate)}" for n, rate in zip(sizes, rates, strict=True))
        yield f'<polyline points="{points}" {_stroke(i)}/>'
