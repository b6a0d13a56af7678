import pytest

from tests.cosim.staging import line, play

CHAIN = line("aR ba cb", "abcd", demand_mbps=1, link_mbps=8)
DELIVERY = {"budget_ms": 6, "hop_ms": 2, "packet_bytes": 1000}  # 2 ms + 8,000 bits at 8 Mbit/s = 3 ms a hop


def test_delays_add_up_by_hop_and_the_budget_is_inclusive(tmp_path):
    figures = play(tmp_path, [CHAIN], delivery=DELIVERY).summary["agents"]["it"]
    assert figures["mean_delay_ms"] == pytest.approx(6)
    assert figures["late_delivery_rate"] == pytest.approx(1 / 3)
    assert figures["delivery_miss_rate"] == 0.5  # c is late and d is unserved
    assert figures["hops"] == {"mean": 2, "max": 3}


def test_the_referee_enforces_the_hop_limit(tmp_path):
    result = play(tmp_path, [CHAIN], decision__max_hops=2)
    assert result.steps[["served", "reached", "bound"]].values.tolist() == [[2, 3, 2]]


def test_outages_end_with_service_with_the_cav_or_with_the_run(tmp_path):
    # a is out from 1 to 3.005 s, b from 0 until it leaves at 1 s, and c from 2 s to the end at 5 s.
    # The 5 ms that a waits for its new route at 4 s are within the budget.
    lines = [
        line(links, cavs, "RS") for links, cavs in (("aR", "ab"), ("", "a"), ("", "ac"), ("aR", "ac"), ("aS", "ac"))
    ]
    figures = play(tmp_path, lines, latency=5, delivery=DELIVERY).summary["agents"]["it"]
    assert figures["outage_s"]["p50"] == 2.005
    assert figures["outage_s"]["max"] == 3
    assert figures["outage_s"]["mean"] == pytest.approx(6.005 / 3)
    assert figures["outages_per_cav_min"] == pytest.approx(3 / (9 / 60))
