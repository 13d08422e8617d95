"""Phrases that several messages share."""


def counted(count: int, noun: str) -> str:
    """The count with its noun.

    >>> counted(1, "site"), counted(1200, "defect")
    ('1 site', '1,200 defects')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def share_as_percent(share: float) -> str:
    """A share of track, rounded down so that only the whole of it reads as 100%.

    >>> share_as_percent(0.99996), share_as_percent(1)
    ('99.9%', '100%')
    """
    return f"{int(round(share * 1000, 6)) / 10:g}%"
