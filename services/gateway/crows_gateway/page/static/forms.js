// A form with `data-post` is sent as JSON: its `data-body`, its fields, and the button that was pressed.
// Its `method="dialog"` keeps the browser from ever sending it by itself, and so losing its text.
import { handIn } from "./documents.js";
import { NoReply, send } from "./send.js";

const PAST_ANY_LIMIT = 20 * 1024 * 1024 + 1; // enough of a huge file for the gateway to refuse it by name
const sending = new WeakSet();
const unanswered = new WeakMap(); // what a form sent without hearing back, and under which key
let fading;

export function toast(message, bad = false, stays = false) {
  const box = document.getElementById("toast");
  box.textContent = message;
  box.classList.toggle("bad", bad);
  box.hidden = !message;
  clearTimeout(fading);
  if (!stays) fading = setTimeout(() => (box.hidden = true), (bad ? 10000 : 3000) + 60 * message.length);
}

/** A list's file goes ahead by itself, as an export is far larger than what is read of it. */
const upload = (file) => send(`/lists/file?name=${encodeURIComponent(file.name)}`, file.slice(0, PAST_ANY_LIMIT));

export async function bodyOf(form, pressed, withDocuments = true) {
  const body = JSON.parse(form.dataset.body ?? "{}");
  for (const field of form.elements) {
    const { name, type, value, checked } = field;
    if (!name || "documents" in field.dataset || (type === "submit" && field !== pressed)) continue;
    if (type === "file") body[name] = await Promise.all([...field.files].map(upload));
    else if (type !== "checkbox") body[name] = value;
    else if (!field.hasAttribute("value")) body[name] = checked;
    else if (checked) (body[name] ??= []).push(value);
  }
  const documents = [...form.querySelectorAll("[data-documents]")];
  if (documents.length && withDocuments) body.documents = await handIn(documents, (progress) => toast(progress, false, true));
  return body;
}

/** Empties what was sent, and keeps whatever has been typed since. */
function clearSent(form, body) {
  for (const box of form.querySelectorAll("[data-once]")) box.checked = false;
  for (const field of form.querySelectorAll("textarea, [type=file], [data-clears]")) {
    field.value = field.type === "file" ? "" : field.value.replace(body[field.name], "");
  }
}

/** Fills `#preview` with what the gateway makes of the form. Live updates leave that be. */
function showPreview(form, html) {
  const box = form.querySelector("#preview");
  if (!box) return;
  box.replaceChildren(...new DOMParser().parseFromString(html, "text/html").body.childNodes);
  box.toggleAttribute("data-is-filled", Boolean(html));
}

export const isUnanswered = (form) => unanswered.has(form);

/** The same again goes under the same key until the gateway has answered, so it cannot be done twice. */
async function sendOnce(form, body) {
  const what = JSON.stringify([form.dataset.post, body]);
  if (unanswered.get(form)?.what !== what) unanswered.set(form, { what, key: crypto.getRandomValues(new Uint32Array(4)).join("-") });
  try {
    const said = await send(form.dataset.post, body, unanswered.get(form).key);
    unanswered.delete(form);
    return said;
  } catch (error) {
    if (error instanceof NoReply) error.message += " Send it again: it will not be done twice.";
    else unanswered.delete(form);
    throw error;
  }
}

/** Whether the gateway took it. A refusal is shown, and loses nothing that was typed. */
export async function submit(form, pressed) {
  if (sending.has(form) || pressed?.ariaDisabled) return false;
  if (pressed?.dataset.confirm && !confirm(pressed.dataset.confirm)) return false;
  sending.add(form);
  try {
    if (pressed?.dataset.preview) {
      showPreview(form, "");
      showPreview(form, (await send(pressed.dataset.preview, await bodyOf(form, pressed, false))).html);
      return false;
    }
    const body = await bodyOf(form, pressed);
    showPreview(form, "");
    const { message = "", go, html } = await sendOnce(form, body);
    if (html) {
      showPreview(form, html); // a question, with buttons that send the form again
      form.querySelector("#preview").scrollIntoView({ block: "nearest" });
      return false;
    }
    clearSent(form, body);
    if (go) location.assign(go);
    else toast(message);
    return !go;
  } catch (error) {
    toast(error.message, true);
    return false;
  } finally {
    sending.delete(form);
  }
}
