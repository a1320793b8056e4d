// The cards. The owner answers only what they saw:
// - news never reorders or removes a card. A new one goes to the end, and one answered elsewhere stays, shut;
// - a card that has just appeared, moved, changed or been selected for them takes no answer for a moment;
// - a card is approved only once all of its text has been on screen, and a card that changes starts again;
// - a batch is the ticked cards. One that changes loses its tick, and one with doubts, or that
//   grants more than a limit allows, cannot be ticked.
import { toast } from "./forms.js";
import { morph, morphChildren } from "./morph.js";
import * as seen from "./seen.js";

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
const noteSeen = () => seen.note(openCards());
const isReady = (card) => !card.querySelector("[aria-disabled]");

function setReady(card, ready) {
  for (const button of card.querySelectorAll("button:not(.cite)")) button.ariaDisabled = ready ? null : "true";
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
  batch.dataset.body = JSON.stringify({ asks: ticked().map((card) => card.dataset.ask), answer: "y", doubts: 0 });
  batch.querySelector("output").textContent = counts.join(", ");
  batch.querySelector("button").ariaDisabled = ticked().every(isReady) ? null : "true";
  batch.hidden = !kinds.size;
}

function tickAll(kind) {
  noteSeen();
  const all = openCards().filter((card) => card.matches(`[data-kind=${kind}]:not([data-is-explaining])`));
  const ordinary = all.filter((card) => !card.matches("[data-look-closely]"));
  for (const card of ordinary.filter(seen.isSeen)) tickOf(card).checked = true;
  const left = [
    [all.length - ordinary.length, "to answer singly"],
    [ordinary.filter((card) => !tickOf(card).checked).length, "that you have not scrolled through"],
  ].flatMap(([count, why]) => (count ? `${count} ${why}` : []));
  toast(left.length ? `Not ticked: ${left.join(", and ")}.` : "");
  showBatch();
}

function showFirst(card) {
  toast("Not approved yet: some of its text was out of view. Here it is.");
  card.focus({ preventScroll: true });
  seen.showNext(card);
  settle(card);
}

/** Whether `form` may be sent. If it would approve text that was never on screen, that is shown instead. */
export function allows(form, pressed) {
  const { asks = [], answer } = JSON.parse(form.dataset.body ?? "{}");
  if (!list || answer === "n" || answer === "r") return true;
  if (pressed?.ariaDisabled) return false;
  noteSeen();
  const unread = cards().find((card) => asks.includes(card.dataset.ask) && !seen.isSeen(card));
  if (unread) showFirst(unread);
  return !unread;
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
    if (changed) {
      tickOf(card).checked = false;
      seen.forget(card);
      if (card.querySelector("footer :focus")) card.focus({ preventScroll: true });
    }
    if (changed || Math.abs(before.get(card).top - top(card)) > 1 || (card === selected() && card !== was)) settle(card);
  }
  showBatch();
  noteSeen();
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

export const hasCards = () => cards().length > 0;

/** `y` approves the selected card, `o` flies it solo, and `Y` approves the batch. */
export function buttonFor(key) {
  const button = key === "Y" ? batch?.querySelector("button") : selected()?.querySelector(`[data-answers=${key}]`);
  return button?.checkVisibility() ? button : null;
}

export function approve(key) {
  const [card, button] = [selected(), buttonFor(key)];
  if (!button || button.ariaDisabled) return;
  if (key === "Y" || seen.isInView(card)) button.click();
  else showFirst(card);
}

/** Whether `key` was one of the inbox's. An `n` or `r` that opens no box is not: words come next. */
export function press(key) {
  const card = selected();
  if (!card || !["j", "k", "x", "a", "n", "r"].includes(key)) return false;
  if (key === "n" || key === "r") {
    const opener = card.querySelector(`[data-explain=${key}]`);
    opener?.click();
    return Boolean(opener) && document.activeElement.matches("textarea");
  }
  if (key === "j" || key === "k") step(key === "j" ? 1 : -1);
  else if (!seen.isInView(card)) goTo(card); // show it first
  else if (key === "x") tickOf(card).click?.();
  else tickAll(card.dataset.kind);
  return true;
}

export function start(sort) {
  if (!list) return;
  select(cards().find((card) => `#${card.id}` === location.hash) ?? cards()[0]);
  cards().forEach(settle);
  // Not at once: the browser may still scroll to where the owner was.
  requestAnimationFrame(noteSeen);
  for (const change of ["scroll", "resize", "visibilitychange", "toggle"]) addEventListener(change, noteSeen, true);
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
      card.dataset.isExplaining = button.dataset.explain;
      card.querySelector(`.on-${button.dataset.explain} textarea`).focus();
      tickOf(card).checked = false;
      showBatch();
    }
  });
}
