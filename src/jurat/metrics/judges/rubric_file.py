"""A rubric as it is written, and the checks that it must pass on loading."""

from __future__ import annotations

import re
from collections import Counter
from importlib.resources import as_file, files
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, ValidationInfo, field_validator

from jurat.errors import InputError, unknown
from jurat.formats.files.yaml_file import line_of, load_yaml
from jurat.records import HARD_FAIL
from jurat.settings.base import OneOrMore, Settings, project_root

SHIPPED_RUBRICS = ("policy_qa", "code_generation", "customer_support", "marketing_copy", "data_analysis")
MOST_LEVELS = 101
HARD_FAILS = "Hard fails, any of which puts the total at the bottom of its scale:"
CAPS, NOTES, THE_TOTAL = "Caps:", "Notes:", "the total"
_RANGE = re.compile(r"\s*(-?\d+)\s*(?:[-–:~]|\.\.|to)\s*(-?\d+)\s*")


def _bounds(value: Any) -> Any:
    """`1-5` or `1:5` as a pair of numbers."""
    found = _RANGE.fullmatch(value) if isinstance(value, str) else None
    return found.groups() if found else value


def _rising(bounds: tuple[int, int]) -> tuple[int, int]:
    if bounds[0] >= bounds[1]:
        raise ValueError("write the range from low to high, such as [1, 5]")
    return bounds


def _name(name: str) -> str:
    if not re.fullmatch(r"[^\s.\"\\]([^\n.\"\\]*\S)?", name) or name.lower() in (HARD_FAIL, "total"):
        raise ValueError(f"{name!r} cannot be a name here; choose another, with no dot or quotation mark")
    return name


def _named(conditions: Any) -> Any:
    """A plain list of conditions is numbered."""
    if isinstance(conditions, list | tuple):
        return {f"condition_{i}": condition for i, condition in enumerate(conditions, 1)}
    return conditions


def _distinct(named: dict[str, Any]) -> dict[str, Any]:
    if len({name.lower() for name in named}) < len(named):
        raise ValueError("two names differ only in letter case")
    return named


Range = Annotated[tuple[int, int], BeforeValidator(_bounds), AfterValidator(_rising)]
PartName = Annotated[str, AfterValidator(_name)]
Text = Annotated[str, Field(pattern=r"\S"), AfterValidator(str.strip)]


class Dimension(Settings):
    """One quality that is scored by itself."""

    description: str = ""
    """What it measures."""
    range: Range
    """The lowest and highest score, in whole numbers."""
    anchors: dict[str, Text]
    """What earns each level. On a wide range, a key may be a band such as `0-10`."""

    @field_validator("range")
    @classmethod
    def _narrow(cls, bounds: tuple[int, int]) -> tuple[int, int]:
        if bounds[1] - bounds[0] >= MOST_LEVELS:
            raise ValueError(f"a dimension can have at most {MOST_LEVELS} levels")
        return bounds

    @field_validator("anchors")
    @classmethod
    def _cover_the_range(cls, anchors: dict[str, str], info: ValidationInfo) -> dict[str, str]:
        if "range" not in info.data:
            return anchors
        low, high = info.data["range"]
        covered: Counter[int] = Counter()
        for key in anchors:
            band = (key, key) if re.fullmatch(r"-?\d+", key) else _bounds(key)
            if isinstance(band, str) or not low <= int(band[0]) <= int(band[1]) <= high:
                raise ValueError(f"the anchor {key!r} is not a level or a band from {low} to {high}")
            covered.update(range(int(band[0]), int(band[1]) + 1))
        if bare := [str(level) for level in range(low, high + 1) if not covered[level]]:
            raise ValueError(f"there is no anchor for {', '.join(bare)}; say what earns each level")
        if twice := [str(level) for level in covered if covered[level] > 1]:
            raise ValueError(f"two anchors cover {', '.join(twice)}")
        return anchors


class Cap(Settings):
    """A ceiling that holds when a condition is met."""

    when: Text
    """The condition."""
    dimension: str | None = None
    """The dimension that is capped. By default, the total."""
    at_most: int
    """The highest score that can then be given."""


