// Reading from the gateway and posting to it, with the session's key.

export const KEY = "crows-key";

/** The gateway may or may not have done it. */
export class NoReply extends Error {}

const keyHeader = () => ({ "X-Crows-Key": localStorage.getItem(KEY) ?? "" });

/** The reply to a GET. A refusal is thrown, with that reply as its cause. */
export async function read(path, signal) {
  const reply = await fetch(path, { headers: keyHeader(), signal });
  if (!reply.ok) throw new Error((await reply.json()).message, { cause: reply });
  return reply;
}

/** `body` goes as JSON, unless it is a file or a form of them. What is sent twice with the same `once` is done once. */
export async function send(path, body, once) {
  const headers = { ...keyHeader(), ...(once && { "Idempotency-Key": once }) };
  if (!(body instanceof FormData || body instanceof Blob)) [headers["Content-Type"], body] = ["application/json", JSON.stringify(body)];
  const reply = await fetch(path, { method: "POST", headers, body }).catch(() => null);
  const said = await reply?.json().catch(() => null);
  if (!reply || (reply.ok && !said)) throw new NoReply("The flock cannot be reached, or its reply was lost.");
  if (reply.ok) return said;
  throw new (reply.status >= 500 ? NoReply : Error)(said?.message ?? `The gateway answered ${reply.status}.`);
}
