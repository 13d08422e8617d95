"""The saved reports in Firefox. Their pages are empty until their script has drawn them."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from lines import store_in
from matplotlib.image import imread
from runs import joints, simulated

import railsift
from railsift import line
from railsift.report.exports import export

SIGNAL, IMMEDIATE, CHOSEN_ROW = (0x0B, 0x62, 0xA4), (0x7A, 0x0C, 0x3D), (0xFF, 0xF3, 0xCF)
REFUSAL = (0xFB, 0xEC, 0xEF)
PREFERENCES = {
    # A new profile would otherwise call on its maker's servers.
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "devtools.console.stdout.content": True,
}


def count_pixels(page, *colours):
    """How many pixels of each colour Firefox draws."""
    firefox = shutil.which("firefox-esr") or shutil.which("firefox")
    if firefox is None:
        pytest.skip("Firefox is not on PATH; on Debian, run: apt-get install firefox-esr")
    (profile := page.with_name("profile")).mkdir()
    lines = (f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    picture = page.with_suffix(".png")
    command = [firefox, "--headless", "--offline", "--no-remote", "--profile", profile]
    command += ["--window-size", "1366", "--screenshot", picture, page.as_uri()]
    told = subprocess.run(command, capture_output=True, text=True, timeout=180, check=True)
    assert page.name not in told.stdout + told.stderr  # An error in a script names its page.
    pixels = np.round(255 * imread(picture)[..., :3])
    return [(pixels == colour).all(axis=2).sum() for colour in colours]


def test_a_runs_report_draws_in_firefox(tmp_path):
    railsift.save(railsift.detect(simulated(joints(200, 500, depth_mm=4), km=0.8)), tmp_path)
    *drawn, refusals = count_pixels(
        tmp_path / "report.html", SIGNAL, IMMEDIATE, CHOSEN_ROW, REFUSAL
    )
    assert min(drawn) > 2000
    assert refusals < 100


def test_a_lines_report_draws_in_firefox(tmp_path):
    export(line.work_list(store_in(tmp_path, runs=1)), page := tmp_path / "line.html")
    signal, chosen_row = count_pixels(page, SIGNAL, CHOSEN_ROW)
    assert signal > 300
    assert chosen_row > 2000
