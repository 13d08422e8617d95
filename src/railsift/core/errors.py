"""The error that users are meant to see."""


class RailsiftError(Exception):
    """A problem that the user can mend, told in one sentence: the cause, then the remedy.

    The remedy is in the caller's terms: a keyword in Python, a flag on the command line, a field
    in the app. Any other exception from railsift is a fault of railsift's.

    Parameters
    ----------
    *args
        The sentence, which `str(error)` gives back.

    Examples
    --------
    >>> import railsift
    >>> try:
    ...     railsift.write("run.csv", "run.parquet")
    ... except railsift.RailsiftError as error:
    ...     print(error)
    In write(), `recording` cannot be 'run.csv'; give a recording from `railsift.read`.
    """


class BadValueError(RailsiftError):
    """One value that is refused, with enough apart from the sentence for a form to point at it."""

    def __init__(self, sentence: str, field: str = "", reason: str = "") -> None:
        super().__init__(sentence)
        self.field, self.reason = field, reason
