// @ts-check
// Keeps a page that can still change up to date, by fetching it again and replacing what differs.

import { all, parsePage, replace } from "./dom.js";

const PAUSE_MS = 2000;

/** @param {() => void} changed Called after parts of the page were replaced. */
export async function follow(changed) {
  const shown = new Map(all("[data-region]").map((region) => [region.id, region.outerHTML]));
  let pause = PAUSE_MS;
  while (document.body.hasAttribute("data-live")) {
    await new Promise((resume) => setTimeout(resume, pause));
    // Replacing text would take a selection away from whoever is about to copy it.
    if (document.hidden || getSelection()?.isCollapsed === false) continue;
    const began = performance.now();
    const page = await fetchPage();
    // A large report is slow to make, so it is asked for less often.
    pause = Math.max(PAUSE_MS, 5 * (performance.now() - began));
    document.getElementById("offline")?.toggleAttribute("hidden", page !== null);
    if (!page) continue;
    for (const fresh of all("[data-region]", page)) {
      const old = document.getElementById(fresh.id);
      if (!old || shown.get(fresh.id) === fresh.outerHTML) continue;
      shown.set(fresh.id, fresh.outerHTML);
      keepPlots(old, fresh);
      replace(old, fresh);
    }
    document.title = page.title;
    document.body.toggleAttribute("data-live", page.body.hasAttribute("data-live"));
    changed();
  }
}

async function fetchPage() {
  try {
    const response = await fetch(location.href);
    if (response.redirected) location.reload();
    return response.ok ? await parsePage(response) : null;
  } catch {
    return null;
  }
}

/**
 * Moves drawn plots into the new region, so that they change instead of flickering.
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
function keepPlots(old, fresh) {
  const drawn = all(".plot", old);
  all(".plot", fresh).forEach((plot, index) => drawn[index] && plot.replaceWith(drawn[index]));
}
