// The keyboard. Words typed outside a text box must do no harm:
// - approving takes Ctrl, which no text needs, so no words approve, whatever their timing;
// - a letter takes the focus off a button, so the Space or Enter after it presses nothing;
// - a letter that is no shortcut turns the shortcuts off until the typing stops.
import { toast } from "./forms.js";
import * as inbox from "./inbox.js";

const TYPING_ENDS_MS = 1500;
const APPROVALS = { y: "Ctrl+Y", o: "Ctrl+O", Y: "Ctrl+Shift+Y" };
const byTouch = matchMedia("(pointer: coarse)"); // no Shift there, so Enter starts a new line
let typedAt = -Infinity;

const isTyping = (event) => event.timeStamp - typedAt < TYPING_ENDS_MS;
const isText = ({ key }) => [...key].length === 1 || ["Dead", "Process", "Unidentified"].includes(key);

function inTextBox(event) {
  const { key, target } = event;
  if (event.isComposing || event.altKey || event.ctrlKey || event.metaKey) return;
  if (key === "Escape") target.blur();
  if (key !== "Enter" || event.shiftKey || byTouch.matches || !("enterSends" in target.dataset)) return;
  event.preventDefault();
  if (!event.repeat) target.form.querySelector("button:not([type=button])").click();
}

/** Shift is read from its own key, since Caps Lock must not turn one approval into a batch. */
function withCtrl(event) {
  const key = event.shiftKey ? event.key.toUpperCase() : event.key.toLowerCase();
  if (!(key in APPROVALS) || !inbox.hasCards()) return;
  event.preventDefault();
  if (!event.repeat && !isTyping(event) && !document.querySelector(":popover-open")) inbox.approve(key);
}

/** Whether `key` is a shortcut here and now. */
function shortcut(key) {
  const control = document.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (control?.checkVisibility()) control.matches("textarea, input") ? control.focus() : control.click();
  else if (key in APPROVALS && inbox.buttonFor(key)) toast(`To approve, press ${APPROVALS[key]}.`);
  else return inbox.press(key);
  return true;
}

function onKey(event) {
  const { key, target } = event;
  if (target.matches("textarea, select, input:not([type=checkbox])")) return inTextBox(event);
  if (key === "Escape") typedAt = -Infinity;
  if (key === " " || key === "Enter") {
    if (isTyping(event)) typedAt = event.timeStamp;
    if (isTyping(event) || (event.repeat && target.matches("button"))) event.preventDefault();
    return;
  }
  if (!isText(event)) return;
  if (target.matches("button")) target.blur();
  if (event.metaKey || event.altKey || event.isComposing) return; // AltGr, which types letters, can be Ctrl+Alt
  if (event.ctrlKey) return withCtrl(event);
  if (event.repeat && key !== "j" && key !== "k") return;
  if (key !== "?" && document.querySelector(":popover-open")) return;
  if (!isTyping(event) && shortcut(key)) return event.preventDefault();
  typedAt = event.timeStamp;
  toast("No text box is open, so what you type is ignored. Shortcuts work again after a pause, or Esc.");
}

export function start() {
  document.addEventListener("keydown", onKey);
  document.addEventListener("pointerdown", () => (typedAt = -Infinity));
  // The mouse would leave the focus on a button, where the next Space would press it.
  document.addEventListener("mouseup", () => document.querySelector("[data-post] button:focus")?.blur());
}
