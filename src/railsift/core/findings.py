"""Something learnt about a wheel or a sensor, rather than about the track."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Finding:
    kind: str
    text: str
    channel: str | None = None
    figures: dict[str, float | None] = field(default_factory=dict)
    doubt: bool = False
    """Whether the result may be wrong because of it. Doubts are shown first, above the defects."""
