// Asks the server.

export const addressOf = (path, fields) => `${path}?${new URLSearchParams(fields)}`;

// Aborting `signal` closes the connection, which is what cancels a query.
export async function ask(address, signal) {
  const answer = await get(address, { signal });
  if (!answer.ok) throw new Error(await errorIn(answer));
  return answer.json();
}

// An image or a player does not tell why it failed. Gives null if the server was not the cause.
export async function whyRefused(address) {
  try {
    const answer = await get(address, { headers: { Range: "bytes=0-0" } });
    if (!answer.ok) return await errorIn(answer);
    await answer.body.cancel(); // Unread, it would hold one of the browser's few connections.
    return null;
  } catch (error) {
    return error.message;
  }
}

async function get(address, options) {
  try {
    return await fetch(address, { cache: "no-store", ...options });
  } catch (error) {
    if (options.signal?.aborted) throw error;
    throw new Error("The viewer has stopped. Run `amlio dataset view` again.");
  }
}

async function errorIn(answer) {
  if (answer.status === 414) return "The query is too long for the viewer. Run it from Python.";
  const document = await answer.json().catch(() => ({}));
  return document.error ?? `The viewer answered with status ${answer.status}.`;
}
