import shutil
import time
from contextlib import contextmanager
from threading import Thread

import httpx
import pytest
from runs import four_squats
from web.browsing import chromium

import railsift
from railsift.web.app import create_server
from railsift.web.settings import ServeSettings


class App:
    """A real server on a free loopback port, with a client."""

    def __init__(self, client, address):
        self.client, self.address = client, address

    def get(self, path, **query):
        return self.client.get(f"/api/{path}", params=query)

    def post(self, path, body=None, **query):
        return self.client.post(f"/api/{path}", json=body, params=query)

    def upload(self, name, content):
        return self.client.put("/api/uploads", params={"name": name}, content=content)

    def over(self, started):
        job = started.raise_for_status().json()["id"]
        while (status := self.get(f"jobs/{job}").json())["state"] in ("running", "cancelling"):
            time.sleep(0.02)
        return status

    def run(self, path="run.parquet", **order):
        status = self.over(self.post("runs", {"reading": {"path": path}} | order))
        assert status["state"] == "done", status
        return status["id"]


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
    def serve(**changes):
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
