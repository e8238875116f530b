// @ts-check
// The schedule form in place: the server still checks, sorts and counts, as it does with no script.

import { all, announce, on, parsePage, replace } from "./dom.js";

const FORM = "#schedule";
const TYPING_PAUSE_MS = 400;
let timer = 0;
let edits = 0;
/** @type {Promise<void> | null} The submission that is on its way. */
let pending = null;
/** @type {Set<HTMLInputElement>} The controls that were changed since it left. */
const editedMeanwhile = new Set();

/**
 * @param {string} action
 * @param {File[]} dropped
 * @returns {Promise<Document | null>} The page with the form, or null if there is none to show.
 */
async function post(action, dropped = []) {
  const [form] = all(FORM);
  if (!(form instanceof HTMLFormElement)) return null;
  const body = new FormData(form);
  body.set("do", action);
  for (const file of dropped) body.append("upload", file);
  try {
    const response = await fetch(form.action, { method: "POST", body });
    if (response.redirected) {
      location.assign(response.url);
      // Never answers, so that a click while the run's page loads schedules no second run.
      return new Promise(() => addEventListener("pageshow", () => location.reload()));
    }
    const page = await parsePage(response);
    const refusal = page.getElementById("refusal")?.textContent ?? response.statusText;
    const accepted = page.querySelector(FORM) !== null;
    complain(accepted ? "" : `${refusal} What you entered is still here.`);
    return accepted ? page : null;
  } catch {
    complain("The server did not answer. What you entered is still here; try again.");
    return null;
  }
}

/** @param {string} message */
function complain(message) {
  const [trouble] = all("#trouble");
  trouble.textContent = message;
  if (message) trouble.scrollIntoView({ block: "nearest" });
}

function previewSoon() {
  edits += 1;
  clearTimeout(timer);
  timer = setTimeout(preview, TYPING_PAUSE_MS);
}

/** Shows the problems, the count and bench.toml for what is typed, leaving the fields alone. */
async function preview() {
  const asked = edits;
  const page = await post("preview");
  if (!page || asked !== edits) return;
  for (const fresh of all("[data-derived]", page)) {
    const old = document.getElementById(fresh.id);
    if (old) replace(old, fresh);
  }
  for (const fresh of all("[aria-invalid]", page)) {
    const invalid = fresh.getAttribute("aria-invalid") ?? "";
    document.getElementById(fresh.id)?.setAttribute("aria-invalid", invalid);
  }
}

/**
 * @param {string} action
 * @param {File[]} dropped
 */
async function submit(action, dropped = []) {
  // A second click is a slip, but a second drop has to wait its turn.
  if (pending && dropped.length === 0) return;
  while (pending) await pending;
  pending = exchange(action, dropped).finally(() => (pending = null));
}

/**
 * @param {string} action
 * @param {File[]} dropped
 */
async function exchange(action, dropped) {
  clearTimeout(timer);
  edits += 1;
  editedMeanwhile.clear();
  const page = await post(action, dropped);
  if (!page) return;
  replace(all(FORM)[0], all(FORM, page)[0]);
  for (const { id, value, checked } of editedMeanwhile) {
    Object.assign(document.getElementById(id) ?? {}, { value, checked });
    previewSoon();
  }
  const [problem] = all(".problem:not(:empty)");
  announce(problem?.textContent ?? "The form is up to date.");
  if (action !== "schedule") return;
  problem?.scrollIntoView({ block: "center" });
  all('[aria-invalid="true"]')[0]?.focus({ preventScroll: true });
}

on("submit", FORM, (_, event) => {
  const button = event instanceof SubmitEvent ? event.submitter : null;
  const action = button?.getAttribute("value") ?? "preview";
  if (action === "download") return;
  event.preventDefault();
  submit(action);
});

on("input", FORM, (_, event) => {
  const control = /** @type {HTMLInputElement} */ (event.target);
  if (control.type === "file") {
    const chosen = [...(control.files ?? [])];
    control.value = "";
    submit("preview", chosen);
  } else {
    editedMeanwhile.add(control);
    previewSoon();
  }
});

// The whole form takes a drop: a near miss would otherwise open the file and lose the input.
for (const type of ["dragover", "dragleave", "drop"]) {
  on(type, `body:has(${FORM})`, (body, event) => {
    if (!(event instanceof DragEvent) || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") submit("preview", [...event.dataTransfer.files]);
  });
}
