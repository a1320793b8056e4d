// Messages on a live page. One that lands out of sight is pointed to until it has been on screen,
// and an ask's buttons take no press in the moment after they appear, move or change.

const SETTLE_MS = 450;
const pointer = document.getElementById("news");
const known = new Set();
const places = new WeakMap();
const timers = new WeakMap();
let unseen = [];

const messages = () => [...document.querySelectorAll("#messages .message")];

/** The part of the window between the header and the composer. */
function clearView() {
  const top = document.querySelector(".head.sticky").getBoundingClientRect().bottom;
  const bottom = document.getElementById("composer")?.getBoundingClientRect().top ?? innerHeight;
  return { top: Math.max(top, 0), bottom: Math.min(bottom, innerHeight) };
}

function point() {
  if (!pointer || document.hidden) return;
  const view = clearView();
  unseen = unseen.filter((message) => {
    const { top, bottom } = message.getBoundingClientRect();
    return message.isConnected && (bottom < view.top + 24 || top > view.bottom - 24);
  });
  pointer.hidden = !unseen.length;
  if (!unseen.length) return;
  const authors = new Set(unseen.map((message) => message.querySelector("header b").textContent));
  pointer.textContent = `New from ${[...authors].join(", ")} ${unseen[0].getBoundingClientRect().top < view.top ? "↑" : "↓"}`;
}

const placeOf = (choices) => `${Math.round(choices.getBoundingClientRect().top)} ${choices.closest(".message").textContent}`;
const allChoices = () => document.querySelectorAll("[data-choices]");

function settle(choices) {
  const setReady = (ready) => choices.querySelectorAll("[name=answer]").forEach((button) => (button.ariaDisabled = ready ? null : "true"));
  setReady(false);
  clearTimeout(timers.get(choices));
  timers.set(choices, setTimeout(() => setReady(true), SETTLE_MS));
}

export function beforeRedraw() {
  for (const choices of allChoices()) places.set(choices, placeOf(choices));
}

export function update() {
  for (const choices of allChoices()) if (places.get(choices) !== placeOf(choices)) settle(choices);
  const fresh = messages().filter((message) => !known.has(message.id) && !message.querySelector("header .you"));
  for (const message of messages()) known.add(message.id);
  unseen.push(...fresh);
  point();
  for (const message of unseen) message.dataset.isNew = "";
}

export function start() {
  for (const message of messages()) known.add(message.id);
  allChoices().forEach(settle);
  for (const change of ["scroll", "resize", "visibilitychange"]) addEventListener(change, point, true);
  pointer?.addEventListener("click", () => unseen[0].scrollIntoView());
  document.addEventListener("toggle", ({ target }) => target.matches("[data-choices] [open]") && target.querySelector("textarea").focus(), true);
}
