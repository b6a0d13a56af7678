"""Building a map from OSM data or from a SUMO scenario."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from radio.scene import Footprints
from scenarios.errors import InputError
from scenarios.maps.city import CityMap
from scenarios.maps.cut_ends import find_cut_ends, save_cut_ends
from scenarios.maps.district import MARGIN_M, Nodes, check_coverage, choose_district
from scenarios.maps.footprints import Area, Obstacles, cut_free, obstacles, osm_areas, share_inside
from scenarios.maps.frame import Box, grown
from scenarios.maps.generate.osm import GENERATOR
from scenarios.maps.osm_file import read_osm
from scenarios.maps.roads import NET_FILE, build_net
from scenarios.maps.sumo_config import CONFIG_FILE, copy_scenario, inputs_of
from scenarios.maps.sumo_net import Net, read_net
from scenarios.maps.sumo_polygons import read_polygons
from scenarios.schema import MapSpec


class Provenance(NamedTuple):
    source: Literal["osm", "sumo", "generated"]
    origin: str
    checksum: str


def import_osm(path: Path, spec: MapSpec, provenance: Provenance, folder: Path, made_to_measure: bool) -> CityMap:
    """Build a map in `folder`. A file `made_to_measure` covers the district even where it has no node."""
    data = read_osm(path)
    if made_to_measure:
        data.name = provenance.origin
    if data.generator == GENERATOR:
        provenance = provenance._replace(source="generated")
    district = choose_district(data, spec)
    if not made_to_measure and (spec.centre or spec.size_m):
        check_coverage(data, district)
    nodes = Nodes(data, district.frame)
    tally = build_net(data, nodes, district, folder, spec.left_hand)
    cut_ends_m = find_cut_ends(data, nodes, district.bounds_m)
    save_cut_ends(cut_ends_m, folder)
    tally["cut ends"] = len(cut_ends_m)
    net = read_net(folder / NET_FILE, data.name)._replace(frame=district.frame, bounds_m=district.bounds_m)
    found = _obstacles(osm_areas(data, nodes), net.bounds_m, spec, data.name)
    report = _report(net, found, tally, spec, "and were cut free")
    return _city(
        provenance, folder / NET_FILE, net, found._replace(buildings=cut_free(net.lanes, found.buildings)), report
    )


def import_sumo(path: Path, spec: MapSpec, provenance: Provenance, folder: Path) -> CityMap:
    """Build a map in `folder` from a .sumocfg file, whose polygons are taken as they are."""
    inputs = inputs_of(path)
    net = read_net(inputs["net-file"][0], str(path))
    polygons = read_polygons(inputs.get("additional-files", []) if spec.buildings else [], net)
    found = _obstacles(iter(polygons.areas), net.bounds_m, spec, str(path))
    copy_scenario(path, folder)
    report = _report(net, found, Counter(), spec, "as drawn") + polygons.remark
    city = _city(provenance, folder / CONFIG_FILE, net, found, report)
    return replace(city, warnings=net.warnings + polygons.warnings)


def _obstacles(areas: Iterator[Area], bounds_m: Box, spec: MapSpec, subject: str) -> Obstacles:
    if not spec.buildings:
        return Obstacles(Footprints(), Footprints(), Counter())
    found = obstacles(areas, grown(bounds_m, MARGIN_M), spec.building_height_m)
    if not len(found.buildings):
        raise InputError(
            f"{subject}: there is no building in the district, so every link would have line of sight. Give a map "
            'with buildings (for SUMO, polygons of type "building"), or set map.buildings = false for open country'
        )
    return found


def _report(net: Net, found: Obstacles, road_tally: Counter[str], spec: MapSpec, fate_of_lanes: str) -> str:
    tally = found.tally + road_tally + Counter(scraps=net.scraps)
    remarks = {
        "buildings": "{} buildings",
        "default height": f"{{}} given the default height of {spec.building_height_m:g} m",
        "woods": "{} woods",
        "repaired": "{} outlines repaired",
        "broken": "{} dropped as broken",
        "without walls": "{} dropped as roofs, raised or underground",
        "not standing": "{} dropped as demolished or only planned",
        "closed": "{} roads closed to cars",
        "gaps": "{} roads cut at missing nodes",
        "cut ends": "{} cut-off ends of main roads taken as ways in and out",
        "scraps": "{} scraps of road unused",
    }
    parts = [f"{(net.edges.length_m * net.edges.lanes).sum() / 1000:.1f} km of lanes"]
    parts += [remark.format(f"{tally[key]:,}") for key, remark in remarks.items() if tally[key]]
    if not spec.buildings:
        return f"{', '.join(parts)}; open country"
    return (
        f"{', '.join(parts)}; {share_inside(net.lanes, found.buildings):.1%} of lanes ran in buildings {fate_of_lanes}"
    )


def _city(provenance: Provenance, sumo_file: Path, net: Net, found: Obstacles, report: str) -> CityMap:
    return CityMap(
        source=provenance.source,
        origin=provenance.origin,
        checksum=provenance.checksum,
        report=report,
        sumo_file=sumo_file,
        bounds_m=net.bounds_m,
        buildings=found.buildings,
        foliage=found.foliage,
        roads=net.roads,
        road_draw=net.road_draw,
        junctions_xy_m=net.junctions_xy_m,
        frame=net.frame,
        edges=net.edges,
        tunnel_edges=net.tunnel_edges,
        road_xyz_m=net.road_xyz_m,
    )
