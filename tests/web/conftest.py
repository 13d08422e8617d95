import shutil
from contextlib import contextmanager
from threading import Thread

import httpx
import pytest
from runs import four_squats
from web.asking import App
from web.browsing import chromium

import railsift
from railsift.web.app import create_server
from railsift.web.settings import ServeSettings


@pytest.fixture(scope="session")
def run_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("runs") / "run.parquet"
    railsift.write(four_squats(), path)
    return path


@pytest.fixture
def folder(tmp_path, run_file):
    (home := tmp_path / "served").mkdir()
    shutil.copy(run_file, home)
    return home


@pytest.fixture
def serving(folder):
    @contextmanager
    def serve(after=None, **changes):
        """With `after`, it is a restart of that app, at its address."""
        changes |= {"port": httpx.URL(after.address).port} if after else {}
        server, listener, address = create_server(folder, ServeSettings(port=0).changed(changes))
        thread = Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            with httpx.Client(base_url=address, timeout=300, trust_env=False) as client:
                client.get("/icon.svg")
                yield App(client, address)
        finally:
            server.should_exit = True
            thread.join()

    return serve


@pytest.fixture
def app(serving):
    with serving() as running:
        yield running


@pytest.fixture(scope="module")
def browser():
    with chromium() as running:
        yield running
