"""The shipped agents, by name. Each is imported only when a run asks for it."""

AGENTS = {
    "one-hop": "agents.milp:OneHop",
    "shortest-hop": "agents.shortest_hop:ShortestHop",
    "greedy": "agents.greedy:Greedy",
    "milp": "agents.milp:Milp",
    "anytime": "agents.anytime.agent:Anytime",
}
