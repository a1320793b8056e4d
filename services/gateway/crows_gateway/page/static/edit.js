// The editor of a list. It shows what would fly as you type, and saves only what it has shown.
import { handIn } from "./documents.js";
import { bodyOf, toast } from "./forms.js";
import { morphChildren } from "./morph.js";
import { send } from "./send.js";

const REST_MS = 300;
const form = document.getElementById("editor");
const outcome = document.getElementById("outcome");
let [edits, uploads, resting] = [0, 0];

async function show(edit) {
  const fresh = document.createElement("div");
  try {
    const { html } = await send(form.dataset.shows, await bodyOf(form));
    fresh.append(...new DOMParser().parseFromString(html, "text/html").body.childNodes);
  } catch (error) {
    fresh.append(Object.assign(document.createElement("p"), { className: "doubt", role: "alert", textContent: error.message }));
  }
  if (edit !== edits || uploads) return;
  morphChildren(outcome, fresh, {});
  outcome.ariaBusy = null;
  outcome.querySelector("#save")?.removeAttribute("disabled");
}

function changed() {
  outcome.ariaBusy = "true";
  outcome.querySelector("#save")?.setAttribute("disabled", "");
  clearTimeout(resting);
  resting = setTimeout(show, REST_MS, ++edits);
}

/** Files are handed in as they are chosen, since what would fly depends on them. */
async function attach(field) {
  const name = field.files.length > 1 ? `${field.files.length} files` : field.files[0].name;
  uploads++;
  try {
    const ids = await handIn([field], (progress) => toast(progress, false, true));
    const box = (fields) => Object.assign(document.createElement("input"), { type: "checkbox", checked: true }, fields);
    const group = Object.assign(document.createElement("fieldset"), { hidden: true });
    group.append(...ids.map((value) => box({ name: "attach", value })));
    const label = Object.assign(document.createElement("label"), { className: "check" });
    const oninput = ({ target }) => [...group.children].forEach((each) => (each.checked = target.checked));
    label.append(box({ oninput }), `Attach ${name}`);
    document.getElementById("attached").append(label, group);
  } catch (error) {
    toast(error.message, true);
  }
  field.value = "";
  uploads--;
  changed();
}

form.elements.text.value = JSON.parse(form.elements.text.dataset.text);
form.addEventListener("input", ({ target }) => {
  changed();
  if (target.files?.length) attach(target);
});
// Enter in the title would save without the button.
form.elements.title.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
show(edits);
