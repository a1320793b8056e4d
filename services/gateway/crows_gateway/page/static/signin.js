// Trades the link's ticket for a session, but only in a tab that somebody is looking at.
// The tab keeps the ticket, out of the address bar, until the gateway has answered.
import { KEY, NoReply, send } from "./send.js";

const TICKET = "crows-ticket";
const again = document.getElementById("again");
let sending = false;

async function signIn() {
  if (document.hidden || document.prerendering || sending) return;
  if (location.hash) sessionStorage.setItem(TICKET, location.hash.slice(1));
  history.replaceState(null, "", "/signin");
  sending = true;
  try {
    localStorage.setItem(KEY, (await send("/signin", { ticket: sessionStorage.getItem(TICKET) ?? "" })).key);
    sessionStorage.removeItem(TICKET);
    location.replace("/");
  } catch (error) {
    document.getElementById("outcome").textContent = error.message;
    document.getElementById("help").hidden = false;
    again.hidden = !(error instanceof NoReply);
    sending = false;
  }
}

document.documentElement.dataset.isRunning = "";
document.addEventListener("visibilitychange", signIn);
document.addEventListener("prerenderingchange", signIn);
addEventListener("hashchange", signIn);
again.addEventListener("click", signIn);
signIn();
