"""The validated options of a keyword query."""

import math
from dataclasses import dataclass

from rrw_cli.errors import UsageError
from rrw_cli.keywords.significance import SIGNIFICANCE_FORMULAS
from rrw_cli.messages import Parameter
from rrw_cli.walks.levels import DEFAULT_MEASURE, Measure, validate_level

SIGNIFICANCES = ("vote", *SIGNIFICANCE_FORMULAS)


@dataclass(frozen=True)
class KeywordOptions:
    """How to score and select keywords.

    Attributes:
        n: The maximum number of proposals per item.
        significance: The scoring method, one of `SIGNIFICANCES`.
        threshold: The minimum score of a proposal.
        level: If given, only members of the item's context at this cutoff are counted.
        measure: The level measure.
    """

    n: int = 5
    significance: str = "vote"
    threshold: float = 0.0
    level: float | None = None
    measure: Measure = DEFAULT_MEASURE

    def __post_init__(self) -> None:
        validate_level(self.level, self.measure)
        if self.significance not in SIGNIFICANCES:
            raise UsageError(
                t"{Parameter('significance')} must be one of {', '.join(SIGNIFICANCES)}, "
                t"not {self.significance!r}"
            )
        if self.n < 1:
            raise UsageError(t"{Parameter('n')} must be at least 1, not {self.n}")
        if not 0 <= self.threshold < math.inf:
            raise UsageError(
                t"{Parameter('threshold')} must be finite and at least 0, not {self.threshold}"
            )

    @property
    def uses_levels(self) -> bool:
        """Whether the proposals depend on the walks."""
        return self.significance != "vote" or self.level is not None
