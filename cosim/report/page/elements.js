// Making elements. Text only ever enters the page as text nodes, never as markup.

const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const clamp = (value, low, high) => Math.min(high, Math.max(low, value));
const percent = (share) => (share === null ? "–" : `${(100 * share).toFixed(1)}%`);
const plain = (value) => value.toLocaleString("en-GB", { maximumSignificantDigits: 6 }).replace("-", "−");
const shortened = (text, length) => ([...text].length > length ? `${[...text].slice(0, length - 1).join("")}…` : text);

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

function swatch(agent) {
  const mark = svg("path", { d: agent.mark, fill: agent.colour });
  return svg("svg", { class: "swatch", viewBox: "-6 -6 12 12", "aria-hidden": true }, mark);
}

/** An agent's entry in a chart's key. Pointing at it fades the other agents in `charts`. */
function keyEntry(agent, charts, ...rest) {
  const entry = html("li", {}, swatch(agent), agent.name, ...rest);
  const single = (on) => {
    for (const mark of charts.querySelectorAll("[data-agent]")) {
      mark.classList.toggle("faded", on && mark.dataset.agent !== agent.name);
    }
  };
  entry.addEventListener("pointerenter", () => single(true));
  entry.addEventListener("pointerleave", () => single(false));
  return entry;
}

/** Call `draw` now, and again whenever the element's width changes. */
function onWidth(element, draw) {
  let width = element.clientWidth;
  draw();
  new ResizeObserver(() => {
    if (element.clientWidth === width) return;
    width = element.clientWidth;
    requestAnimationFrame(draw);
  }).observe(element);
}
