// Signing in, and sending requests. The token stays in this origin's storage, where no other port can read it.

const TOKEN = "sayso-token";
const problem = document.getElementById("problem");

function complain(text, ...links) {
  problem.hidden = !text;
  problem.firstElementChild.replaceChildren(text, ...links);
}

// Where a page can take the error's next step, link to that page. Otherwise give the hint, which may name a command.
function explain({ error, next_step: step }) {
  if (!step.page) return complain(visible(`${error.message} ${error.hint}`));
  const link = Object.assign(document.createElement("a"), { href: step.page, textContent: visible(step.advice) });
  complain(visible(`${error.message} `), link);
}

// Mark control and direction characters, as the server does, so that no text can hide or reorder any other.
function visible(text) {
  const mark = (character) => `⟦\\u${character.codePointAt(0).toString(16).padStart(4, "0")}⟧`;
  const joiner = /(?<=[^\0-\u05ff\p{C}])[\u200c\u200d](?=[^\0-\u05ff\p{C}])/u;
  const marked = new RegExp(`(?!${joiner.source})(?:[^\\P{C}\\n\\t]|[\\u2028\\u2029⟦⟧⇥])`, "gu");
  return text.replace(marked, mark);
}

async function send(url, body, token = localStorage.getItem(TOKEN)) {
  let response;
  try {
    const headers = { Authorization: `Bearer ${token}`, "Content-Type": "application/json" };
    response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
    if (response.status === 401 && url !== "/sign-in") location.assign("/sign-in");
    const answer = await response.json();
    if (answer.error) explain(answer);
    else complain("");
    return answer;
  } catch {
    complain("No answer came from Sayso. Check what happened before you try again.");
    return { error: true };
  }
}

async function signIn(token) {
  if (!/^\w+$/.test(token)) return complain("That is not a token. One starts with sayso_.");
  if ((await send("/sign-in", {}, token)).error) return;
  localStorage.setItem(TOKEN, token);
  if (location.pathname === "/sign-in") location.replace("/");
  else location.reload();
}

async function signOut() {
  await send("/sign-out", {});
  localStorage.removeItem(TOKEN);
  location.assign("/sign-in");
}

problem.lastElementChild.addEventListener("click", () => complain(""));

const granted = document.querySelector("[data-token]");
if (granted) {
  localStorage.setItem(TOKEN, granted.dataset.token);
  location.replace("/");
}

// A cookie with no token was set from another port, or has outlived this origin's storage. Either way, sign in again.
if (document.querySelector("[data-sign-out]") && !localStorage.getItem(TOKEN)) location.replace("/sign-in");
