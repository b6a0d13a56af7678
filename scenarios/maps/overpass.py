"""Downloading a district from an Overpass server, by the rules that the public ones set."""

import logging
import math
import os
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from importlib.metadata import version
from pathlib import Path
from xml.etree import ElementTree

import filelock
import httpx
import osmium

from scenarios.errors import InputError
from scenarios.files import atomic, cache_dir
from scenarios.maps.frame import Box
from scenarios.maps.map_file import top_level

log = logging.getLogger("cosim")

DEFAULT_URL = "https://overpass-api.de/api/interpreter"
SILENCE_S = 30  # what the server asks for after one of these statuses
SILENCE_AFTER = (406, 429)
CONNECT_S = 5
QUERY_S = 180  # the server may work this long before it sends its first byte
QUEUE_S = 20  # and before that it may hold a request back for 15 s
PROGRESS_S = 10
MAX_REPLY_MB = 1000  # the public server's allowance for a day

_AREAS = ('["building"]', '["natural"="wood"]', '["landuse"="forest"]', '["landcover"="trees"]')
_SELECTORS = (
    'way["highway"]',
    'relation["type"="restriction"]',
    *(kind + tags for tags in _AREAS for kind in ("way", "relation")),
)
_STATUS_CAUSES = {
    400: "it did not accept the query",
    403: "it refuses this client",
    404: "there is no Overpass service at that address, which usually ends in /api/interpreter",
    406: f"it refuses this client; wait {SILENCE_S} s",
    429: f"it has had too many requests from this address; wait {SILENCE_S} s",
    504: "it is too busy",
}


class _DownloadError(Exception):
    """The cause of a failed download, as a clause about the server."""


def download(path: Path, box: Box) -> None:
    """Write the roads, buildings and foliage in a box of degrees to an OSM file, whole or not at all."""
    west, _, east, _ = box
    if not 0 < east - west < 180:  # the server would be asked for a band round the whole Earth
        raise InputError("map.centre: a district across the 180th meridian cannot be downloaded; move it to one side")
    url = _address()
    try:
        with _sole_client(), tempfile.TemporaryDirectory() as folder:
            reply = Path(folder) / "reply.osm"
            _fetch(url, box, reply)
            _check(reply)
            _store(reply, box, path)
    except _DownloadError as error:
        raise InputError(
            f"The map could not be downloaded from {url.netloc.decode()}: {error}. Give an OSM file of the district "
            "with --map FILE, run on a generated map with --map generated, or name another server in COSIM_OVERPASS_URL"
        ) from error


def _address() -> httpx.URL:
    problem = f"COSIM_OVERPASS_URL is not a web address; write it like {DEFAULT_URL}"
    try:
        url = httpx.URL(os.environ.get("COSIM_OVERPASS_URL", "").strip() or DEFAULT_URL)
    except httpx.InvalidURL as error:
        raise InputError(problem) from error
    if url.scheme not in ("http", "https") or not url.host:
        raise InputError(problem)
    return url


@contextmanager
def _progress(state: Callable[[], str]) -> Iterator[None]:
    """Say every few seconds what a block is waiting for, and for how long it has been."""
    start, done = time.monotonic(), threading.Event()

    def tell() -> None:
        while not done.wait(PROGRESS_S):
            log.info("%s (%.0f s so far)", state(), time.monotonic() - start)

    teller = threading.Thread(target=tell, daemon=True)
    teller.start()
    try:
        yield
    finally:
        done.set()
        teller.join()


def _sole_client() -> AbstractContextManager[object]:
    """Wait until no other thread or process that shares the cache is downloading. Each download has a time limit."""
    cache_dir().mkdir(parents=True, exist_ok=True)
    with _progress(lambda: "Waiting for another run's download, since the server forbids parallel requests"):
        return filelock.FileLock(cache_dir() / "overpass.lock").acquire()


