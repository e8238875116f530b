// @ts-check
// Draws the figures that the server described, in the page's colours, as they come into view.

import { all, on } from "./dom.js";

/**
 * @typedef {Record<string, any>} Attributes
 * @typedef {object} Plotly
 * @property {(plot: HTMLElement, figure: Attributes) => Promise<void>} react
 * @property {(figure: Attributes, options: Attributes) => Promise<string>} toImage
 */

const PLOT_PX = 300;
/** Of the legend's text. */
const [CHARACTER_PX, LINE_PX] = [7, 16];

/** @type {Promise<Plotly> | undefined} */
let library;

/** The script is large, so only a page with a chart in view loads it. */
function plotly() {
  library ??= new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = document.body.dataset.plotly ?? "";
    script.onload = () => resolve(Reflect.get(window, "Plotly"));
    script.onerror = () => {
      library = undefined;
      reject(new Error("its script did not load"));
    };
    document.head.append(script);
  });
  return library;
}

/**
 * @param {HTMLElement} chart
 * @returns {Attributes}
 */
function themed(chart) {
  const style = getComputedStyle(chart);
  /** @param {string} name */
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  const { data, layout } = JSON.parse(chart.dataset.figure ?? "");
  const series = colour("series").split(/\s+/);
  for (const trace of data) {
    const color = series[trace.meta % series.length];
    for (const part of ["marker", "line"]) trace[part] = { ...trace[part], color };
    // JSON has no NaN, and plotly would take null for a bar of no length.
    for (const side of trace.error_y ? ["array", "arrayminus"] : []) {
      trace.error_y[side] = trace.error_y[side].map((/** @type {number?} */ it) => it ?? NaN);
    }
  }
  const axis = { gridcolor: colour("line"), linecolor: colour("edge"), zeroline: false };
  layout.yaxis.title.standoff = 10;
  layout.xaxis.title.standoff = 8;
  layout.template = {
    layout: {
      paper_bgcolor: colour("surface"),
      plot_bgcolor: colour("surface"),
      font: { color: colour("muted"), family: style.fontFamily, size: 12 },
      xaxis: axis,
      yaxis: axis,
      shapedefaults: { fillcolor: colour("edge"), line: { color: colour("edge") } },
    },
  };
  return { data, layout, config: { displayModeBar: false, responsive: true } };
}

/**
 * The lines of each name in the legend.
 * @param {Attributes} figure
 * @returns {string[][]}
 */
function legend(figure) {
  return figure.data.map((/** @type {Attributes} */ trace) => trace.name.split("<br>"));
}

/**
 * About how tall the legend is when its names stand in columns across `width`.
 * @param {Attributes} figure
 * @param {number} width
 */
function legendHeight(figure, width) {
  const names = legend(figure);
  const longest = Math.max(...names.flat().map((line) => line.length));
  const columns = Math.max(1, Math.floor(width / (longest * CHARACTER_PX + 45)));
  return Math.ceil(names.length / columns) * (Math.max(...names.map((it) => it.length)) * LINE_PX + 4);
}

/**
 * Runs `work` with plotly, and says on the chart if that fails.
 * @param {HTMLElement} chart
 * @param {(library: Plotly) => Promise<void>} work
 */
async function attempt(chart, work) {
  try {
    await work(await plotly());
    chart.classList.remove("broken");
  } catch (error) {
    const cause = error instanceof Error ? error.message : error;
    const again = Object.assign(document.createElement("button"), { type: "button", className: "small" });
    again.append("Try again");
    again.addEventListener("click", drawCharts);
    all(".undrawn", chart)[0].replaceChildren(`This chart cannot be drawn: ${cause}. `, again);
    chart.classList.add("broken");
  }
}

/** @param {HTMLElement} chart */
function draw(chart) {
  return attempt(chart, async ({ react }) => {
    // A live update may have replaced the chart while the script loaded.
    if (!chart.isConnected) return;
    const [[plot], figure] = [all(".plot", chart), themed(chart)];
    const legendPx = legendHeight(figure, plot.clientWidth - 60);
    // plotly would scroll a legend that takes over half of the height.
    figure.layout.height = legendPx + Math.max(PLOT_PX, legendPx + 20);
    plot.style.height = `${figure.layout.height}px`;
    await react(plot, figure);
  });
}

const watcher = new IntersectionObserver(
  (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting || !(target instanceof HTMLElement)) continue;
      watcher.unobserve(target);
      draw(target);
    }
  },
  { rootMargin: "600px" },
);

export function drawCharts() {
  watcher.disconnect();
  for (const chart of all("[data-figure]")) watcher.observe(chart);
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);

/**
 * On the page the caption is the title. An image has to carry its own, so its legend moves to the side.
 * @param {HTMLElement} chart
 */
function asImage(chart) {
  const [figure, text] = [themed(chart), chart.dataset.title ?? ""];
  const top = 30 + text.split("<br>").length * 20;
  figure.layout.title = { text, font: { size: 14 }, yref: "paper", y: 1, yanchor: "bottom", pad: { b: top - 25 } };
  figure.layout.legend = { orientation: "v", x: 1.02, y: 1, yanchor: "top" };
  figure.layout.margin.t = top;
  return { figure, width: 1000, height: top + Math.max(420, legendHeight(figure, 0) + 100) };
}

on("click", "[data-save]", (button) => {
  const chart = button.closest("[data-figure]");
  if (!(chart instanceof HTMLElement)) return;
  attempt(chart, async ({ toImage }) => {
    const { figure, width, height } = asImage(chart);
    const format = button.dataset.save;
    const link = document.createElement("a");
    link.href = await toImage(figure, { format, width, height, scale: format === "png" ? 2 : 1 });
    link.download = `${chart.querySelector("figcaption span")?.textContent?.split(";")[0]}.${format}`;
    link.click();
  });
});
