import subprocess
import sys

import httpx
import pytest
from fastapi.testclient import TestClient

import railsift
from railsift.web.app import create_app, create_server
from railsift.web.settings import ServeSettings

TOKEN = "a-token-for-this-test"


@pytest.fixture
def client(folder):
    """Calls the app object itself; nothing is sent anywhere."""

    def made(**changes):
        app = create_app(folder, ServeSettings().changed(changes))
        return TestClient(app, base_url="http://127.0.0.1:8710")

    return made


def test_the_command_serves_its_folder_on_loopback(folder):
    command = [sys.executable, "-m", "railsift", "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            address = process.stdout.readline().split(" at ")[-1].split(";")[0]
            assert address.startswith("http://127.0.0.1:")
            files = httpx.get(f"{address}api/files", timeout=300, trust_env=False).json()
        finally:
            process.terminate()
    assert [file["path"] for file in files] == ["run.parquet"]


@pytest.mark.parametrize("host", ["0.0.0.0", "::", "", "192.0.2.7", "depot.example"])
def test_listening_beyond_loopback_needs_a_token(host):
    with pytest.raises(railsift.RailsiftError, match="RAILSIFT_TOKEN"):
        ServeSettings().changed({"host": host})


def test_a_short_token_is_refused_without_being_shown():
    with pytest.raises(railsift.RailsiftError, match="at least 16") as refusal:
        ServeSettings().changed({"token": "guessable"})
    assert "guessable" not in str(refusal.value)


def test_with_a_token_nothing_is_answered_without_it(client):
    guarded = client(host="0.0.0.0", token=TOKEN)
    for path in ("/", "/app.js", "/api/files", "/?token=wrong", f"/api/files?token={TOKEN}"):
        assert guarded.get(path).status_code == 401
    assert guarded.get("/api/files", headers={"Authorization": f"Bearer {TOKEN}"}).is_success
    landing = guarded.get(f"/?token={TOKEN}")
    assert TOKEN not in str(landing.url)
    assert "HttpOnly" in landing.history[0].headers["set-cookie"]
    assert guarded.get("/api/files", headers={"Host": "192.0.2.7:8710"}).status_code != 403
    assert guarded.get("/api/files").is_success
    assert guarded.get("/api/files", headers={"Host": "other.example"}).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example:8710"},
        {"Host": "localhost.other.example"},
        {"Host": "192.0.2.7:8710"},
        {"Origin": "https://other.example"},
        {"Origin": "http://127.0.0.1:9000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_hosts_and_origins_are_refused(client, folder, headers):
    own = client()
    assert own.get("/api/files", headers=headers).status_code == 403
    assert own.put("/api/uploads?name=a.toml", content=b"#", headers=headers).status_code == 403
    assert not (folder / "uploads").exists()


def test_every_route_is_behind_the_token_the_host_and_the_origin(client):
    own, guarded = client(), client(token=TOKEN)
    paths = own.app.openapi()["paths"]
    assert {"/api/result/rate", "/api/setups", "/api/line/runs"} <= set(paths)
    for path, method in ((name, verb) for name in paths for verb in paths[name]):
        assert guarded.request(method, path).status_code == 401
        for headers in ({"Host": "other.example"}, {"Origin": "https://other.example"}):
            assert own.request(method, path, headers=headers).status_code == 403


def test_pages_may_load_from_no_other_host_unless_tiles_are_asked_for(client):
    policy = client().get("/").headers["content-security-policy"]
    assert policy.startswith("default-src 'none'")
    assert not any(word in policy for word in ("http", "unsafe", "*"))
    asked = client(tiles="https://tiles.example/{z}/{x}/{y}.png").get("/")
    assert asked.headers["content-security-policy"] == f"{policy} https://tiles.example"
    assert client().get("/docs").status_code == 404
    with pytest.raises(railsift.RailsiftError, match="tiles"):
        client(tiles="https://tiles.example; script-src */{z}/{x}/{y}")


def test_only_the_folder_is_read_or_written(client, folder, run_file):
    own, outside = client(), folder.parent / "outside.parquet"
    outside.write_bytes(run_file.read_bytes())
    (folder / "link.parquet").symlink_to(outside)
    (folder / ".hidden.parquet").write_bytes(run_file.read_bytes())
    sheet = own.post("/api/sheet", json={"paths": ["run.parquet"]}).json()
    inside = {key: sheet[key] for key in ("files", "table")}
    for path in ("../outside.parquet", str(outside), "link.parquet", ".hidden.parquet", "a\0b"):
        named, at = {"files": [[path, "run"]], "table": inside["table"]}, {"id": path}
        beside = inside | {"files": [["run.parquet", "run"], [path, "with"]]}
        sheet = own.post("/api/sheet", json={"paths": ["run.parquet"], "setup": path}).json()
        for problem in (sheet, own.post("/api/sheet/check", json=named).json()):
            assert "not a file in the app's folder" in problem["problem"]
        trial = {"training": path, "validation": path, "detectors": [], "features": []}
        for answer in (
            own.post("/api/sheet", json={"paths": [path]}),
            own.post("/api/sheet/previews", json={"files": named["files"], "names": ["a"]}),
            own.post("/api/setups", json=named | {"name": "a"}),
            own.post("/api/runs", json=named),
            own.post("/api/runs", json=beside),
            own.post("/api/runs", json=inside | {"model": path}),
            own.delete("/api/files", params={"name": path}),
            *(own.get(f"/api/result{part}", params=at) for part in ("", "/view", "/files")),
            own.get("/api/result/zoom", params=at | {"start_m": 0, "end_m": 1}),
            own.get("/api/result/excerpt", params=at | {"middle_m": 0, "wheel": 0}),
            own.get("/api/result/file", params=at | {"name": "events.csv", "rate": 5}),
            own.post("/api/result/rate", params=at, json={"rate": 5}),
            own.post("/api/result/name", params=at, json={"name": "a"}),
            own.post("/api/result/explanations", params=at, json={"position_m": 0, "channel": ""}),
            own.delete("/api/result", params=at),
            own.post("/api/comparisons", json=trial),
            own.get("/api/comparison", params=at),
            own.get("/api/comparison/file", params=at | {"name": "comparison.zip"}),
            own.get("/api/line", params={"store": path}),
            own.post("/api/line/runs", params={"store": path}, json={"result": ""}),
            own.post("/api/line/place?store=a", json={"tables": {"route": path}}),
        ):
            assert "not a file in the app's folder" in answer.json()["error"]
    assert [file["path"] for file in own.get("/api/files").json()] == ["run.parquet"]
    for name in ("../up.toml", "a/b.toml", "..", ""):
        assert own.put("/api/uploads", params={"name": name}, content=b"#").status_code == 400
        assert own.post("/api/setups", json=inside | {"name": name}).status_code == 400
    assert outside.exists()


def test_uploads_and_requests_are_capped(serving, folder):
    with serving(max_upload_mb=0.01) as app:
        declared = app.upload("big.csv", b"1,2\n" * 5000)
        streamed = app.upload("big.csv", iter([b"1,2\n" * 1000] * 5))
    for answer in (declared, streamed):
        assert "over the upload limit of 0.01 MB" in answer.json()["error"]
    assert [path.name for path in folder.iterdir()] == ["run.parquet"]


def test_only_an_upload_may_be_long(client):
    assert client().post("/api/sheet", json={"paths": ["x" * 2**20]}).status_code == 413


def test_a_port_in_use_gets_a_sentence(app, folder):
    with pytest.raises(railsift.RailsiftError, match="another --port"):
        create_server(folder, ServeSettings(port=httpx.URL(app.address).port))
