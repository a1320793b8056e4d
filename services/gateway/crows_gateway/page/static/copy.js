// A button with `data-copy` puts that text on the clipboard.
import { toast } from "./forms.js";

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset?.copy) return;
  try {
    await navigator.clipboard.writeText(target.dataset.copy);
    toast("Copied, as Markdown.");
  } catch {
    toast("The browser does not let this page copy. Select the text, or download the results.", true);
  }
});
