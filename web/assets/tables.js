// @ts-check
// Keeps a wide table's row labels in view, and never lets a part of a figure pass for the whole.

import { all } from "./dom.js";

/** The padding of a cell, which may be out of view. */
const SPARE_PX = 6;
/** Of the width in view. Labels that need more scroll with the figures. */
const LABELS_SHARE = 0.45;

/**
 * Fixes the labels, and blurs the columns that are partly out of view, where 115% would read 15%.
 * @param {Element} box
 */
function adjust(box) {
  const table = box.querySelector(":scope > table.grid");
  const first = table?.querySelector("tbody tr");
  if (!(table instanceof HTMLTableElement && first instanceof HTMLTableRowElement)) return;
  const view = box.getBoundingClientRect();
  const areas = [...first.cells].map((cell) => cell.getBoundingClientRect());
  const isWide = box.scrollWidth > box.clientWidth;
  let [fixedPx, isFixed] = [0, isWide];
  areas.forEach((area, column) => {
    const cell = first.cells[column];
    isFixed &&= cell.matches("th") && fixedPx + area.width <= LABELS_SHARE * view.width;
    const left = isFixed ? `${Math.floor(fixedPx)}px` : "";
    if (isFixed) fixedPx += area.width;
    const isOut = area.left + SPARE_PX < view.left + fixedPx || area.right - SPARE_PX > view.right;
    const isCut = isWide && !isFixed && isOut;
    if (left === cell.style.left && isCut === cell.classList.contains("cut")) return;
    for (const { cells } of table.rows) {
      // Of the headers over groups of columns, only the blanks above the labels match a column.
      if (!cells[column] || cells[column].hasAttribute("colspan")) continue;
      cells[column].style.left = left;
      cells[column].classList.toggle("fixed", isFixed);
      cells[column].classList.toggle("cut", isCut);
    }
  });
}

const watcher = new ResizeObserver((entries) => entries.forEach(({ target }) => adjust(target)));

export function watchTables() {
  watcher.disconnect();
  for (const box of all(".scroll:has(> .grid)")) watcher.observe(box);
}

// Scrolling does not bubble, so it is caught on its way down.
document.addEventListener("scroll", ({ target }) => target instanceof Element && adjust(target), true);
