// Posting to the gateway.

export const KEY = "crows-key";

/** `body` goes as JSON, unless it is a form of files. */
export async function send(path, body) {
  const headers = { "X-Crows-Key": localStorage.getItem(KEY) ?? "" };
  if (!(body instanceof FormData)) [headers["Content-Type"], body] = ["application/json", JSON.stringify(body)];
  const reply = await fetch(path, { method: "POST", headers, body }).catch(() => {
    throw new Error("The flock cannot be reached. What you typed is still here.");
  });
  const said = await reply.json().catch(() => ({ message: `The gateway answered ${reply.status}.` }));
  if (!reply.ok) throw new Error(said.message);
  return said;
}
