// Calls to the server. The token is removed from the address bar at once, since the page may be on a projector.

function keepToken() {
  if (!location.hash) return;
  sessionStorage.setItem("token", location.hash.slice(1));
  history.replaceState(null, "", "/");
}
keepToken();
addEventListener("hashchange", keepToken);

// Throws an Error whose message is for the user.
export async function call(name, body) {
  const response = await fetch(`/api/${name}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}` },
    body: JSON.stringify(body),
  }).catch(() => {
    throw new Error("`ringlab ui` has ended; run it again, and open the address that it prints");
  });
  const answer = await response.json().catch(() => ({ error: "the server failed; see its terminal" }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}
