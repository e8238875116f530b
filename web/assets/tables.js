// @ts-check
// Keeps a wide table's row labels in view, and never lets them cover a part of a figure.

/** The padding of a cell, which may be covered. */
const SPARE_PX = 6;

/**
 * Blanks the columns that are partly scrolled away, since 115% would read 15%.
 * @param {Element} box
 */
function blankCutColumns(box) {
  const table = box.querySelector(":scope > table.grid");
  const rows = table instanceof HTMLTableElement ? [...table.tBodies].flatMap((it) => [...it.rows]) : [];
  if (rows.length === 0) return;
  const cells = [...rows[0].cells];
  const label = cells[0].matches("th") ? cells[0] : null;
  const edge = label?.getBoundingClientRect().right ?? box.getBoundingClientRect().left;
  cells.forEach((cell, column) => {
    const isCut = cell !== label && cell.getBoundingClientRect().left + SPARE_PX < edge;
    if (isCut === cell.classList.contains("cut")) return;
    for (const row of rows) row.cells[column]?.classList.toggle("cut", isCut);
  });
}

// Scrolling does not bubble, so it is caught on its way down.
document.addEventListener("scroll", ({ target }) => target instanceof Element && blankCutColumns(target), true);
addEventListener("resize", () => document.querySelectorAll(".scroll").forEach(blankCutColumns));
document.documentElement.classList.add("fixed-labels");
