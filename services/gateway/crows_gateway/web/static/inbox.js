// The cards. The owner answers only what they saw:
// - news never reorders or removes a card. A new one goes to the end, and one answered elsewhere stays, shut;
// - a card that has just appeared, moved, changed or been selected for them takes no answer for a moment;
// - a batch is the ticked cards, and a card that changes loses its tick.
import { morph, morphChildren } from "./morph.js";

const SETTLE_MS = 450;
const list = document.getElementById("asks");
const batch = document.getElementById("batch");
const sorter = document.getElementById("sort");
const timers = new WeakMap();

const cards = () => [...(list?.children ?? [])];
const openCards = () => cards().filter((card) => !card.dataset.isShut);
const selected = () => list?.querySelector("[data-is-selected]");
const tickOf = (card) => card.querySelector("[data-tick]") ?? {};
const ticked = () => openCards().filter((card) => tickOf(card).checked);
const top = (card) => card.getBoundingClientRect().top;
const isReady = (card) => !card.querySelector("[aria-disabled]");

function setReady(card, ready) {
  for (const button of card.querySelectorAll("button")) button.ariaDisabled = ready ? null : "true";
  showBatch();
}

function settle(card) {
  setReady(card, false);
  clearTimeout(timers.get(card));
  timers.set(card, setTimeout(() => setReady(card, !card.dataset.isShut), SETTLE_MS));
}

function shut(card, why) {
  card.dataset.isShut = why;
  tickOf(card).checked = false;
  setReady(card, false);
}

function select(card) {
  selected()?.removeAttribute("data-is-selected");
  card?.setAttribute("data-is-selected", "");
}

function goTo(card) {
  if (!card) return;
  card.focus({ preventScroll: true });
  card.scrollIntoView({ block: card.offsetHeight > innerHeight * 0.7 ? "start" : "nearest" });
}

function showBatch() {
  const kinds = Map.groupBy(ticked(), (card) => card.dataset.kind);
  const counts = [...kinds].map(([kind, { length }]) => `${length} ${kind}${length > 1 ? "s" : ""}`);
  batch.dataset.body = JSON.stringify({ asks: ticked().map((card) => card.dataset.ask), answer: "y" });
  batch.querySelector("output").textContent = counts.join(", ");
  batch.querySelector("button").ariaDisabled = ticked().every(isReady) ? null : "true";
  batch.hidden = !kinds.size;
}

function tickAll(kind) {
  for (const card of openCards()) {
    if (card.matches(`[data-kind=${kind}]:not([data-look-closely], [data-is-explaining])`)) tickOf(card).checked = true;
  }
  showBatch();
}

function holdInPlace(_, fresh) {
  const coming = new Map([...fresh.children].map((card) => [card.id, card]));
  const order = [...coming.keys()];
  const later = fresh.dataset.later.split(" ");
  for (const card of cards()) {
    if (coming.has(card.id)) morph(card, coming.get(card.id));
    else if (!later.includes(card.dataset.ask)) shut(card, "Answered elsewhere, or withdrawn");
    coming.delete(card.id);
  }
  list.append(...coming.values());
  const kinds = (ids) => ids.map((id) => document.getElementById(id).dataset.kind).join();
  const shown = cards().map((card) => card.id);
  const sorted = kinds(order) === kinds(shown.filter((id) => order.includes(id)));
  sorter.firstChild.textContent = sorted ? "Clear what is closed" : "Something more urgent is below. Sort";
  sorter.hidden = sorted && openCards().length === cards().length;
}

/** Applies a fetched view. Only with `sort`, which follows the owner's own act, do cards move or leave. */
export function update(view, fresh, sort) {
  if (!list) return morph(view, fresh);
  const was = selected();
  const before = new Map(cards().map((card) => [card, { top: top(card), text: card.textContent }]));
  const after = openCards().filter((card) => was?.compareDocumentPosition(card) & Node.DOCUMENT_POSITION_FOLLOWING);
  morph(view, fresh, { asks: sort ? morphChildren : holdInPlace });
  if (sort) sorter.hidden = true;
  if (was?.isConnected) scrollBy(0, top(was) - before.get(was).top);
  else {
    const next = after.find((card) => card.isConnected) ?? openCards()[0];
    select(next);
    if (was && document.activeElement === document.body) goTo(next);
  }
  for (const card of openCards()) {
    const changed = before.get(card)?.text !== card.textContent;
    if (changed) tickOf(card).checked = false;
    if (changed || Math.abs(before.get(card).top - top(card)) > 1 || (card === selected() && card !== was)) settle(card);
  }
  showBatch();
}

/** Shuts the cards that a form has just answered. */
export function answered(form) {
  const { asks = [] } = JSON.parse(form.dataset.body ?? "{}");
  for (const card of cards()) if (asks.includes(card.dataset.ask)) shut(card, "Answered");
}

function step(by) {
  const all = cards();
  goTo(all[all.indexOf(selected()) + by] ?? selected());
}

/** Whether `key` was one of the inbox's. */
export function press(key) {
  const card = selected();
  if (!card || !"jkxayno".includes(key)) return false;
  const { top, bottom } = card.getBoundingClientRect();
  const outOfSight = bottom < 60 || top > innerHeight - 60;
  if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else if (outOfSight && key !== "n") goTo(card); // show it first
  else if (key === "x") tickOf(card).click?.();
  else if (key === "a") tickAll(card.dataset.kind);
  else card.querySelector(`[data-answers=${key}]`)?.click();
  return true;
}

export function start(sort) {
  if (!list) return;
  select(cards().find((card) => `#${card.id}` === location.hash) ?? cards()[0]);
  cards().forEach(settle);
  list.addEventListener("focusin", ({ target }) => select(target.closest("[data-ask]")));
  list.addEventListener("change", showBatch);
  list.addEventListener("keydown", ({ key, target }) => {
    if (key !== "Escape" || !target.matches("textarea")) return;
    const card = target.closest("[data-ask]");
    if (!target.value) delete card.dataset.isExplaining;
    card.focus();
  });
  sorter.addEventListener("click", async () => {
    await sort();
    goTo(cards()[0]);
  });
  batch.addEventListener("reset", () => {
    for (const card of ticked()) tickOf(card).checked = false;
    showBatch();
  });
  document.addEventListener("click", ({ target }) => {
    const button = target.closest("button");
    if (button?.dataset.tickAll) tickAll(button.dataset.tickAll);
    if (button?.matches("[data-explain]")) {
      const card = button.closest("[data-ask]");
      card.dataset.isExplaining = "";
      card.querySelector("textarea").focus();
      tickOf(card).checked = false;
      showBatch();
    }
  });
}
