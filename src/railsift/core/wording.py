"""Phrases that several messages share."""


def counted(count: int, noun: str) -> str:
    """The count with its noun.

    >>> counted(1, "site"), counted(1200, "defect")
    ('1 site', '1,200 defects')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"
