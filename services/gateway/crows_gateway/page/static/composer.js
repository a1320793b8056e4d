// Replying in a nest. After an answer the composer turns to it, so that the next message continues its thread.
// Text that is already typed is never turned to another address, or to another thread.

const form = document.getElementById("composer");
let target; // the id of the answer that a reply goes to
let picked = false; // by the owner, so news does not move it
let newest;

const isReply = () => form.elements.address.value.startsWith("reply");
const threadOf = (id) => document.getElementById(`m:${id}`)?.closest(".thread");

function show() {
  const bar = document.getElementById("replying");
  const buttons = [...document.querySelectorAll("[data-reply]")];
  const chosen = buttons.find((button) => isReply() && button.dataset.reply === target);
  bar.hidden = !chosen;
  bar.querySelector("span").textContent = chosen ? `Continues from ${chosen.dataset.author}: ${chosen.dataset.excerpt}` : "";
  form.dataset.body = JSON.stringify(chosen ? { refers_to: target } : {});
  for (const button of buttons) button.closest(".message").toggleAttribute("data-is-replied-to", button === chosen);
}

/** Follows each redraw, which puts back what the server drew. */
export function update() {
  if (!form) return;
  const { address, text } = form.elements;
  const latest = document.querySelector("[data-reply][data-latest]")?.dataset;
  if (latest && latest.reply !== newest) {
    newest = latest.reply;
    const held = isReply() && (picked || (text.value && threadOf(newest) !== threadOf(target)));
    if (!held) target = newest;
    if (!text.value && latest.latest === "fresh" && address.value.startsWith("request")) address.value = "reply";
  }
  show();
}

export function sent(sender) {
  if (sender === form) picked = false;
}

export function start() {
  if (!form) return;
  form.addEventListener("change", show);
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-reply], [data-new-request]");
    if (!button) return;
    picked = "reply" in button.dataset;
    if (picked) target = button.dataset.reply;
    form.elements.address.value = picked ? "reply" : "request";
    form.elements.text.focus();
    show();
  });
  update();
}
