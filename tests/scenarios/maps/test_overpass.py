import logging
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs

import osmium
import pytest

from scenarios.errors import InputError
from scenarios.maps import overpass
from scenarios.maps.generate import generate_osm
from scenarios.maps.load import load_map
from scenarios.schema import MapSpec, MapStyle, Place

BOX = (12.5, 41.9, 12.51, 41.91)
HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<osm version="0.6" generator="Overpass API"><note>ODbL</note><meta osm_base="2026-01-01T00:00:00Z"/>"""
ROAD = """<node id="1" lat="41.901" lon="12.501"/><node id="2" lat="41.902" lon="12.502"/>
<way id="3"><nd ref="1"/><nd ref="2"/><tag k="highway" v="primary"/><tag k="name" v="Via Città"/></way>"""
REMARK = "<remark> runtime error: Query timed out </remark>"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        query = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["data"][0]
        server.requests.append((self.headers["User-Agent"], query))
        server.overlapped |= server.busy
        server.busy = True
        server.closing.wait(server.delay_s)
        server.busy = False
        if not server.closing.is_set():
            body = server.body.encode()
            self.send_response(server.status)
            self.send_header("Content-Length", str(len(body) + server.missing_bytes))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        vars(server).update(status=200, body=f"{HEAD}{ROAD}</osm>", missing_bytes=0, delay_s=0)
        vars(server).update(requests=[], busy=False, overlapped=False, closing=threading.Event())
        monkeypatch.setenv("COSIM_OVERPASS_URL", f"http://127.0.0.1:{server.server_port}/api/interpreter")
        monkeypatch.setenv("COSIM_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.closing.set()
        server.shutdown()


@pytest.fixture
def path(tmp_path):
    return tmp_path / "maps" / "district.osm"


def assert_fails(path, cause):
    with pytest.raises(InputError, match=f"{cause}.*--map FILE.*--map generated"):
        overpass.download(path, BOX)
    assert not list(path.parent.glob("*"))


@pytest.mark.parametrize("suffix", [".osm", ".osm.gz", ".osm.pbf"])
def test_the_reply_is_stored_with_its_bounds(server, path, suffix):
    overpass.download(path.with_suffix(suffix), BOX)
    stored = osmium.FileProcessor(path.with_suffix(suffix))
    assert str(stored.header.box()) == "(12.5000000/41.9000000 12.5100000/41.9100000)"
    assert [(item.id, item.tags.get("name")) for item in stored] == [(1, None), (2, None), (3, "Via Città")]


def test_the_request_names_us_and_asks_for_whole_objects(server, path):
    overpass.download(path, BOX)
    [(agent, query)] = server.requests
    assert agent.startswith("v2x-cosim/")
    for selector in ('way["highway"]', 'relation["building"]', 'way["natural"="wood"]', '["type"="restriction"]'):
        assert f"{selector}(41.9000000,12.5000000,41.9100000,12.5100000);" in query
    assert query.endswith("(._;>;);out body;")


def test_a_map_is_downloaded_once_and_imported(server, tmp_path):
    spec = MapSpec(centre=Place(lat=41.9, lon=12.5), size_m=300)
    generate_osm(tmp_path / "served.osm", spec.centre, 300, MapStyle())
    server.body = (tmp_path / "served.osm").read_text()
    assert len(load_map(spec).buildings) == len(load_map(spec).buildings) > 20
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"body": f"{HEAD}{REMARK}</osm>"}, "Query timed out"),
        ({"body": f"{HEAD}{ROAD}{REMARK}</osm>"}, "Query timed out"),
        ({"body": f"{HEAD}</osm>"}, "no roads"),
        ({"body": ""}, "empty"),
        ({"body": f"{HEAD}{ROAD}"}, "cut off"),
        ({"missing_bytes": 100}, "cut off"),
        ({"body": "<html><body>Sign in</body></html>"}, "not OSM data"),
        ({"body": f"{HEAD}{ROAD.replace('41.901', 'north')}</osm>"}, "not valid OSM data"),
        ({"status": 301}, "moved"),
        ({"status": 406}, "refuses this client"),
        ({"status": 500}, "status 500"),
        ({"status": 504}, "too busy"),
    ],
)
def test_a_bad_reply_is_neither_kept_nor_retried(server, path, fault, cause):
    vars(server).update(fault)
    assert_fails(path, cause)
    assert len(server.requests) == 1


def test_a_failure_leaves_the_old_file(server, path):
    overpass.download(path, BOX)
    before, server.body = path.read_bytes(), HEAD
    with pytest.raises(InputError):
        overpass.download(path, BOX)
    assert path.read_bytes() == before


def test_a_silent_server_is_given_up(server, path, monkeypatch):
    monkeypatch.setattr(overpass, "QUERY_S", 0.1)
    monkeypatch.setattr(overpass, "QUEUE_S", 0.1)
    server.delay_s = 60
    assert_fails(path, "sent nothing")


def test_the_server_gets_all_the_time_that_the_query_asks_for(server, path, monkeypatch, caplog):
    for name, seconds in {"QUERY_S": 5, "QUEUE_S": 0.1, "PROGRESS_S": 0.1}.items():
        monkeypatch.setattr(overpass, name, seconds)
    monkeypatch.setattr(overpass.log, "handlers", [caplog.handler])
    caplog.set_level(logging.INFO, "cosim")
    server.delay_s = 0.6
    threads = set(threading.enumerate())
    overpass.download(path, BOX)
    assert path.exists() and "[timeout:5]" in server.requests[0][1]
    assert "Waiting up to 5 s for the server" in caplog.text
    assert not [thread for thread in set(threading.enumerate()) - threads if "tell" in thread.name]


def test_an_oversized_reply_is_given_up(server, path, monkeypatch):
    monkeypatch.setattr(overpass, "MAX_REPLY_MB", 1e-4)
    assert_fails(path, "ran past")


def test_a_server_that_is_down(server, path):
    server.shutdown()
    server.server_close()
    assert_fails(path, "cannot be reached")


@pytest.mark.parametrize("address", ["127.0.0.1/api", "ftp://127.0.0.1/", "http://127.0.0.1:port/"])
def test_a_mistyped_address(path, monkeypatch, address):
    monkeypatch.setenv("COSIM_OVERPASS_URL", address)
    with pytest.raises(InputError, match="COSIM_OVERPASS_URL is not a web address"):
        overpass.download(path, BOX)


@pytest.mark.parametrize("status", [406, 429])
def test_a_refusal_is_followed_by_30_s_of_silence(server, path, tmp_path, status):
    server.status = status
    assert_fails(path, f"wait 30 s .status {status}")
    server.status = 200
    [refusal] = (tmp_path / "cache").glob("*pause*")
    os.utime(refusal, (time.time() - 20,) * 2)
    assert_fails(path, "asked for a pause")
    assert len(server.requests) == 1
    os.utime(refusal, (time.time() - 31,) * 2)
    overpass.download(path, BOX)
    assert path.exists()


def test_processes_take_turns(server, tmp_path):
    server.delay_s = 0.7
    script = f"import pathlib, sys, scenarios.maps.overpass as o; o.download(pathlib.Path(sys.argv[1]), {BOX})"
    with ThreadPoolExecutor() as pool:
        list(
            pool.map(
                lambda name: subprocess.run([sys.executable, "-c", script, tmp_path / name], check=True),
                ["a.osm", "b.osm"],
            )
        )
    assert len(server.requests) == 2
    assert not server.overlapped


def test_a_box_round_the_earth_is_not_asked_for(server, path):
    with pytest.raises(InputError, match="180th meridian"):
        overpass.download(path, (-179.999, -16.81, 179.999, -16.8))
    assert not server.requests
