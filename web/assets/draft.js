// @ts-check
// Keeps the schedule form's input in its tab, through a reload, Back or a new sign-in.

/** @typedef {{ fields: [string, string][], isScheduled: boolean }} Draft */

const KEY = `draft of ${location.pathname}${location.search}`;

/**
 * Returns false if the browser has no room for it.
 * @param {HTMLFormElement} form
 * @param {boolean} isScheduled
 */
export function saveDraft(form, isScheduled) {
  const fields = [...new FormData(form)].filter(([name, it]) => name !== "csrf" && typeof it === "string");
  try {
    // An older draft must not come back in place of one that does not fit.
    forgetDraft();
    sessionStorage.setItem(KEY, JSON.stringify({ fields, isScheduled }));
    return true;
  } catch {
    return false;
  }
}

export function forgetDraft() {
  sessionStorage.removeItem(KEY);
}

/**
 * A form that was scheduled comes back only by Back or a reload. A new visit starts afresh.
 * @returns {Draft | null}
 */
export function savedDraft() {
  try {
    const [visit] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
    /** @type {Draft | null} */
    const draft = JSON.parse(sessionStorage.getItem(KEY) ?? "null");
    if (!draft?.isScheduled || visit?.type !== "navigate") return draft;
    forgetDraft();
  } catch {
    // The browser allows this site no storage.
  }
  return null;
}
