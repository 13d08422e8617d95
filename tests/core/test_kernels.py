import pkgutil
import sys
import threading
from importlib import import_module, invalidate_caches
from pathlib import Path

from numba.core import caching
from numba.extending import is_jitted

import railsift
from railsift.core.kernels import THREADS_VARIABLE, _checksum_source, kernel, map_on_cores

LAYERS = ("dsp", "preprocess", "detectors", "diagnosis", "pipeline", "simulation", "line", "study")


def test_a_kernel_works_where_no_cache_folder_is_writable(monkeypatch):
    def refuse(self):
        raise PermissionError

    monkeypatch.setattr(caching._CacheLocator, "ensure_cache_path", refuse)

    @kernel
    def double(value):
        return 2 * value

    assert double(21) == 42
    assert double.stats.cache_path is None


def source_of(function):
    return Path(function.__code__.co_filename)


def watched_by(function):
    is_folder_kernel = function.__qualname__ != function.__name__
    return source_of(function).parent if is_folder_kernel else source_of(function)


def test_a_folder_kernel_notices_an_edit_to_another_file(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    head = "from railsift.core.kernels import folder_kernel\n"
    (tmp_path / "outer.py").write_text(
        f"{head}from inner import inner\n@folder_kernel\ndef outer(): return inner()"
    )
    for value, cache_hits in ((1, 0), (22, 0), (22, 1)):
        (tmp_path / "inner.py").write_text(f"{head}@folder_kernel\ndef inner(): return {value}")
        _checksum_source.cache_clear()
        invalidate_caches()
        outer = import_module("outer").outer
        assert (outer(), outer.stats.cache_hits.total()) == (value, cache_hits)
        del sys.modules["outer"], sys.modules["inner"]


def test_a_kernel_calls_only_kernels_whose_edits_its_cache_notices():
    """The cache would keep a stale copy of any other."""
    kernels = [
        value.py_func
        for layer in LAYERS
        for found in pkgutil.walk_packages(
            [f"{railsift.__path__[0]}/{layer}"], f"railsift.{layer}."
        )
        for value in vars(import_module(found.name)).values()
        if is_jitted(value)
    ]
    foreign = [
        (function.__name__, name)
        for function in kernels
        for name in function.__code__.co_names
        if is_jitted(called := function.__globals__.get(name))
        and watched_by(function)
        not in (source_of(called.py_func), source_of(called.py_func).parent)
    ]
    assert len(kernels) > 30
    assert foreign == []


def test_the_pool_keeps_order_and_takes_only_a_few_items_ahead(monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, "2")
    items = iter(range(100))
    doubled = map_on_cores(lambda item: 2 * item, items)
    assert [next(doubled) for _ in range(5)] == [0, 2, 4, 6, 8]
    assert next(items) < 10


def test_a_process_held_to_one_core_starts_no_thread(monkeypatch):
    monkeypatch.setenv(THREADS_VARIABLE, "1")
    assert set(map_on_cores(lambda _: threading.get_ident(), range(5))) == {threading.get_ident()}
