"""The marks that a judge is held to, and how long a calibration counts."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from pydantic import Field

from jurat.settings import Fraction, Settings


class CalibrationConfig(Settings):
    """The `calibration` section."""

    min_kappa: Fraction = 0.6
    """A trusted judge's kappa is at least this. For a graded judge it is the quadratic kappa."""
    min_kappa_low: Fraction = 0.4
    """The lower end of a trusted judge's interval for kappa is at least this."""
    min_failure_recall: Fraction = 0.7
    """A trusted judge catches at least this share of the labelled failures."""
    min_failures: Annotated[int, Field(ge=1)] = 10
    """No judge is trusted on fewer labelled failures."""
    min_rater_agreement: Fraction = 0.4
    """With Krippendorff's alpha below this, the raters disagree too much for any judge to succeed."""
    pass_marks: dict[str, float] = {}
    """By graded metric, the worst score that is not a failure. The middle of the scale by default."""
    expiry_days: Annotated[int, Field(ge=1)] = 90
    """A calibration goes stale this long after the judge was last asked afresh."""
    file: Path = Path("calibration.jsonl")
    """Where `jurat calibrate --freeze` writes the calibrations and their labels, and `jurat run` reads them."""
