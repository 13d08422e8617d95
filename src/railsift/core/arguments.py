"""Check a public function's arguments against its annotations, before any work is done.

Without this, a path in place of a recording fails deep inside the pipeline, with an error about
an attribute that the caller has never heard of.
"""

import difflib
import inspect
import reprlib
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import wraps
from numbers import Integral, Real
from os import PathLike
from types import NoneType, UnionType
from typing import Any, Literal, ParamSpec, TypeVar, Union, Unpack, cast, get_args, get_origin

from railsift.core.errors import RailsiftError

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")

_NUMBERS: dict[object, type] = {int: Integral, float: Real}
"""These also cover NumPy's numbers."""
_LISTS = (Sequence, Iterable, Collection)
_DESCRIPTIONS = {
    "Callable": "a function",
    "Campaign": "a campaign from `railsift.campaign`",
    "Comparison": "a comparison from `railsift.compare`",
    "Explanation": "an explanation from `railsift.explain`",
    "Ranking": "a ranking from `railsift.study.ranking.rank_features`",
    "Tuning": "a tuning from `railsift.tune`",
    "DataFrame": "a DataFrame",
    "Feed": "a feed from `railsift.io.feeds.follow`",
    "Design": "a `railsift.Design`",
    "Injection": "a `railsift.Injection`",
    "Mapping": "a dict",
    "Model": "a model from `railsift.train` or `railsift.load_model`",
    "Path": "a `pathlib.Path`",
    "PathLike": "a path",
    "Recording": "a recording from `railsift.read`",
    "Result": "a result from `railsift.detect`",
    "Scenario": "a `railsift.Scenario`",
    "Settings": "a `railsift.Settings`, or keywords such as `detector=`",
    "WorkList": "a work list from `railsift.line.work_list`",
    "bool": "True or False",
    "date": "a `datetime.date`",
    "float": "a number",
    "int": "a whole number",
    "str": "a string",
}
"""What to give for each type. They are listed by name, since most are defined above `core`."""


def checked(function: Callable[Arguments, Outcome]) -> Callable[Arguments, Outcome]:
    """Make `function` refuse unknown keywords and arguments of a wrong type with a remedy.

    A parameter is left unchecked if it is annotated as `Any`, as a protocol or with a string.
    """
    signature, subject = inspect.signature(function), f"{function.__qualname__}()"
    annotations: dict[str, Any] = {}
    takes_any_keyword = False
    for name, parameter in signature.parameters.items():
        if get_origin(parameter.annotation) is Unpack:
            annotations |= get_args(parameter.annotation)[0].__annotations__
        elif parameter.kind is parameter.VAR_KEYWORD:
            takes_any_keyword = True
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            annotations[name] = parameter.annotation
    positional = [
        name
        for name, parameter in signature.parameters.items()
        if parameter.kind in (parameter.POSITIONAL_ONLY, parameter.POSITIONAL_OR_KEYWORD)
    ]

    def accept(name: str, value: object) -> object:
        if name not in annotations:
            if takes_any_keyword:
                return value
            raise RailsiftError(
                f"{subject} has no keyword `{name}`; {_suggest(name, annotations)}."
            )
        if _takes_list(annotations[name]) and _is_other_sequence(value):
            value = list(cast(Iterable[object], value))
        if not _fits(value, annotations[name]):
            raise RailsiftError(
                f"In {subject}, `{name}` cannot be {_show(value)}; "
                f"give {_describe(annotations[name])}."
            )
        return value

    @wraps(function)
    def call(*given: Any, **given_keywords: Any) -> Outcome:
        arguments: Any = (*map(accept, positional, given), *given[len(positional) :])
        keywords: Any = {name: accept(name, value) for name, value in given_keywords.items()}
        try:
            signature.bind(*arguments, **keywords)
        except TypeError as error:
            usage = ", ".join(positional) + ", ..." * (len(annotations) > len(positional))
            raise RailsiftError(
                f"Cannot call {subject}: {error}; call it as {function.__name__}({usage})."
            ) from None
        return function(*arguments, **keywords)

    return call


def _takes_list(annotation: Any) -> bool:
    is_union = get_origin(annotation) in (Union, UnionType)
    members = get_args(annotation) if is_union else (annotation,)
    return any(get_origin(member) in _LISTS for member in members)


def _is_other_sequence(value: object) -> bool:
    """Whether it is a generator, a NumPy vector or a Series, which is as good as a list."""
    return isinstance(value, Iterator) or getattr(value, "ndim", None) == 1


def _fits(value: object, annotation: Any) -> bool:
    origin, members = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        return any(_fits(value, member) for member in members)
    if origin is Literal:
        return isinstance(value, str | int) and value in members
    if origin is bool:
        return getattr(value, "ndim", 0) == 0 and value in (True, False)
    if origin in _NUMBERS:
        return isinstance(value, _NUMBERS[origin]) and not isinstance(value, bool)
    if origin in _LISTS:
        if isinstance(value, str | bytes | Mapping) or getattr(value, "ndim", 1) != 1:
            return False
        return isinstance(value, Collection) and all(_fits(item, members[0]) for item in value)
    if origin in (Any, inspect.Parameter.empty) or getattr(origin, "_is_protocol", False):
        return True
    return not isinstance(origin, type) or isinstance(value, origin)


def _describe(annotation: Any) -> str:
    origin, members = get_origin(annotation) or annotation, get_args(annotation)
    if origin in (Union, UnionType):
        choices = [_describe(member) for member in members if member is not NoneType]
        if _DESCRIPTIONS[PathLike.__name__] in choices:
            choices = [choice for choice in choices if choice != _DESCRIPTIONS["str"]]
        return ", or ".join(choices)
    if origin is Literal:
        return f"one of {', '.join(map(repr, members))}"
    if origin in _LISTS:
        return f"a list in which each item is {_describe(members[0])}"
    name = getattr(origin, "__name__", str(origin))
    return _DESCRIPTIONS.get(name, f"an instance of `{name}`")


def _show(value: object) -> str:
    """The value itself if it is short and plain, and else its type."""
    if isinstance(value, PathLike):
        return repr(str(value))
    if isinstance(value, str | Real | NoneType):
        return repr(value)[:200]
    if isinstance(value, list | tuple) and all(isinstance(item, str | Real) for item in value):
        return reprlib.repr(value)
    return f"this {type(value).__name__}"


def _suggest(name: str, keywords: Iterable[str]) -> str:
    known = [keyword for keyword in keywords if keyword != "self"]
    if close := difflib.get_close_matches(name, known, n=1):
        return f"perhaps you mean `{close[0]}`"
    return f"choose from {', '.join(known)}"
