// Whom a nest's next message is for. After an answer the composer turns to it, so that the next message
// continues its thread. Text that is already typed is never turned to another address, or to another thread,
// and neither a reload nor a change of members puts any crow in the place of the one that was chosen.
import { isUnanswered } from "./forms.js";

const form = document.getElementById("composer");
const state = {
  address: "request",
  asking: "request", // the latest address for a new request
  target: undefined, // the id of the answer that a reply goes to
  picked: false, // by the owner, so news does not move it
  newest: undefined,
  ...JSON.parse(sessionStorage.getItem(form?.dataset.post)),
};

const isReply = () => state.address.startsWith("reply");
const threadOf = (id) => document.getElementById(`m:${id}`)?.closest(".thread");

/** An address that is gone stays chosen, and the gateway says why it takes nothing. */
function showAddress() {
  const { address } = form.elements;
  if (![...address.options].some(({ value }) => value === state.address)) {
    address.append(new Option(`${state.address.split(" ")[1] ?? "That answer"} is not here`, state.address));
  }
  if (address.value !== state.address) address.value = state.address;
}

function show() {
  showAddress();
  const bar = document.getElementById("replying");
  const buttons = [...document.querySelectorAll("[data-reply]")];
  const chosen = buttons.find((button) => isReply() && button.dataset.reply === state.target);
  bar.hidden = !chosen;
  bar.querySelector("span").textContent = chosen ? `Continues from ${chosen.dataset.author}: ${chosen.dataset.excerpt}` : "";
  form.dataset.body = JSON.stringify(chosen ? { refers_to: state.target } : {});
  for (const button of buttons) button.closest(".message").toggleAttribute("data-is-replied-to", button === chosen);
  sessionStorage.setItem(form.dataset.post, JSON.stringify(state));
}

/** Whether `author` is who the chosen address asked. */
function wasAsked(author) {
  const [kind, to] = state.address.split(" ");
  return kind === "request" && [undefined, author, "conspiracy", "debate"].includes(to);
}

/** Follows each redraw, which puts back what the server drew. */
export function update() {
  if (!form) return;
  const typed = form.elements.text.value;
  const latest = document.querySelector("[data-reply][data-latest]")?.dataset;
  // An answer can be drawn before the reply to the send that asked for it, which must stay as it was sent.
  if (latest && latest.reply !== state.newest && !isUnanswered(form)) {
    state.newest = latest.reply;
    const moves = threadOf(state.newest) !== threadOf(state.target);
    if (!(isReply() && (state.picked || (typed && moves)))) state.target = state.newest;
    if (!typed && latest.latest === "fresh" && wasAsked(latest.author)) state.address = "reply";
  }
  show();
}

export function sent(sender) {
  if (sender === form) state.picked = false;
}

export function start() {
  if (!form) return;
  form.elements.address.addEventListener("change", ({ target }) => {
    state.address = target.value;
    if (state.address.startsWith("request")) state.asking = state.address;
    show();
  });
  document.addEventListener("click", (event) => {
    const button = event.target.closest("[data-reply], [data-new-request]");
    if (!button) return;
    state.picked = "reply" in button.dataset;
    if (state.picked) state.target = button.dataset.reply;
    state.address = state.picked ? "reply" : state.asking;
    form.elements.text.focus();
    show();
  });
  update();
}
