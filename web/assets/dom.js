// @ts-check
// What the other scripts share.

/**
 * Handles an event on every element that matches, now or after a part of the page is replaced.
 * @param {string} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: Event) => void} handle
 */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  });
}

/**
 * @param {string} selector
 * @param {ParentNode} root
 */
export function all(selector, root = document) {
  return [...root.querySelectorAll(selector)].filter((element) => element instanceof HTMLElement);
}

/** @param {Response} response */
export async function parsePage(response) {
  return new DOMParser().parseFromString(await response.text(), "text/html");
}

/**
 * Replaces an element, keeping the reader's place: the focus, open details and scrolled logs.
 * @param {HTMLElement} old
 * @param {HTMLElement} fresh
 */
export function replace(old, fresh) {
  const focused = document.activeElement;
  const focusedId = focused && old.contains(focused) ? focused.id : "";
  const opened = all("details[id][open]", old).map((details) => details.id);
  const scrolledBack = new Map(
    all(".log[id]", old)
      .filter((log) => log.scrollTop + log.clientHeight < log.scrollHeight - 4)
      .map((log) => [log.id, log.scrollTop]),
  );
  const places = all(".scroll", old).map((box) => ({ left: box.scrollLeft, top: box.scrollTop }));
  old.replaceWith(fresh);
  for (const id of opened) document.getElementById(id)?.setAttribute("open", "");
  for (const log of all(".log[id]", fresh)) {
    log.scrollTop = scrolledBack.get(log.id) ?? log.scrollHeight;
  }
  all(".scroll", fresh).forEach((box, index) => box.scrollTo(places[index]));
  document.getElementById(focusedId)?.focus({ preventScroll: true });
}

/**
 * Tells screen readers what has just happened.
 * @param {string} message
 */
export function announce(message) {
  document.getElementById("announcement")?.replaceChildren(message);
}
