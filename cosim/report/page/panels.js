// Small charts of a study's rows, side by side on the same axes.

const MAX_PANELS = 36;
const MAX_TICKS = 8;
const TITLES = new Map(data.titles);
const KEY_LABELS = new Map(data.key_labels);

const keyLabel = (key) => KEY_LABELS.get(key) ?? key;
const titleOf = (key, value) => (key === "scenario" && TITLES.get(value)) || valueText(value);

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) groups.get(keyOf(item))?.push(item) ?? groups.set(keyOf(item), [item]);
  return groups;
}

const extent = (values) => values.reduce(([low, high], value) => [Math.min(low, value), Math.max(high, value)], [Infinity, -Infinity]);

/**
 * Draw a chart for each combination of the view's keys other than `against`; `draw(chart, agent, rows)` adds an agent.
 * Returns a note if there were too many.
 */
function fillPanels(container, view, rows, against, axes, draw) {
  const varies = (k) => view.points.some((values) => values[k] !== view.points[0][k]);
  const apart = [...view.keys.keys()].filter((k) => view.keys[k] !== against && varies(k));
  const part = (k, value) => (["scenario", "group"].includes(view.keys[k]) ? titleOf(view.keys[k], value) : `${keyLabel(view.keys[k])}: ${value}`);
  const titles = view.points.map((values) => apart.filter((k) => values[k] !== null).map((k) => part(k, values[k])).join(", "));
  const every = [...groupBy(rows.toSorted((a, b) => a.point - b.point), (row) => titles[row.point])];
  const panels = every.slice(0, MAX_PANELS);
  container.replaceChildren(...panels.map(([title]) => html("figure", {}, html("h3", {}, title), html("div", { class: "chart" }))));
  container.classList.toggle("pairs", panels.length === 4);
  panels.forEach(([, own], k) => {
    const chart = new Chart(container.children[k].lastChild, { ...axes, height: panels.length > 3 ? 180 : 250, left: 68 });
    if (axes.y.min < 0 && axes.y.max > 0) {
      chart.add("line", { class: "axis", x1: chart.left, x2: chart.right, y1: chart.y(0), y2: chart.y(0) });
    }
    for (const [agent, rows] of groupBy(own, (row) => row.agent)) draw(chart, agent, rows);
  });
  return panels.length < every.length ? `The charts are the first ${panels.length} of ${every.length}.` : "";
}

/** An axis for a key's values, with `place` from a value to its position. Words are spaced evenly. */
function keyAxis(values, key) {
  const label = keyLabel(key);
  if (values.length < 2 || values.some((value) => typeof value !== "number")) {
    const format = (k) => shortened(titleOf(key, values[k]), Math.max(4, Math.floor(56 / values.length)));
    const ticks = [...values.keys()].filter((k) => k % Math.ceil(values.length / 12) === 0);
    return { label, min: -0.5, max: values.length - 0.5, ticks, format, place: (value) => values.indexOf(value) };
  }
  const ticks = values.toSorted((a, b) => a - b);
  const [low, high] = [ticks[0], ticks.at(-1)];
  const log = data.log_keys.includes(key);
  const [factor, pad] = [(high / low) ** 0.12, (high - low) * 0.12];
  const ends = log ? { min: low / factor, max: high * factor } : { min: low - pad, max: high + pad };
  return { label, log, ...ends, ticks: ticks.length > MAX_TICKS ? undefined : ticks, values: ticks, place: (value) => value, joined: true };
}

/** An axis for means and their intervals, which it does not follow past what is possible. */
function figureAxis(rows, label, { least = -Infinity, most = Infinity, decades = false, withZero = false }) {
  const [lowMean, highMean] = extent(rows.map((row) => row.mean));
  if (decades && lowMean > 0 && highMean >= 20 * lowMean) return { label, log: true, min: lowMean / 2, max: highMean * 2 };
  const ends = rows.flatMap((row) => [row.low ?? row.mean, row.high ?? row.mean]).map((value) => clamp(value, least, most));
  const [low, high] = extent(withZero ? [0, ...ends] : ends);
  const pad = (high - low || Math.abs(high) || 1) * 0.05;
  return { label, min: low - pad, max: high + pad };
}

/** An agent's means with their intervals. Agents stand side by side, so that equal ones show, but close to their value. */
function drawIntervals(chart, number, rows, x, describe) {
  const agent = data.agents[number];
  const gaps = x.joined ? x.values.slice(1).map((value, k) => chart.x(value) - chart.x(x.values[k])) : [];
  const room = Math.min(45, extent(gaps)[0] / 5);
  const aside = (number - (data.agents.length - 1) / 2) * Math.min(x.joined ? 9 : 12, room / data.agents.length);
  const group = svg("g", { transform: `translate(${aside})`, stroke: agent.colour, "data-agent": agent.name });
  chart.root.insertBefore(group, chart.root.querySelector(".mark"));
  const y = (value) => chart.y(chart.limited(value));
  const sorted = rows.toSorted((a, b) => a.x - b.x);
  if (x.joined) group.append(svg("path", { class: "line", d: chart.trace(sorted.map((row) => [row.x, row.mean])) }));
  for (const row of sorted) {
    const at = chart.x(row.x);
    const cap = (value) => (value === chart.limited(value) ? `M${at - 3} ${y(value)}h6` : "");
    if (row.low !== null) group.append(svg("path", { d: `M${at} ${y(row.low)}V${y(row.high)}${cap(row.low)}${cap(row.high)}` }));
    chart.mark(agent, at + aside, y(row.mean), svg("title", {}, `${agent.name}: ${describe(row)}`));
  }
}

function drawBand(chart, number, rows) {
  const agent = data.agents[number];
  const known = rows.filter((row) => row.low !== null);
  const edge = (name) => known.map((row) => [row.time_s, chart.limited(row[name])]);
  const d = chart.trace([...edge("low"), ...edge("high").reverse()]);
  const look = { fill: agent.colour, "fill-opacity": Math.min(0.15, 0.4 / data.agents.length) }; // equal bands add up
  chart.root.prepend(svg("path", { class: "band", d, ...look, "data-agent": agent.name }));
  chart.curve(agent, rows.map((row) => [row.time_s, row.mean]));
}