def _fetch(url: httpx.URL, box: Box, reply: Path) -> None:
    refusal = cache_dir() / f"overpass-pause-{url.host.replace(':', '-')}-{url.port or url.scheme}"
    if refusal.exists() and (wait_s := SILENCE_S - abs(time.time() - refusal.stat().st_mtime)) > 0:
        raise _DownloadError(f"it refused a request and asked for a pause, of which {math.ceil(wait_s)} s are left")
    log.info("Downloading the map from %s; © OpenStreetMap contributors", url.netloc.decode())
    patience_s = QUEUE_S + QUERY_S

    def state() -> str:
        if reply.exists():
            return f"Received {reply.stat().st_size / 1e6:.1f} MB of the map"
        return f"Waiting up to {patience_s:.0f} s for the server to answer"

    agent = f"v2x-cosim/{version('v2x-cosim')} (V2X research simulator; one cached request a map)"
    timeout = httpx.Timeout(patience_s, connect=CONNECT_S)
    try:
        with (
            _progress(state),
            httpx.stream(
                "POST", url, data={"data": _query(box)}, headers={"User-Agent": agent}, timeout=timeout
            ) as response,
        ):
            if response.status_code in SILENCE_AFTER:
                refusal.touch()
            _receive(response, reply)
    except httpx.ReadTimeout as error:
        raise _DownloadError(f"it sent nothing for {patience_s:.0f} s") from error
    except (httpx.RemoteProtocolError, httpx.ReadError, httpx.DecodingError) as error:
        raise _DownloadError(f"its reply was cut off ({error})") from error
    except httpx.HTTPError as error:
        raise _DownloadError(f"it cannot be reached ({error})") from error


def _query(box: Box) -> str:
    """Return Overpass QL for the objects, then their members and nodes (`>`), sorted by type and id."""
    within = "{1:.7f},{0:.7f},{3:.7f},{2:.7f}".format(*box)  # south, west, north, east
    selection = "".join(f"{selector}({within});" for selector in _SELECTORS)
    return f"[out:xml][timeout:{QUERY_S}];({selection});(._;>;);out body;"


def _receive(response: httpx.Response, reply: Path) -> None:
    if (status := response.status_code) != 200:
        cause = "it has moved" if response.is_redirect else _STATUS_CAUSES.get(status, "it reported an error")
        raise _DownloadError(f"{cause} (status {status})")
    limit_s = QUEUE_S + 3 * QUERY_S  # the reply's head may come before the query has run
    deadline = time.monotonic() + limit_s
    with reply.open("wb") as file:
        for chunk in response.iter_bytes():
            file.write(chunk)
            if file.tell() > MAX_REPLY_MB * 1e6 or time.monotonic() > deadline:
                raise _DownloadError(f"its reply ran past {MAX_REPLY_MB} MB or {limit_s} s; lower map.size_m")


def _check(reply: Path) -> None:
    """Refuse a reply that is not a whole map. A query that fails half-way still has status 200, and a remark."""
    has_roads = False
    try:
        with reply.open("rb") as file:
            for element in top_level(file):
                if element.tag == "remark":
                    raise _DownloadError(f"it reported {(element.text or '').strip()[:300]!r}")
                has_roads = has_roads or (element.tag == "way" and element.find("tag[@k='highway']") is not None)
    except ElementTree.ParseError as error:
        raise _DownloadError(f"its reply is empty, cut off or not OSM data ({error})") from error
    if element.tag != "osm":  # the root comes last
        raise _DownloadError("its reply is not OSM data")
    if not has_roads:
        raise _DownloadError("it has no roads there; check map.centre, and that its lat and lon are not swapped")


def _store(reply: Path, box: Box, path: Path) -> None:
    header = osmium.io.Header()
    header.add_box(osmium.osm.Box(*box))
    with atomic(path) as partial, osmium.SimpleWriter(partial, header=header) as writer:
        try:
            osmium.apply(reply, writer)
        except (RuntimeError, ValueError, osmium.InvalidLocationError) as error:
            raise _DownloadError(f"its reply is not valid OSM data, or the disk is full ({error})") from error
