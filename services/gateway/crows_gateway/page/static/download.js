// A button with `data-download` saves that address as a file. A link could not carry the session's key.
import { toast } from "./forms.js";
import { read } from "./send.js";

document.addEventListener("click", async ({ target }) => {
  if (!target.dataset?.download) return;
  try {
    const reply = await read(target.dataset.download);
    const name = decodeURIComponent(reply.headers.get("Content-Disposition").split("''")[1]);
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(await reply.blob()), download: name }).click();
  } catch (error) {
    toast(error.cause ? error.message : "The flock cannot be reached.", true);
  }
});
