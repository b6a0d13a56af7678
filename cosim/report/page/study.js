// A study's page: the choices at its top decide what the charts and the tables show.

const option = (value, text) => html("option", { value }, text);
const viewBy = (keys) => data.views.find((view) => view.by.join("\n") === keys.join("\n"));
const averagedNote = (view) => {
  const averaged = data.keys.filter((key) => !view.keys.includes(key));
  return averaged.length ? `Averaged within each seed over ${averaged.join(", ")}.` : "";
};

function offerChoices() {
  byId("metric").append(...data.metrics.map((metric, k) => option(k, metric.label)));
  byId("against").append(...[...data.keys.filter((key) => viewBy([key])), "scenario"].map((key) => option(key, keyLabel(key))));
  byId("baseline")?.append(...data.agents.map((agent, k) => option(k, agent.name)));
  byId("agents").append(...data.agents.map((agent) => keyEntry(agent, document.body)));
  if (viewBy([]).points.length === 1 && data.keys.length === 2) byId("others").value = "apart";
  for (const select of document.querySelectorAll("select")) select.addEventListener("change", drawChoice);
}

function chosenView() {
  const by = data.keys.filter((key) => key === byId("against").value);
  const canPart = by.length < data.keys.length && viewBy(data.keys);
  byId("others").parentElement.hidden = !canPart;
  return canPart && byId("others").value === "apart" ? viewBy(data.keys) : viewBy(by);
}

function drawChoice() {
  const [view, number] = [chosenView(), byId("metric").value];
  const { name, label, unit, scale } = data.metrics[number];
  const isShare = unit === "%";
  const agents = [...data.agents.keys()];
  const limits = { least: 0, most: isShare ? 100 : Infinity, decades: name.startsWith("latency_ms") };
  const heading = unit ? `${label} (${unit})` : label;
  drawSection(byId("means"), view, rowsOf(view.means[number], scale), { heading, axis: heading, isShare, agents, limits });
  if (!byId("differences")) return;

  const baseline = Number(byId("baseline").value);
  const inUnit = unit && ` (${isShare ? "points" : unit})`;
  drawSection(byId("differences"), view, againstBaseline(rowsOf(view.differences[number], scale), baseline), {
    heading: `${label}: difference from ${data.agents[baseline].name}${inUnit}`,
    axis: `Difference${inUnit}`,
    isShare,
    agents: agents.filter((agent) => agent !== baseline),
    limits: { withZero: true },
  });
}

function drawSection(section, view, rows, { heading, axis, isShare, agents, limits }) {
  const against = byId("against").value;
  const values = view.points.map((point) => point[view.keys.indexOf(against)]);
  const x = keyAxis([...new Set(values)].filter((value) => value !== null), against);
  const placed = rows.filter((row) => values[row.point] !== null).map((row) => ({ ...row, x: x.place(values[row.point]) }));
  const describe = (row) => intervalParts(row, decimalsFor([row], isShare)).join("");
  const draw = (chart, agent, own) => drawIntervals(chart, agent, own, x, describe);
  const notes = [
    averagedNote(view),
    fillPanels(section.querySelector(".panels"), view, placed, against, { x, y: figureAxis(placed, shortened(axis, 32), limits) }, draw),
    fillTable(section.querySelector("table"), view, rows, agents, isShare),
  ];
  section.querySelector("h2").textContent = heading;
  section.querySelector(".note span").textContent = notes.join(" ");
}

function drawOverTime() {
  const view = data.over_time;
  const [first_s, last_s] = extent(view.means.time_s);
  const axes = { x: { min: 0, max: first_s + last_s, label: "Time (s)" }, y: shareAxis("CAVs served") };
  const cut = fillPanels(document.querySelector("#over-time .panels"), view, rowsOf(view.means, 1), null, axes, drawBand);
  document.querySelector("#over-time .note span").textContent = `${averagedNote(view)} ${cut}`;
}

if (data.metrics.length) {
  offerChoices();
  onWidth(byId("means"), drawChoice);
  onWidth(byId("over-time"), drawOverTime);
}
document.body.dataset.ready = "true";
