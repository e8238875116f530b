// @ts-check
// Turns what was dropped into files with their paths, folders included.

/** @typedef {{ field: string, path: string, file: File }} Upload */
/** @typedef {{ files: number, bytes: number }} Limits */

/**
 * Must be called during the drop, after which the browser withdraws its items.
 * @param {DataTransfer} transfer
 * @param {Limits} limits
 * @returns {Promise<Upload[]>}
 */
export async function droppedFiles(transfer, limits) {
  const items = [...transfer.items].filter((item) => item.kind === "file");
  const roots = items.map((item) => ({ entry: item.webkitGetAsEntry(), file: item.getAsFile() }));
  /** @type {Upload[]} */
  const uploads = [];
  for (const { entry, file } of roots) {
    if (entry?.isDirectory) {
      for await (const upload of filesBelow(entry)) {
        // Reading a whole source tree would take minutes.
        if (uploads.push(upload) > limits.files) return uploads;
      }
    } else if (file) {
      uploads.push({ field: "upload", path: file.name, file });
    }
  }
  return uploads;
}

/**
 * Leaves out what is hidden, such as `.git`.
 * @param {FileSystemEntry} entry
 * @returns {AsyncGenerator<Upload>}
 */
async function* filesBelow(entry) {
  if (entry.isFile) {
    const leaf = /** @type {FileSystemFileEntry} */ (entry);
    const file = await new Promise((resolve, reject) => leaf.file(resolve, reject));
    yield { field: "upload", path: entry.fullPath.slice(1), file };
    return;
  }
  const reader = /** @type {FileSystemDirectoryEntry} */ (entry).createReader();
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const batch = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (batch.length === 0) return;
    for (const inner of batch) if (!inner.name.startsWith(".")) yield* filesBelow(inner);
  }
}

/**
 * Says why these cannot be sent, or nothing if they can.
 * @param {Upload[]} uploads
 * @param {Limits} limits
 */
export function refusalOf(uploads, limits) {
  if (uploads.length === 0) return "There is no file in what was dropped.";
  if (uploads.length > limits.files) return `That is past the limit of ${limits.files} files; leave some out.`;
  const bytes = uploads.reduce((sum, { file }) => sum + file.size, 0);
  if (bytes <= limits.bytes) return "";
  return `The files are larger than the limit of ${limits.bytes / 2 ** 20} MiB; leave some out.`;
}
