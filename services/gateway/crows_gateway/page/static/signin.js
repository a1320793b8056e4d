// Trades the link's ticket for a session, but only in a tab that somebody is looking at.
import { KEY, send } from "./send.js";

async function signIn() {
  if (document.hidden || document.prerendering || !location.hash) return;
  const ticket = location.hash.slice(1);
  history.replaceState(null, "", "/signin");
  try {
    localStorage.setItem(KEY, (await send("/signin", { ticket })).key);
    location.replace("/");
  } catch (error) {
    refuse(error.message);
  }
}

function refuse(message) {
  document.getElementById("outcome").textContent = message;
  document.getElementById("help").hidden = false;
}

document.addEventListener("visibilitychange", signIn);
document.addEventListener("prerenderingchange", signIn);
addEventListener("hashchange", signIn);
if (location.hash) signIn();
else refuse("This link is incomplete.");
