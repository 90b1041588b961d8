"""The thresholds that a judge is held to, and how long a calibration counts."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from pydantic import Field

from jurat.errors import InputError
from jurat.records import MetricInfo
from jurat.settings.base import Fraction, Settings


class CalibrationConfig(Settings):
    """The `calibration` section."""

    min_kappa: Fraction = 0.6
    """A trusted judge's kappa is at least this. For a graded judge it is the quadratic-weighted kappa."""
    min_kappa_low: Fraction = 0.4
    """The lower end of a trusted judge's interval for kappa is at least this."""
    min_failure_recall: Fraction = 0.7
    """A trusted judge catches at least this share of the labelled failures."""
    min_failure_recall_low: Fraction | None = None
    """The lower end of the interval for that share is above this. Top-ups of labels widen the interval.
    By default it is 0.6, or 0.1 under `min_failure_recall` where that is less."""
    min_failures: Annotated[int, Field(ge=1)] = 10
    """No judge is trusted on fewer labelled failures."""
    min_rater_agreement: Fraction = 0.4
    """With Krippendorff's alpha below this, the raters disagree too much for any judge to succeed."""
    pass_marks: dict[str, float] = {}
    """By graded metric, the worst score that is not a failure. The middle of the scale by default."""
    expiry_days: Annotated[int, Field(ge=1)] = 90
    """A calibration goes stale this long after the judge was last asked afresh."""
    file: Path = Path("calibration.jsonl")
    """Where `jurat calibrate --freeze` writes calibrations and their labels, and `jurat run` reads them.
    A file that is named here must exist."""

    @property
    def recall_floor(self) -> float:
        """`min_failure_recall_low`, with its default worked out."""
        if self.min_failure_recall_low is not None:
            return self.min_failure_recall_low
        return min(0.6, round(self.min_failure_recall - 0.1, 9))

    def frozen_file(self, root: Path) -> Path:
        """Only the default file may be absent. A misspelt name would otherwise lose an untrusted judge."""
        path = root / self.file
        if "file" in self.model_fields_set and not path.exists():
            raise InputError(
                f"There is no file {path}, which `calibration` names as its `file`. Correct the name, or "
                "leave the key out until `jurat calibrate --freeze` is to write the file."
            )
        return path

    def thresholds(self) -> dict[str, float]:
        """The settings that decide whether a judge is trusted."""
        stated = {name: value for name, value in self if name.startswith("min_")}
        return stated | {"min_failure_recall_low": self.recall_floor}

    def pass_mark(self, info: MetricInfo) -> float:
        """A worse score is a failure: by default a fail, a lost pair, or 1 and 2 out of 5."""
        low, high = info.scale
        mark = self.pass_marks.get(info.name, (low + high) / 2)
        if info.name in self.pass_marks and info.kind != "graded":
            raise InputError(f"A pass mark is for graded scores, and {info.name!r} is not graded. Remove it.")
        if not (low <= mark < high if info.lower_is_better else low < mark <= high):
            raise InputError(
                f"The pass mark {mark:g} does not split the scale of {info.name!r}, {low:g} to {high:g}, "
                "into passes and failures. Give the worst score that is acceptable."
            )
        return mark
