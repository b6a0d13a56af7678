from cosim import NO_HOP, Decision, Snapshot


class MyAgent:
    """Each CAV takes its strongest link to an RSU or to a CAV that already has a route."""

    def __init__(self, rounds: int = 3) -> None:
        self.rounds = rounds

    def decide(self, snapshot: Snapshot) -> Decision:
        next_hop = [NO_HOP] * snapshot.n_cavs
        connected = set(range(snapshot.n_cavs, snapshot.n_cavs + snapshot.n_rsus))
        for _ in range(self.rounds):
            for cav in set(range(snapshot.n_cavs)) - connected:
                links = [link for link in snapshot.links_of(cav) if link.to in connected]
                if links:
                    next_hop[cav] = max(links, key=lambda link: link.capacity_mbps).to
            connected |= {cav for cav, hop in enumerate(next_hop) if hop != NO_HOP}
        return Decision(next_hop)
