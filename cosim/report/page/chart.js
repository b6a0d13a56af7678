// Axes, and the marks that go on them.

const MARGIN = { left: 88, right: 16, top: 10, bottom: 40 };
const MARKS_ON_A_CURVE = 5;

/** The smallest of 1, 2 and 5 times a power of ten that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => power * factor >= least * (1 - 1e-9));
}

/** Map an axis {min, max, log, ticks, format} onto pixels, with ticks at least `gap` pixels apart. */
function scaleOf(axis, from, to, gap) {
  const warp = axis.log ? Math.log10 : (value) => value;
  const [low, high] = [warp(axis.min), warp(axis.max)];
  const scale = (value) => from + ((warp(value) - low) / (high - low)) * (to - from);
  const least = (high - low) / Math.max(2, Math.abs(to - from) / gap);
  const step = axis.log ? Math.ceil(least) : roundStep(least);
  scale.ticks = [];
  for (let k = Math.ceil(low / step - 1e-9); k * step <= high + step * 1e-9; k++) {
    scale.ticks.push(axis.log ? 10 ** (k * step) : k * step + 0);
  }
  scale.ticks = axis.ticks ?? scale.ticks;
  scale.format = axis.format ?? plain;
  return scale;
}

class Chart {
  /** Draw empty axes into `container`. `strip` is the height kept free between the plot and the x axis. */
  constructor(container, { x, y, height, strip = 0, left = MARGIN.left }) {
    const width = Math.max(container.clientWidth, 240);
    [this.left, this.right] = [left, width - MARGIN.right];
    [this.top, this.bottom] = [MARGIN.top, MARGIN.top + height];
    this.foot = this.bottom + strip;
    this.x = scaleOf(x, this.left, this.right, 70);
    this.y = scaleOf(y, this.bottom, this.top, 28);
    this.limited = (value) => clamp(value, y.min, y.max);
    const viewBox = `0 0 ${width} ${this.foot + MARGIN.bottom}`;
    this.root = svg("svg", { viewBox, role: "img", "aria-label": `${y.label} against ${x.label}` });
    container.replaceChildren(this.root);
    this.drawAxes(x.label, y.label);
  }

  drawAxes(xLabel, yLabel) {
    for (const tick of this.y.ticks) {
      const y = this.y(tick);
      this.add("line", { class: "grid", x1: this.left, x2: this.right, y1: y, y2: y });
      this.add("text", { x: this.left - 8, y: y + 4, "text-anchor": "end" }, this.y.format(tick));
    }
    let freeFrom = -Infinity;
    for (const tick of this.x.ticks) {
      const x = this.x(tick);
      this.add("line", { class: "grid", x1: x, x2: x, y1: this.top, y2: this.bottom });
      const text = this.add("text", { class: "x-tick", x, y: this.foot + 16, "text-anchor": "middle" }, this.x.format(tick));
      const half = text.getComputedTextLength() / 2;
      if (x - half < freeFrom) text.remove();
      else freeFrom = x + half + 2;
    }
    this.add("line", { class: "axis", x1: this.left, x2: this.right, y1: this.foot, y2: this.foot });
    this.add("text", { x: (this.left + this.right) / 2, y: this.foot + 34, "text-anchor": "middle" }, xLabel);
    const transform = `translate(${this.left - 56} ${(this.top + this.bottom) / 2}) rotate(-90)`;
    this.add("text", { transform, "text-anchor": "middle" }, yLabel);
  }

  add(tag, attributes, ...children) {
    return this.root.appendChild(svg(tag, attributes, ...children));
  }

  /** A path through [x, y] points, broken where y is null. A point on its own shows as a dot. */
  trace(points) {
    const at = ([x, y]) => `${this.x(x).toFixed(1)} ${this.y(y).toFixed(1)}`;
    const joined = (k) => k > 0 && points[k - 1][1] !== null;
    return points.map((point, k) => (point[1] === null ? "" : joined(k) ? `L${at(point)}` : `M${at(point)}h0`)).join("");
  }

  line(agent, points, style = "") {
    return this.add("path", { class: `line ${style}`, d: this.trace(points), stroke: agent.colour, "data-agent": agent.name });
  }

  /** An agent's line. Agents take turns to put a mark on theirs, so that all of equal lines show. */
  curve(agent, points) {
    this.root.insertBefore(this.line(agent, points), this.root.querySelector(".mark"));
    const count = data.agents.length;
    const period = Math.max(count, Math.floor(points.length / MARKS_ON_A_CURVE));
    for (let k = Math.floor(((data.agents.indexOf(agent) + 0.5) * period) / count); k < points.length; k += period) {
      if (points[k][1] !== null) this.mark(agent, this.x(points[k][0]), this.y(points[k][1]));
    }
  }

  mark(agent, x, y, ...children) {
    const look = { class: "mark", d: agent.mark, fill: agent.colour, "data-agent": agent.name };
    return this.add("path", { ...look, transform: `translate(${x} ${y})` }, ...children);
  }

  /** A labelled upright line. Labels of neighbours are kept apart by `row`, counted from the bottom. */
  marker(value, text, row = 0) {
    const x = this.x(value);
    const side = x > Math.max((this.left + this.right) / 2, this.right - 250) ? -1 : 1;
    this.add("line", { class: "marker", x1: x, x2: x, y1: this.top, y2: this.bottom });
    const place = { x: x + 5 * side, y: this.bottom - 6 - 14 * row, "text-anchor": side > 0 ? "start" : "end" };
    this.add("text", { class: "label", ...place }, shortened(text, 40), svg("title", {}, text));
  }
}

const shareAxis = (label) => ({ min: 0, max: 1, label, format: (share) => `${plain(100 * share)}%` });
