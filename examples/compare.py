import cosim

scenario = cosim.load_scenario("demo", {"agents": ["one-hop", "anytime"], "rsus.count": 3})
result = cosim.run(scenario)
print(result.table()[["connectivity", "deadline_miss_rate"]])
result.plot_connectivity().savefig("connectivity.pdf")
