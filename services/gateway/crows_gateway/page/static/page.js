// Keeps the view live, and routes forms. The server draws everything: on any news, this fetches
// the view again. So a stream that drops loses nothing, and there is no second copy of the state to go stale.
import * as composer from "./composer.js";
import "./download.js";
import { submit } from "./forms.js";
import * as inbox from "./inbox.js";
import * as keys from "./keys.js";
import * as messages from "./messages.js";
import { read } from "./send.js";

const REST_MS = 250;
const LONGEST_REST_MS = 2000;
const PRESENCE_MS = 5000;
const WRITING_MS = 750;
const RECONNECT_MS = 1500;
const IDLE_MS = 30000;
const UNREACHABLE = "The flock cannot be reached. Trying again… If it is now on another port, `crows link` leads there.";
const view = document.getElementById("view");
const offline = document.getElementById("offline");
const clock = new Intl.DateTimeFormat([], { month: "short", day: "numeric", hour: "numeric", minute: "2-digit" });
const follows = Boolean(view.querySelector("[data-follow]"));
let stream;
let queue = Promise.resolve();
let waiting = false;
let rest = REST_MS;
let looking;
let answering = 0; // forms on their way from a view that has cards

const atEnd = () => innerHeight + scrollY > document.documentElement.scrollHeight - 80;
const toEnd = () => scrollTo(0, document.documentElement.scrollHeight);

function localise(root) {
  for (const time of root.querySelectorAll("time")) time.textContent = clock.format(new Date(time.dateTime));
}

async function redraw(sort) {
  try {
    const asked = performance.now();
    const reply = await read(view.dataset.source || location.href, AbortSignal.timeout(IDLE_MS));
    rest = Math.min(LONGEST_REST_MS, Math.max(REST_MS, 5 * (performance.now() - asked)));
    const page = new DOMParser().parseFromString(await reply.text(), "text/html");
    // News can overtake the reply to the owner's own answer, which would then show as given elsewhere.
    if (answering && !sort) return refresh();
    const fresh = page.getElementById("view");
    const stick = follows && atEnd();
    // The stream leaves out the services' bookkeeping, so look again until the log stands still.
    if (fresh.dataset.seq !== view.dataset.seq && !document.hidden) refresh();
    localise(fresh);
    messages.beforeRedraw();
    inbox.update(view, fresh, sort);
    composer.update();
    watchWriting();
    document.title = page.title;
    if (stick) toEnd();
    messages.update();
    offline.hidden = true;
  } catch (error) {
    offline.textContent = error.cause ? error.message : UNREACHABLE;
    offline.hidden = false;
  }
}

/** One redraw at a time, after a rest that is longer while the gateway is slow to answer. */
function refresh() {
  if (waiting) return;
  waiting = true;
  setTimeout(() => {
    queue = queue.then(() => {
      waiting = false;
      return redraw(false);
    });
  }, rest);
}

/** The stream follows the log, which holds neither a reply until it is whole, nor who is connected. */
function watchWriting() {
  clearTimeout(looking);
  if (document.hidden) return;
  if (view.querySelector("[data-writing]")) looking = setTimeout(refresh, WRITING_MS);
  else if (view.querySelector("[data-presence]")) looking = setTimeout(refresh, PRESENCE_MS);
}

const refreshAndSort = () => (queue = queue.then(() => redraw(true)));

/** A hidden tab gives up its stream, since a browser allows only six connections to a host. */
async function listen() {
  stream?.abort();
  if (document.hidden) return;
  const { signal } = (stream = new AbortController());
  try {
    await (await read("/live", signal)).body.pipeTo(new WritableStream({ write: refresh }));
  } catch {
    // The redraw says what is wrong.
  }
  if (signal.aborted) return;
  refresh();
  setTimeout(() => signal.aborted || listen(), RECONNECT_MS);
}

/** A row of tabs that is wider than the screen starts at the current one. */
function showCurrentTabs() {
  for (const tab of view.querySelectorAll(":is(.chips, .tabs) [aria-current]")) {
    const [row, own] = [tab.parentElement.getBoundingClientRect(), tab.getBoundingClientRect()];
    tab.parentElement.scrollLeft += own.left - row.left - (row.width - own.width) / 2;
  }
}

document.addEventListener("submit", async (event) => {
  const form = event.target;
  if (!form.dataset.post) return;
  event.preventDefault();
  if (!inbox.allows(form, event.submitter)) return;
  const holds = Number(inbox.hasCards());
  answering += holds;
  if (await submit(form, event.submitter)) {
    inbox.answered(form);
    composer.sent(form);
    if (follows && form.id === "composer") toEnd();
    await refreshAndSort();
  }
  answering -= holds;
});

document.documentElement.dataset.isRunning = "";
localise(view);
inbox.start(refreshAndSort);
keys.start();
composer.start();
messages.start();
showCurrentTabs();
view.querySelector("[data-first]")?.focus();
if (follows) toEnd();
document.addEventListener("visibilitychange", listen);
addEventListener("pageshow", ({ persisted }) => persisted && location.reload()); // the session may have ended since
setInterval(refresh, IDLE_MS);
listen();
