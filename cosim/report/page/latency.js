// Each agent's distribution of decision latency, against the deadline.

const LEAST_MS = 1e-3; // the clock's tick; a logarithmic axis cannot show 0

function showLatencies() {
  const misses = (agent) => (agent.deadline_miss_rate === null ? "" : `${percent(agent.deadline_miss_rate)} missed`);
  byId("latency-key").append(...data.agents.map((agent) => keyEntry(agent, byId("latency"), html("b", {}, misses(agent)))));
  onWidth(byId("latency"), drawLatencies);
}

function drawLatencies() {
  const shown = (ms) => Math.max(ms, LEAST_MS);
  const deadline_ms = shown(data.deadline_ms);
  const all_ms = data.agents.flatMap((agent) => agent.latency_ms.map(shown));
  const [min, max] = [Math.min(deadline_ms / 30, ...all_ms) / 1.5, Math.max(deadline_ms * 3, ...all_ms) * 1.5];
  const chart = new Chart(byId("latency"), {
    x: { min, max, log: true, label: "Decision latency (ms)" },
    y: shareAxis("Decisions at most this slow"),
    height: 200,
  });
  const x = chart.x(deadline_ms);
  chart.add("rect", { x, y: chart.top, width: chart.right - x, height: chart.bottom - chart.top, fill: "#1c24300a" });
  for (const agent of data.agents) {
    const shares = [0, ...agent.latency_share];
    chart.curve(agent, agent.latency_ms.flatMap((ms, k) => [[shown(ms), shares[k]], [shown(ms), shares[k + 1]]]));
  }
  chart.marker(deadline_ms, `deadline, ${plain(data.deadline_ms)} ms`);
}
