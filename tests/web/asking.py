"""Requests to a running app, as its pages send them."""

import time

import pandas as pd


def table(packed):
    return pd.DataFrame(packed["$table"])


class App:
    """A real server on a free loopback port, with a client."""

    def __init__(self, client, address):
        self.client, self.address = client, address

    def get(self, path, **query):
        return self.client.get(f"/api/{path}", params=query)

    def post(self, path, body=None, **query):
        return self.client.post(f"/api/{path}", json=body, params=query)

    def delete(self, path, **query):
        return self.client.delete(f"/api/{path}", params=query)

    def upload(self, name, content):
        return self.client.put("/api/uploads", params={"name": name}, content=content)

    def over(self, started):
        """The last status of a job, given as its first status or as the answer that holds that."""
        job = started if isinstance(started, dict) else started.raise_for_status().json()
        while job["state"] in ("running", "cancelling"):
            time.sleep(0.02)
            job = self.get(f"jobs/{job['id']}").json()
        return job

    def sheet(self, *paths, **opening):
        return self.post("sheet", {"paths": paths, **opening}).raise_for_status().json()

    def filled(self, *paths, **opening):
        """The form as it opens, ready to be sent."""
        sheet = self.sheet(*paths, **opening)
        return {key: sheet[key] for key in ("files", "opening", "table")}

    def start(self, *paths, **order):
        started = self.post("runs", self.filled(*paths) | order)
        assert started.is_success, started.text
        return started.json()

    def run(self, path="run.parquet", **order):
        """Scan one run, and return the id of its result."""
        status = self.over(self.start(path, **order)[0])
        assert status["state"] == "done", status
        return status["result"]

    def events(self, id):
        return table(self.get("result/view", id=id).raise_for_status().json()["events"])

    def set_rate(self, id, rate):
        return self.over(self.post("result/rate", {"rate": rate}, id=id))
