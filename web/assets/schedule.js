// @ts-check
// The schedule form in place: the server still checks, sorts and counts, as it does with no script.

import { all, announce, on, parsePage, replace } from "./dom.js";

const FORM = "#schedule";
const TYPING_PAUSE_MS = 400;
let timer = 0;
let edits = 0;
let submitting = false;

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
      return null;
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
  if (submitting) return;
  submitting = true;
  clearTimeout(timer);
  edits += 1;
  const page = await post(action, dropped);
  submitting = false;
  if (!page) return;
  replace(all(FORM)[0], all(FORM, page)[0]);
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
  if (event.target instanceof HTMLInputElement && event.target.type === "file") return;
  edits += 1;
  clearTimeout(timer);
  timer = setTimeout(preview, TYPING_PAUSE_MS);
});

on("change", `${FORM} [type=file]`, () => submit("preview"));

// The whole form takes a drop: a near miss would otherwise open the file and lose the input.
for (const type of ["dragover", "dragleave", "drop"]) {
  on(type, `body:has(${FORM})`, (body, event) => {
    if (!(event instanceof DragEvent) || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    body.classList.toggle("dragging", type === "dragover");
    if (type === "drop") submit("preview", [...event.dataTransfer.files]);
  });
}
