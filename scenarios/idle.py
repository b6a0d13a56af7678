"""Naming the settings that other settings leave without effect."""

import logging

from scenarios.schema import Scenario


def warn_of_idle_settings(scenario: Scenario) -> None:
    """They are not refused, since a study may hold one while it varies the other."""
    radio, place = scenario.radio, scenario.map
    reasons = (
        ("radio", "subchannels", radio.medium == "ideal", 'the medium is ideal; set radio.medium = "shared"'),
        ("radio", "rsu_power_dbm", radio.v2i_power == "vehicle", 'the vehicles send; see radio.v2i_power = "rsu"'),
        ("radio", "fading_time_s", not radio.fading, "radio.fading is false"),
        ("radio", "fading_time_s", radio.channel == "3gpp", "3gpp's shadowing follows distance"),
        ("map", "building_height_m", not place.buildings, "map.buildings is false"),
    )
    for name, key, is_idle, reason in reasons:
        table = getattr(scenario, name)
        if is_idle and getattr(table, key) != type(table).model_fields[key].default:
            logging.getLogger("cosim").warning("%s.%s has no effect: %s", name, key, reason)
