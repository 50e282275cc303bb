"""Opens reports in headless Chromium, from a server on this machine."""

import json
import os
import re
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import sensorkiln
from firmware_tests.tools import need, need_compiler
from tests.lots import pilot_model, simulated_lot

WIDTHS = {"laptop": 1366, "phone": 360}
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    *["--no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0),
]
# Frames give exact widths, which a headless window does not below 500 pixels.
MEASURE = """<script>onload = () => { document.body.textContent = JSON.stringify(
  [...document.querySelectorAll("iframe")].map(({contentWindow: frame}) => {
    const root = frame.document.documentElement;
    return {
      overflow: root.scrollWidth - root.clientWidth,
      requests: frame.performance.getEntriesByType("resource").length,
      plots: [...root.querySelectorAll("svg")].filter(svg => svg.clientWidth > 280).length,
    };
  })); };</script>"""


def measure(folder, page_names):
    frames = (
        f'<iframe src="{name}" width="{width}" height="800"></iframe>'
        for name in page_names
        for width in WIDTHS.values()
    )
    (folder / "frames.html").write_text(f"<!DOCTYPE html>{MEASURE}<body>{''.join(frames)}")
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/frames.html"
        profile = f"--user-data-dir={folder / 'profile'}"
        try:
            command = [need("chromium"), *FLAGS, profile, "--dump-dom", address]
            dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
        finally:
            server.shutdown()
    return json.loads(re.search("<body>(.*)</body>", dom)[1])


def test_reports_fit_the_screen_and_ask_for_nothing(plant, tmp_path):
    need("chromium")
    need_compiler()
    frame = plant.rename(columns={"flow": "PLANT1_" * 12 + "FLOW"})
    model = sensorkiln.fit(frame, "level", method="ts", settings={"n_rules": 3})
    report = sensorkiln.report(sensorkiln.export(model, tmp_path / "tank"), model=model)
    lot = simulated_lot(["a", "b" * 60])
    sensorkiln.calibrate(pilot_model(), lot, unit="serial", tolerance=1e-3, folder=tmp_path / "lot")
    for name, path in {"tank.html": report, "lot.html": tmp_path / "lot/report.html"}.items():
        # The page's own policy would block a request before it could be counted.
        page = re.sub(b"<meta http-equiv.*>", b"", path.read_bytes())
        (tmp_path / name).write_bytes(page)
    (tmp_path / "faulty.html").write_text('<img src="logo.png"><hr style="width: 2000px">')

    *found, _, faulty = measure(tmp_path, ["tank.html", "lot.html", "faulty.html"])
    assert found == [{"overflow": 0, "requests": 0, "plots": plots} for plots in (8, 8, 2, 2)]
    assert faulty["overflow"] > 0
    assert faulty["requests"] == 1
