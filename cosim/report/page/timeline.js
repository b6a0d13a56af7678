// Connectivity over time, with the deadline misses under it and a cursor at the replay's time.

const SMOOTH_POINTS = 60; // smoothing leaves about this many wiggles
const MISS_ROW = 13;

class Timeline {
  constructor(seek) {
    this.time_s = 0;
    this.longest = data.agents.reduce((a, b) => (b.end_s > a.end_s ? b : a));
    this.reach = Math.floor(this.longest.cavs.length / SMOOTH_POINTS / 2);
    byId("smoothing").textContent = `${plain((2 * this.reach + 1) * data.point_s)} s moving average`;
    byId("smooth").parentElement.hidden = !this.reach;
    byId("smooth").addEventListener("change", () => this.draw());
    this.makeKey();
    onWidth(byId("timeline"), () => this.draw());

    const scrub = (event) => {
      if (event.buttons !== 1) return;
      byId("timeline").setPointerCapture(event.pointerId);
      const x = event.clientX - byId("timeline").getBoundingClientRect().left;
      seek(((x - this.chart.left) / (this.chart.right - this.chart.left)) * data.end_s);
    };
    for (const type of ["pointerdown", "pointermove"]) byId("timeline").addEventListener(type, scrub);
  }

  makeKey() {
    this.readouts = data.agents.map(() => html("b"));
    const entries = data.agents.map((agent, k) => keyEntry(agent, byId("timeline"), this.readouts[k]));
    const ceiling = data.own_traffic ? "each agent's proven ceiling" : "proven ceiling";
    byId("readout").append(...entries, html("li", {}, html("i", { class: "stroke ceiling" }), ceiling));
  }

  /** A column's share of an agent's CAVs at the middle of each point, over the points within reach. */
  shares(agent, column) {
    const reach = byId("smooth").checked ? this.reach : 0;
    const sum = (values, k) => values.slice(Math.max(0, k - reach), k + reach + 1).reduce((a, b) => a + b);
    return agent.cavs.map((_, k) => {
      const cavs = sum(agent.cavs, k);
      const middle_s = (k * data.point_s + Math.min((k + 1) * data.point_s, agent.end_s)) / 2;
      return [middle_s, cavs ? sum(agent[column], k) / cavs : null];
    });
  }

  draw() {
    const missing = data.agents.filter((agent) => agent.missed.some(Boolean));
    const chart = (this.chart = new Chart(byId("timeline"), {
      x: { min: 0, max: data.end_s, label: "Time (s)" },
      y: shareAxis("CAVs served"),
      height: byId("packed-replay") ? 150 : 260,
      strip: missing.length ? 24 + MISS_ROW * missing.length : 0,
    }));
    this.served = data.agents.map((agent) => this.shares(agent, "served"));
    for (const agent of data.own_traffic ? data.agents : [{ ...this.longest, name: "", colour: INK }]) {
      chart.line(agent, this.shares(agent, "bound"), "dashed");
    }
    if (!data.own_traffic) {
      const ceiling = this.shares(this.longest, "bound").map(([time_s, share]) => [time_s, share ?? 1]);
      chart.add("path", { class: "beyond", d: chart.trace([[ceiling[0][0], 1], ...ceiling, [ceiling.at(-1)[0], 1]]) });
    }
    data.agents.forEach((agent, k) => chart.curve(agent, this.served[k]));
    if (missing.length) chart.add("text", { x: chart.left + 6, y: chart.bottom + 16 }, "Deadline misses");
    missing.forEach((agent, row) => this.drawMisses(agent, chart.bottom + 21 + MISS_ROW * row));
    [...new Set(data.events.map((event) => event.time_s))].forEach((time_s, k) => {
      const texts = data.events.filter((event) => event.time_s === time_s).map((event) => event.text);
      if (time_s <= data.end_s) chart.marker(time_s, texts.join(", "), k % 3);
    });
    this.cursor = chart.add("line", { class: "cursor", y1: 0, y2: chart.foot });
    this.show(this.time_s);
  }

  /** A point's bar is as high as the share of its steps that were missed. */
  drawMisses(agent, top) {
    const { chart } = this;
    const height = MISS_ROW - 3;
    const bars = agent.missed.map((share, k) => {
      const [from, to] = [k, k + 1].map((edge) => chart.x(Math.min(edge * data.point_s, agent.end_s)).toFixed(1));
      return share ? `M${from} ${top + height}V${top + height - Math.max(2, share * height)}H${to}V${top + height}z` : "";
    });
    chart.add("rect", { x: chart.left, y: top, width: chart.right - chart.left, height, fill: "#f3f4f6" });
    chart.add("path", { class: "misses", d: bars.join(""), fill: agent.colour, "data-agent": agent.name });
    chart.add("text", { x: chart.left - 8, y: top + 9, "text-anchor": "end", "font-size": 11 }, shortened(agent.name, 12));
  }

  show(time_s) {
    this.time_s = time_s;
    filled(this.cursor, { x1: this.chart.x(time_s), x2: this.chart.x(time_s) }, []);
    const point = Math.min(Math.floor(time_s / data.point_s + 1e-9), this.longest.cavs.length - 1);
    this.readouts.forEach((readout, k) => (readout.textContent = percent(this.served[k][point]?.[1] ?? null)));
  }
}
