// How much of each card's text has been on screen, in a tab that was showing.

const SLICES = 200;
const unseen = new WeakMap(); // a card's slices from the top, and how much of its width has been seen

/** The part of the window that no bar or toast covers. */
function clearView() {
  const rail = document.querySelector(".rail");
  const top = getComputedStyle(rail).position === "sticky" ? rail.getBoundingClientRect().bottom : 0;
  return { top, bottom: document.getElementById("toasts").getBoundingClientRect().top };
}

function textOf(card) {
  const top = card.querySelector("h2").getBoundingClientRect().top;
  return { top, height: card.querySelector("footer").getBoundingClientRect().top - top };
}

/** The box that a wide table scrolls in. */
const boxOf = (card) => card.querySelector(".prose") ?? card.querySelector("h2");

export const forget = (card) => unseen.delete(card);

export function note(cards) {
  if (document.hidden || document.querySelector(":popover-open")) return;
  const view = clearView();
  for (const card of cards) {
    if (!unseen.has(card)) unseen.set(card, { slices: [...Array(SLICES).keys()], width: 0 });
    const left = unseen.get(card);
    const { top, height } = textOf(card);
    if (top > view.bottom || top + height < view.top) continue;
    const at = (slice) => top + (height * slice) / SLICES;
    left.slices = left.slices.filter((slice) => at(slice + 1) < view.top || at(slice) > view.bottom);
    left.width = Math.max(left.width, boxOf(card).scrollLeft + boxOf(card).clientWidth);
  }
}

export function isSeen(card) {
  const left = unseen.get(card);
  return left?.slices.length === 0 && left.width >= boxOf(card).scrollWidth - 2;
}

/** All of its text is on screen now, or enough to fill half the window. */
export function isInView(card) {
  const [view, { top, height }] = [clearView(), textOf(card)];
  const showing = Math.min(view.bottom, top + height) - Math.max(view.top, top);
  return showing >= Math.min(height, (view.bottom - view.top) / 2) - 1;
}

/** Scrolls to the first part that has not been seen, or else to the card. */
export function showNext(card) {
  const [view, { top, height }] = [clearView(), textOf(card)];
  const [first] = unseen.get(card)?.slices ?? [0];
  if (first !== undefined || !isInView(card)) scrollBy(0, top + (height * (first ?? 0)) / SLICES - view.top - 64);
  else boxOf(card).scrollLeft += boxOf(card).clientWidth * 0.9;
}
