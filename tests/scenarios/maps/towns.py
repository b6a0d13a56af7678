"""Small OSM files and SUMO scenarios, drawn in metres."""

from itertools import count
from xml.sax.saxutils import quoteattr

from pyproj import Geod

from scenarios.maps.load import load_map
from scenarios.schema import MapSpec, Place
from scenarios.sumo_programs import run_program

CENTRE = Place(lat=59.3, lon=18.1)


def degrees(x_m, y_m):
    """Longitude and latitude by geodesics, which owe nothing to the importer's projection."""
    geod = Geod(ellps="WGS84")
    lon, lat, _ = geod.fwd(CENTRE.lon, CENTRE.lat, 0, y_m)
    return geod.fwd(lon, lat, 90, x_m)[:2]


def box(west, south, east, north):
    return [(west, south), (east, south), (east, north), (west, north), (west, south)]


def _tags(tags):
    return "".join(f'<tag k="{key.replace("__", ":")}" v={quoteattr(value)}/>' for key, value in tags.items())


class Town:
    """An OSM file that covers 600 m round CENTRE. Its ids are negative and its nodes come last."""

    def __init__(self):
        self.nodes, self.objects, self.missing, self._ids = {}, [], set(), count(-1, -1)

    def way(self, points, attributes="", **tags):
        way = next(self._ids)
        nodes = "".join(f'<nd ref="{self.nodes.setdefault(point, next(self._ids))}"/>' for point in points)
        self.objects.append(f'<way id="{way}" {attributes}>{nodes}{_tags(tags)}</way>')
        return way

    def relation(self, members, **tags):
        listed = "".join(
            f'<member type="{"node" if role == "via" else "way"}" ref="{ref}" role="{role}"/>' for role, ref in members
        )
        self.objects.append(f'<relation id="{next(self._ids)}">{listed}{_tags(tags)}</relation>')

    def text(self):
        bounds = '<bounds minlon="{}" minlat="{}" maxlon="{}" maxlat="{}"/>'
        nodes = [
            '<node id="{}" lon="{:.7f}" lat="{:.7f}"/>'.format(node, *degrees(*point))
            for point, node in self.nodes.items()
            if point not in self.missing
        ]
        lines = [bounds.format(*degrees(-300, -300), *degrees(300, 300)), *self.objects, *nodes]
        return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', '<osm version="0.6">', *lines, "</osm>\n"])

    def spec(self, folder, **keys):
        (folder / "town.osm").write_text(self.text())
        return MapSpec(**{"file": folder / "town.osm", "centre": CENTRE, "size_m": 400} | keys)

    def load(self, folder, **keys):
        return load_map(self.spec(folder, **keys))


def crossroads(house=True):
    """Two streets along the axes, longer than the 400 m district, and a house of 20 × 10 m."""
    town = Town()
    town.way([(-290, 0), (0, 0), (290, 0)], highway="residential")
    town.way([(0, -290), (0, 0), (0, 290)], highway="residential")
    if house:
        town.way(box(20, 30, 40, 40), building="yes")
    return town


HOUSE = '<poly id="h" type="building" shape="20,30 40,30 40,40 20,40"><param key="height" value="9"/></poly>'
STEADY = '<vType id="t" length="4" width="2" height="1.6" sigma="0" speedDev="0" maxSpeed="10"/>'
CAR = '<vehicle id="{}" type="t" depart="{}" departPos="4" departSpeed="10"><route edges="{}"/>{}</vehicle>'


def car(name, depart_s=0, edges="east", stop=""):
    """A 4 m car whose rear is at the start of the road when it departs, and that keeps to 10 m/s."""
    return CAR.format(name, depart_s, edges, stop)


def sumo_scenario(folder, routes=None, additional=HOUSE, options="", net="road.net.xml", netconvert=()):
    """A road `east` along y = 0 from x = 0 to 1,000, then `north` to y = 1,000."""
    (folder / "n.xml").write_text(
        '<nodes><node id="a" x="0" y="0"/><node id="b" x="1000" y="0"/><node id="c" x="1000" y="1000"/></nodes>'
    )
    (folder / "e.xml").write_text(
        '<edges><edge id="east" from="a" to="b" speed="15" spreadType="center"/>'
        '<edge id="north" from="b" to="c" speed="15" spreadType="center"/></edges>'
    )
    run_program("netconvert", "-n", "n.xml", "-e", "e.xml", "-o", net, *netconvert, folder=folder, subject="road")
    (folder / "cars.rou.xml").write_text(f"<routes>{STEADY}{routes or car('a')}</routes>")
    (folder / "more.add.xml").write_text(f"<additional>{additional}</additional>")
    inputs = f'<net value="{net}"/><route-files value="cars.rou.xml"/><additional-files value="more.add.xml"/>'
    (folder / "road.sumocfg").write_text(f"<configuration>{inputs}{options}</configuration>")
    return folder / "road.sumocfg"
