"""Staged writing, with the conditions of Windows simulated."""

import errno
import os
from pathlib import Path

import pytest

from railsift import RailsiftError
from railsift.core.outputs import check_targets, staged
from railsift.core.outputs.kinds import table_kind, text_kind

NOTE = text_kind("a note", "note")


def write_notes(*paths):
    with staged(*map(NOTE.at, paths)) as drafts:
        for draft in drafts:
            draft.write_text("note, new")


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir()}


def deny(*_, **__):
    raise PermissionError(errno.EACCES, "Access is denied")


def test_a_replaced_file_keeps_its_permissions_and_its_link(tmp_path):
    (file := tmp_path / "private.csv").touch(0o600)
    (link := tmp_path / "latest.csv").symlink_to(file)
    write_notes(link)
    assert (link.is_symlink(), file.read_text()) == (True, "note, new")
    assert file.stat().st_mode & 0o777 == 0o600


def test_one_file_of_another_kind_keeps_all_from_being_replaced(tmp_path):
    (tmp_path / "a").write_text("note, old")
    (tmp_path / "b").write_text("mine")
    with pytest.raises(RailsiftError, match="b exists and is not a note"):
        write_notes(tmp_path / "a", tmp_path / "b")
    assert contents(tmp_path) == {"a": "note, old", "b": "mine"}


def test_a_file_that_appears_during_the_work_is_kept(tmp_path):
    with pytest.raises(RailsiftError, match="not a note"), staged(NOTE.at(tmp_path / "a")):
        (tmp_path / "a").write_text("mine")
    assert contents(tmp_path) == {"a": "mine"}


def test_a_table_is_still_known_after_excel_has_saved_it(tmp_path):
    (tmp_path / "a.csv").write_bytes(b"\xef\xbb\xbfstart_m;end_m\r\n1,5;2,5\r\n")
    assert table_kind("a table", "start_m,end_m").recognises(tmp_path / "a.csv")
    assert not table_kind("a table", "start_m,reason").recognises(tmp_path / "a.csv")


def test_names_that_differ_only_in_case_are_one_file(tmp_path):
    with pytest.raises(RailsiftError, match="same path"):
        write_notes(tmp_path / "Run.csv", tmp_path / "run.csv")


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(RailsiftError, match="a device or a pipe"):
        write_notes(tmp_path / "pipe")


def test_drafts_lie_in_a_folder_like_any_other(tmp_path):
    """Windows gives a folder of mode 700 a private access list, which its files then keep."""
    (tmp_path / "plain").mkdir()
    with staged(NOTE.at(tmp_path / "a")) as (draft,):
        assert draft.parent.stat().st_mode == (tmp_path / "plain").stat().st_mode


def test_a_read_only_folder_is_tried_once_and_before_the_work(tmp_path, monkeypatch):
    tries = []
    monkeypatch.setattr(os, "mkdir", lambda path, *_: deny(tries.append(path)))
    with pytest.raises(RailsiftError, match=r"a.csv: Access is denied; choose a folder"):
        check_targets([NOTE.at(tmp_path / "a.csv")], [])
    assert len(tries) == 1


@pytest.mark.parametrize("held", "acd")
def test_a_file_that_cannot_be_replaced_is_named_and_none_changes(tmp_path, monkeypatch, held):
    for name in "acd":
        (tmp_path / name).write_text("note, old")
    replace = os.replace
    monkeypatch.setattr(os, "replace", lambda a, b: (deny if b.name == held else replace)(a, b))
    with pytest.raises(RailsiftError, match=rf"{held}: Access is denied; close .* Excel"):
        write_notes(*(tmp_path / name for name in "abcd"))
    assert contents(tmp_path) == dict.fromkeys("acd", "note, old")


def test_a_file_that_is_open_in_excel_is_refused_before_the_work(tmp_path, monkeypatch):
    (held := tmp_path / "a").write_text("note, old")
    opened = Path.open

    def open_shared(path, mode="r", *rest, **options):
        return deny() if path == held and mode != "rb" else opened(path, mode, *rest, **options)

    monkeypatch.setattr(Path, "open", open_shared)
    with pytest.raises(RailsiftError, match="Excel"):
        check_targets([NOTE.at(held)], [])
