// @ts-check
// Keeps a page that can still change up to date, by fetching it again and replacing what differs.

import { all, parsePage, replace } from "./dom.js";

const SHORTEST_PAUSE_MS = 2000;
/** A page on which nothing happens is asked for less and less often, down to this. */
const IDLE_PAUSE_MS = 8000;
const LATE_MS = 5000;
const GIVE_UP_MS = 60000;
const SILENT = "The server does not answer, so this page may be out of date.";
const HELD = "There is news. It is shown once no text is selected here.";

/** @param {() => void} changed Called after parts of the page were replaced. */
export async function follow(changed) {
  const shown = new Map(all("[data-region]").map((region) => [region.id, region.outerHTML]));
  let pause = SHORTEST_PAUSE_MS;
  while (document.body.hasAttribute("data-live")) {
    await wait(pause);
    if (document.hidden) continue;
    const began = performance.now();
    const page = await fetchPage();
    const took = performance.now() - began;
    const news = all("[data-region]", page ?? new DocumentFragment()).filter(
      (fresh) => shown.has(fresh.id) && shown.get(fresh.id) !== fresh.outerHTML,
    );
    // A large report is slow to make, so it is asked for less often.
    const least = page ? Math.min(5 * took, GIVE_UP_MS) : 0;
    pause = Math.max(least, news.length > 0 ? SHORTEST_PAUSE_MS : Math.min(pause + 500, IDLE_PAUSE_MS));
    if (!page) continue;

    // Replacing text would take a selection away from whoever is about to copy it.
    const free = news.filter((fresh) => !holdsSelection(fresh.id));
    const isHeld = free.length < news.length;
    for (const fresh of free) {
      shown.set(fresh.id, fresh.outerHTML);
      update(fresh);
    }
    warn(isHeld ? HELD : "");
    document.title = page.title;
    document.body.toggleAttribute("data-live", isHeld || page.body.hasAttribute("data-live"));
    if (free.length > 0) changed();
  }
}

/**
 * Ends early when the reader comes back to this tab.
 * @param {number} milliseconds
 */
async function wait(milliseconds) {
  const over = new AbortController();
  await new Promise((resume) => {
    setTimeout(resume, milliseconds);
    document.addEventListener("visibilitychange", resume, { signal: over.signal });
  });
  over.abort();
}

/** @param {string} message Says why the page may be out of date, or is empty. */
function warn(message) {
  const [notice] = all("#stale");
  notice.hidden = message === "";
  if (notice.textContent !== message) notice.textContent = message;
}

/** @returns {Promise<Document | null>} Null once the reader has been told why there is none. */
async function fetchPage() {
  const late = setTimeout(warn, LATE_MS, SILENT);
  try {
    const response = await fetch(location.href, { signal: AbortSignal.timeout(GIVE_UP_MS) });
    if (response.redirected) location.reload();
    const page = await parsePage(response);
    if (response.ok && !response.redirected) return page;
    const refusal = page.getElementById("refusal")?.textContent;
    warn(refusal ? `This page is out of date. ${refusal}` : SILENT);
  } catch {
    warn(SILENT);
  } finally {
    clearTimeout(late);
  }
  return null;
}

/** @param {string} id */
function holdsSelection(id) {
  const [selection, region] = [getSelection(), document.getElementById(id)];
  return region !== null && selection?.isCollapsed === false && selection.getRangeAt(0).intersectsNode(region);
}

/**
 * What the reader folded stays folded, and drawn plots change instead of flickering.
 * @param {HTMLElement} fresh
 */
function update(fresh) {
  const old = document.getElementById(fresh.id);
  if (!old) return;
  const folded = all("details[id]:not([open])", old).map((details) => details.id);
  const drawn = all(".plot", old);
  all(".plot", fresh).forEach((plot, index) => drawn[index] && plot.replaceWith(drawn[index]));
  replace(old, fresh);
  for (const id of folded) document.getElementById(id)?.removeAttribute("open");
}
