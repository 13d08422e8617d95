import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from railsift import cli


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def railsift_command(monkeypatch, capsys, tmp_path):
    """Runs the command line in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli.gc, "freeze", lambda: None)
    monkeypatch.setattr(cli.gc, "set_threshold", lambda count: None)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["railsift", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            cli.main()
        out, err = capsys.readouterr()
        code = stop.value.code
        return (
            Outcome(1, out, err + code) if isinstance(code, str) else Outcome(code or 0, out, err)
        )

    return run


@pytest.fixture
def outside_data():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("no recordings from other software are at hand")
    return folder
