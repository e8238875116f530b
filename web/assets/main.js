// @ts-check
// Every page works without this script. It adds copying, charts and updates in place.

import { drawCharts } from "./charts.js";
import { all, announce, on } from "./dom.js";
import { follow } from "./live.js";
import "./schedule.js";
import { watchTables } from "./tables.js";

/** @param {string} text */
async function copy(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // A farm that is served over plain HTTP has no clipboard API.
  /** @param {ClipboardEvent} event */
  const fill = (event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill, { once: true });
  if (!document.execCommand("copy")) throw new Error("the browser refused to copy");
}

on("click", "[data-copy]", async (button) => {
  const source = document.getElementById(button.dataset.copy ?? "");
  if (!source) return;
  const label = (button.dataset.label ??= button.textContent ?? "");
  button.style.minWidth = `${button.offsetWidth}px`;
  try {
    await copy(source.textContent ?? "");
    button.textContent = "✓ Copied";
  } catch {
    source.closest("details")?.setAttribute("open", "");
    source.scrollIntoView();
    getSelection()?.selectAllChildren(source);
    button.textContent = "Selected: now copy it";
  }
  announce(button.textContent);
  setTimeout(() => (button.textContent = label), 2000);
});

// The second half of a double click may land on the page that the first half led to.
on("click", "[data-once]", (_, event) => {
  if (event instanceof MouseEvent && event.detail > 1) event.preventDefault();
});

// After Back, a browser shows the menus as they were left, which is the view that came next.
addEventListener("pageshow", () => {
  for (const form of all("form[data-view]")) if (form instanceof HTMLFormElement) form.reset();
});

for (const log of all(".log[id]")) log.scrollTop = log.scrollHeight;
// A diff often begins with declarations, which have no line to run.
for (const box of all(".diff[open] .scroll")) {
  const [counted] = all("tr:has([role=img])", box);
  if (counted) box.scrollTop = counted.offsetTop - box.clientHeight / 3;
}

function showFigures() {
  watchTables();
  drawCharts();
}

showFigures();
follow(showFigures);