class Rubric(Settings):
    """Dimensions whose scores are added up, with the conditions that override them."""

    dimensions: Annotated[dict[PartName, Dimension], Field(min_length=1), AfterValidator(_distinct)]
    """What is scored, by name."""
    total: Range | None = None
    """The range that the dimensions should add up to, as a check."""
    hard_fails: Annotated[dict[PartName, Text], BeforeValidator(_named), AfterValidator(_distinct)] = {}
    """Conditions that put the total at the bottom of its scale, and are counted apart."""
    caps: Annotated[dict[PartName, Cap], BeforeValidator(_named), AfterValidator(_distinct)] = {}
    """Ceilings on a dimension or on the total."""
    notes: OneOrMore[Text] = ()
    """Advice to the judge."""

    @field_validator("total")
    @classmethod
    def _adds_up(cls, total: tuple[int, int] | None, info: ValidationInfo) -> tuple[int, int] | None:
        if total and "dimensions" in info.data and total != (added := _added(info.data["dimensions"])):
            raise ValueError(f"the dimensions add up to {list(added)}, not {list(total)}")
        return total

    @field_validator("caps")
    @classmethod
    def _caps_can_bind(cls, caps: dict[str, Cap], info: ValidationInfo) -> dict[str, Cap]:
        dimensions = info.data.get("dimensions", {})
        for name, cap in caps.items() if dimensions else ():
            if cap.dimension is not None and cap.dimension not in dimensions:
                raise ValueError(f"{name}: {unknown('dimension', cap.dimension, dimensions)}")
            low, high = dimensions[cap.dimension].range if cap.dimension else _added(dimensions)
            if not low <= cap.at_most < high:
                raise ValueError(f"{name}: at_most must be from {low} to {high - 1}")
        return caps

    @property
    def scale(self) -> tuple[int, int]:
        return _added(self.dimensions)

    def text(self) -> str:
        """The rubric as a judge, or a person who labels, reads it. `rubric_text.py` reads it back."""
        blocks = []
        for name, dimension in self.dimensions.items():
            low, high = dimension.range
            heading = f'Dimension "{name}", from {low} to {high}. {dimension.description}'.rstrip()
            blocks.append([heading, *(f"  {level}: {text}" for level, text in dimension.anchors.items())])
        if self.hard_fails:
            fails = [f'  "{name}": {text}' for name, text in self.hard_fails.items()]
            blocks.append([HARD_FAILS, *fails])
        if self.caps:
            caps = [
                f'  "{name}" ({cap.dimension or THE_TOTAL} is then at most {cap.at_most}): {cap.when}'
                for name, cap in self.caps.items()
            ]
            blocks.append([CAPS, *caps])
        if self.notes:
            blocks.append([NOTES, *(f"  - {note}" for note in self.notes)])
        return "\n\n".join("\n".join(block) for block in blocks)


def _added(dimensions: dict[str, Dimension]) -> tuple[int, int]:
    return sum(d.range[0] for d in dimensions.values()), sum(d.range[1] for d in dimensions.values())


def load_rubric(path: Path) -> Rubric:
    """Read a rubric file, or raise an `InputError` that names each fault's line."""
    document = load_yaml(path)
    if not isinstance(document, dict):
        raise InputError(f"{path}:1: a rubric is a YAML mapping with the key `dimensions`.")
    try:
        return Rubric.model_validate(document)
    except ValidationError as error:
        faults = []
        for fault in error.errors():
            keys = [key for key in fault["loc"] if key != "[key]"]
            message = fault["msg"].removeprefix("Value error, ")
            if fault["type"] == "extra_forbidden":
                sections = {"dimensions": Dimension.model_fields, "caps": Cap.model_fields}
                message = unknown("key", str(keys[-1]), sections.get(str(keys[0]), Rubric.model_fields))
            place = f"{path}:{line_of(document, keys)}: {'.'.join(map(str, keys))}"
            faults.append(f"{place}: {message}{'' if message[-1] in '.?' else '.'}")
        raise InputError("\n".join(faults[:10])) from None


def rubric_from(value: Any, info: ValidationInfo) -> Any:
    """A pydantic validator that turns a shipped rubric's name, or a path, into its rubric."""
    if not isinstance(value, str | Path):
        return value
    if "{{" in str(value):
        raise ValueError(
            f'`rubric` names a file. For a text in each case, write {{type: judge, criterion: "{value}"}}'
        )
    if value in SHIPPED_RUBRICS:
        with as_file(files(__package__) / "rubrics" / f"{value}.yaml") as shipped:
            return load_rubric(shipped)
    path = project_root(info) / Path(value).expanduser()
    if not path.is_file():
        raise ValueError(f"there is no file {path}. {unknown('shipped rubric', str(value), SHIPPED_RUBRICS)}")
    return load_rubric(path)
