// @ts-check
// The schedule form in place: the server still checks, sorts and counts, as it does with no script.

import { all, announce, on, parsePage, replace } from "./dom.js";
import { forgetDraft, saveDraft, savedDraft } from "./draft.js";
import { droppedFiles, refusalOf } from "./dropped.js";

/** @typedef {import("./dropped.js").Upload} Upload */

const FORM = "#schedule";
const TYPING_PAUSE_MS = 400;
let timer = 0;
let edits = 0;
let isUnsaved = false;
/** Settles once all that was submitted so far has been answered. */
let queue = Promise.resolve();
/** @type {("upload" | "button")[]} What is in that queue. */
const pending = [];
/** @type {Set<HTMLInputElement>} The controls that were changed since the last submission left. */
const editedMeanwhile = new Set();

function form() {
  return /** @type {HTMLFormElement} */ (document.querySelector(FORM));
}

function limits() {
  return { files: Number(form().dataset.mostFiles), bytes: Number(form().dataset.mostBytes) };
}

/**
 * @param {string} action
 * @param {FormData} body
 * @returns {Promise<Document | null>} The page with the form, or null if there is none to show.
 */
async function post(action, body = new FormData(form())) {
  body.set("do", action);
  try {
    const response = await fetch(form().action, { method: "POST", body });
    if (response.redirected) return leaveFor(response.url);
    if (response.headers.has("content-disposition")) {
      download(await response.blob());
      return null;
    }
    const page = await parsePage(response);
    const refusal = page.getElementById("refusal")?.textContent ?? response.statusText;
    const accepted = page.querySelector(FORM) !== null;
    complain(accepted ? "" : `${refusal} What you entered is still here.`);
    // The user may have signed in anew, in another tab.
    const proof = page.querySelector("[name=csrf]")?.getAttribute("value");
    if (proof) all("[name=csrf]").forEach((input) => input.setAttribute("value", proof));
    return accepted ? page : null;
  } catch {
    complain("The server did not answer. What you entered is still here; try again.");
    return null;
  }
}

/**
 * Never answers, so that a click while the run's page loads schedules no second run.
 * @param {string} address
 * @returns {Promise<never>}
 */
function leaveFor(address) {
  saveDraft(form(), true);
  isUnsaved = false;
  location.assign(address);
  return new Promise(() => addEventListener("pageshow", () => location.reload()));
}

/** @param {Blob} archive */
function download(archive) {
  const href = URL.createObjectURL(archive);
  Object.assign(document.createElement("a"), { href, download: "bench.tar" }).click();
  URL.revokeObjectURL(href);
  previewSoon();
}

/** @param {string} message */
function complain(message) {
  const [trouble] = all("#trouble");
  trouble.textContent = message;
  if (message) trouble.scrollIntoView({ block: "nearest" });
}

/** @param {HTMLElement} element */
function unfold(element) {
  for (const details of all("details")) if (details.contains(element)) details.setAttribute("open", "");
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
    if (!old || old.isEqualNode(fresh)) continue;
    replace(old, fresh);
    if (fresh.matches(".problem:not(:empty)")) unfold(fresh);
  }
  for (const fresh of all("[aria-invalid]", page)) {
    const invalid = fresh.getAttribute("aria-invalid") ?? "";
    document.getElementById(fresh.id)?.setAttribute("aria-invalid", invalid);
  }
}

/**
 * Sends the form, and puts the answer in its place. Returns whether there was one.
 * @param {string} action
 * @param {FormData} body
 */
async function exchange(action, body = new FormData(form())) {
  clearTimeout(timer);
  edits += 1;
  editedMeanwhile.clear();
  const page = await post(action, body);
  if (!page) return false;
  replace(form(), all(FORM, page)[0]);
  isUnsaved = true;
  for (const { id, value, checked } of editedMeanwhile) {
    Object.assign(document.getElementById(id) ?? {}, { value, checked });
    previewSoon();
  }
  const problems = all(".problem:not(:empty)");
  problems.forEach(unfold);
  announce(problems[0]?.textContent ?? "The form is up to date.");
  if (["review", "schedule", "download"].includes(action)) {
    problems[0]?.scrollIntoView({ block: "center" });
    all('[aria-invalid="true"]')[0]?.focus({ preventScroll: true });
  }
  return true;
}

/**
 * Each submission needs the form that the one before it brings back.
 * @param {"upload" | "button"} kind
 * @param {() => Promise<unknown>} submit
 */
function inTurn(kind, submit) {
  pending.push(kind);
  showUploading("Uploading…");
  const finish = () => {
    pending.shift();
    showUploading("Uploading…");
  };
  queue = queue.then(submit).then(finish, (error) => {
    complain(`The files could not be read: ${error.message}`);
    finish();
  });
}

/** @param {string} message */
function showUploading(message) {
  Object.assign(all("#uploading")[0], { textContent: message, hidden: !pending.includes("upload") });
}

/** @param {Promise<Upload[]> | Upload[]} files */
function upload(files) {
  inTurn("upload", async () => {
    const uploads = await files;
    const refusal = refusalOf(uploads, limits());
    if (refusal) return complain(refusal);
    const body = new FormData(form());
    for (const { field, file, path } of uploads) body.append(field, file, path);
    await exchange("preview", body);
  });
}

/** @param {import("./draft.js").Draft} draft */
async function restore(draft) {
  const body = new FormData();
  body.set("csrf", String(new FormData(form()).get("csrf")));
  for (const [name, value] of draft.fields) body.append(name, value);
  form().inert = true;
  const isBack = await exchange("preview", body);
  form().inert = false;
  isUnsaved = false;
  all("#restored")[0].hidden = !isBack;
  if (!isBack) complain("What you entered earlier could not be brought back. Reload to try again.");
}

on("submit", FORM, (_, event) => {
  event.preventDefault();
  const button = event instanceof SubmitEvent ? event.submitter : null;
  const action = button?.getAttribute("value") ?? "preview";
  // Nothing is run before the form has shown what became of the files. A second click is a slip.
  if (pending.includes("upload")) showUploading("The files are still uploading. Press it again once they are listed.");
  else if (pending.length === 0) inTurn("button", () => exchange(action));
});

on("input", FORM, (_, event) => {
  const control = /** @type {HTMLInputElement} */ (event.target);
  if (control.type === "file") {
    const chosen = [...(control.files ?? [])].map((file) => ({ field: control.name, path: file.name, file }));
    control.value = "";
    if (chosen.length > 0) upload(chosen);
  } else {
    isUnsaved = true;
    editedMeanwhile.add(control);
    previewSoon();
  }
});

on("click", "#start-over", () => {
  isUnsaved = false;
  forgetDraft();
  location.reload();
});

// The whole page takes a drop: a near miss would otherwise open the file.
for (const type of ["dragover", "dragleave", "drop"]) {
  on(type, `html:has(${FORM})`, (page, event) => {
    if (!(event instanceof DragEvent) || !event.dataTransfer?.types.includes("Files")) return;
    event.preventDefault();
    page.classList.toggle("dragging", type === "dragover");
    if (type === "drop") upload(droppedFiles(event.dataTransfer, limits()));
  });
}

if (document.querySelector(FORM)) {
  const save = () => (isUnsaved &&= !saveDraft(form(), false));
  // A phone may discard a tab in the background without any further event.
  document.addEventListener("visibilitychange", save);
  addEventListener("beforeunload", (event) => {
    save();
    if (isUnsaved || pending.includes("upload")) event.preventDefault();
  });
  const draft = savedDraft();
  if (draft) inTurn("button", () => restore(draft));
}
