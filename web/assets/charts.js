// @ts-check
// Draws the figures that the server described, in the page's colours, as they come into view.

import { all, on } from "./dom.js";

/**
 * @typedef {Record<string, any>} Attributes
 * @typedef {object} Plotly
 * @property {(plot: HTMLElement, figure: Attributes) => Promise<void>} react
 * @property {(figure: Attributes, options: Attributes) => Promise<string>} toImage
 */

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
      reject(new Error("the chart script did not load"));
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

const watcher = new IntersectionObserver(
  async (entries) => {
    for (const { target, isIntersecting } of entries) {
      if (!isIntersecting || !(target instanceof HTMLElement)) continue;
      watcher.unobserve(target);
      const { react } = await plotly();
      // A live update may have replaced the chart while the script loaded.
      if (target.isConnected) await react(all(".plot", target)[0], themed(target));
    }
  },
  { rootMargin: "600px" },
);

export function drawCharts() {
  watcher.disconnect();
  for (const chart of all("[data-figure]")) watcher.observe(chart);
}

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);

on("click", "[data-save]", async (button) => {
  const chart = button.closest("[data-figure]");
  if (!(chart instanceof HTMLElement)) return;
  const figure = themed(chart);
  // On the page the caption is the title. An image has to carry its own.
  figure.layout.title = { text: chart.dataset.title, font: { size: 14 } };
  figure.layout.margin.t = 70;
  const format = button.dataset.save;
  const size = { width: 900, height: 480, scale: format === "png" ? 2 : 1 };
  const link = document.createElement("a");
  link.href = await (await plotly()).toImage(figure, { format, ...size });
  link.download = `${chart.querySelector("figcaption span")?.textContent}.${format}`;
  link.click();
});
