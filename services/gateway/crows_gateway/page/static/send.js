// Posting to the gateway.

export const KEY = "crows-key";

export async function send(path, body) {
  const headers = { "Content-Type": "application/json", "X-Crows-Key": localStorage.getItem(KEY) ?? "" };
  const reply = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => {
    throw new Error("The flock cannot be reached. What you typed is still here.");
  });
  const said = await reply.json().catch(() => ({ message: `The gateway answered ${reply.status}.` }));
  if (!reply.ok) throw new Error(said.message);
  return said;
}
