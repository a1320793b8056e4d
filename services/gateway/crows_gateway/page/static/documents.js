// Handing in a form's files and folders, in batches. The form then sends only their ids.
import { ticked } from "./choosing.js";
import { send } from "./send.js";

const MB = 1024 * 1024;
const [MAX_FILES, MAX_BYTES, BATCH_FILES, BATCH_BYTES, LINES_SHOWN] = [10000, 200 * MB, 500, 16 * MB, 12];
const KEY = /^\s*-----BEGIN [A-Z ]*PRIVATE KEY/;
const UNREADABLE = "That folder holds no document that can be read.";
const TOO_MANY = "There are more than 10,000 files. Attach a smaller folder.";
const agreed = new WeakMap(); // by a folder's first file, so that sending its form again does not ask again

const nameOf = (file) => file.webkitRelativePath.split("/").slice(1).join("/") || file.name;

/** Those of a folder's files that may go. The gateway decides by their names, before any is sent. */
async function allowed(files, notes) {
  const rules = files.filter((file) => file.name === ".gitignore");
  const leftOut = new Map();
  const kept = [];
  for (let start = 0; start < files.length; start += BATCH_FILES) {
    const some = files.slice(start, start + BATCH_FILES);
    const names = some.map(nameOf);
    const above = rules.filter((rule) => names.some((name) => name.startsWith(nameOf(rule).slice(0, -rule.name.length))));
    const texts = await Promise.all(above.map(async (rule) => [nameOf(rule), await rule.text()]));
    const reasons = await send("/documents/choose", { names, ignore_files: Object.fromEntries(texts) });
    const starts = await Promise.all(some.map((file, place) => (reasons[place] ? "" : file.slice(0, 200).text())));
    for (const [place, file] of some.entries()) {
      const why = reasons[place] || (KEY.test(starts[place]) ? "a private key" : "");
      if (!why) kept.push(file);
      else (leftOut.get(why) ?? leftOut.set(why, []).get(why)).push(names[place]);
    }
  }
  for (const [why, names] of leftOut) {
    notes.push(`Left out: ${names.slice(0, 5).join(", ")}${names.length > 5 ? ` and ${names.length - 5} more` : ""} (${why})`);
  }
  return kept;
}

/** Those of a folder's files that may go, and that the owner wants to. */
async function chosen(inFolder) {
  if (agreed.has(inFolder[0])) return agreed.get(inFolder[0]);
  const notes = [];
  const files = (await allowed(inFolder, notes)).sort((one, other) => (nameOf(one) < nameOf(other) ? -1 : 1));
  if (files.length > MAX_FILES) throw new Error(TOO_MANY);
  if (!files.length) throw new Error([UNREADABLE, ...notes].join("\n"));
  const ticks = await ticked(files.map(nameOf), notes);
  const kept = files.filter((_, place) => ticks[place]);
  if (!kept.length) throw new Error("No file is ticked, so nothing was sent.");
  agreed.set(inFolder[0], kept);
  return kept;
}

function* batches(files) {
  let [batch, size] = [[], 0];
  for (const file of files) {
    if (batch.length && (batch.length === BATCH_FILES || size + file.size > BATCH_BYTES)) {
      yield batch;
      [batch, size] = [[], 0];
    }
    batch.push(file);
    size += file.size;
  }
  if (batch.length) yield batch;
}

async function stored(batch) {
  if (batch[0].size > MAX_BYTES) return [{ problem: `${nameOf(batch[0])} is too large: the limit is 200 MB a file. Split it.` }];
  const form = new FormData();
  for (const file of batch) form.append("file", file, nameOf(file).replace(/[\p{Cc}\u2028\u2029]/gu, "?"));
  return (await send("/documents", form)).files;
}

/** The ids. A file that was chosen by itself must be readable; of a folder, the owner is told what is not. */
export async function handIn(fields, tell) {
  const [notes, ids] = [[], []];
  const filesOf = (folder) => fields.filter((field) => field.webkitdirectory === folder).flatMap((field) => [...field.files]);
  const [single, inFolder] = [filesOf(false), filesOf(true)];
  const files = [...single, ...(inFolder.length ? await chosen(inFolder) : [])];
  if (files.length > MAX_FILES) throw new Error(TOO_MANY);
  let done = 0;
  for (const batch of batches(files)) {
    tell(`Reading ${nameOf(batch[0])} · ${done} of ${files.length} done`);
    for (const { document, problem } of await stored(batch)) {
      if (done++ < single.length && !document) throw new Error(problem);
      if (document) ids.push(document.id);
      if (!document || document.warning) notes.push(document?.warning ?? `Left out: ${problem}`);
    }
  }
  const said = [...notes.slice(0, LINES_SHOWN), ...(notes.length > LINES_SHOWN ? [`And ${notes.length - LINES_SHOWN} more such.`] : [])];
  if (inFolder.length && !ids.length) throw new Error([UNREADABLE, ...said].join("\n"));
  if (files.length) tell("");
  if (said.length && !confirm([...said, "", "Go on?"].join("\n"))) throw new Error("Nothing was sent to the crows.");
  return ids;
}
