// Signing in, and sending requests. The token stays in this origin's storage, where no other port can read it.
// There is no cookie, because a browser would send that to every port of the host.
// The scripts are joined into one module, in rendering.py's order, and this one is first because it replaces the page.

const TOKEN = "sayso-token";
const SIGNING_IN = "sayso-signing-in";
const NO_ANSWER = "No answer came from Sayso.";
const authorized = (token = localStorage.getItem(TOKEN)) => ({ Authorization: `Bearer ${token}` });
const parsePage = (html) => new DOMParser().parseFromString(html, "text/html");

// Following a link sends no token, so it brings only the sign-in page, which then asks for the real one. The request
// is synchronous, so that the browser finds the page whole when it restores the scroll position or goes to an anchor.
function showTheRealPage() {
  const request = new XMLHttpRequest();
  request.open("GET", location.href, false);
  request.setRequestHeader("Authorization", authorized().Authorization);
  request.send();
  const page = parsePage(request.responseText);
  if (!page.getElementById("main")) return request.getResponseHeader("Content-Disposition");
  page.querySelectorAll("script, noscript").forEach((each) => each.remove());
  history.replaceState(history.state, "", request.responseURL + location.hash);
  document.title = page.title;
  document.body.replaceWith(page.body);
}

// The caller decides what to say about an error in the answer.
async function send(url, body, token) {
  const headers = { ...authorized(token), "Content-Type": "application/json" };
  if (url !== "/sign-in") headers["Sayso-Token-Name"] = document.body.dataset.tokenName;
  try {
    const response = await fetch(url, { method: "POST", headers, body: JSON.stringify(body) });
    if (response.status === 401 && url !== "/sign-in") location.assign("/sign-in");
    return await response.json();
  } catch {
    return { error: { message: NO_ANSWER }, next_step: { words: "Check what happened before you try again." } };
  }
}

async function signIn(token) {
  if (!/^\w+$/.test(token)) return complain("That is not a token. One starts with sayso_.");
  const answer = await send("/sign-in", {}, token);
  if (answer.error) return explain(answer);
  localStorage.setItem(TOKEN, token);
  if (location.pathname === "/sign-in") location.replace("/");
  else location.reload();
}

async function signOut() {
  const { error } = await send("/sign-out", {});
  if (error && error.code !== "unauthorized") return complain(visible(`You are still signed in. ${error.message}`));
  localStorage.removeItem(TOKEN);
  location.assign("/sign-in");
}

async function askAboutProvider(url, headers) {
  const answer = await fetch(url, { headers }).then((response) => response.json(), () => ({ error: { message: NO_ANSWER }, next_step: { words: "" } }));
  return answer.error ? explain(answer) : answer;
}

// The secret stays in this tab while the person is at the provider, and shows that the sign-in began here.
async function leaveForProvider() {
  const answer = await askAboutProvider("/sign-in/provider");
  if (!answer) return;
  const page = location.pathname.startsWith("/sign-in") ? "/" : location.href;
  sessionStorage.setItem(SIGNING_IN, JSON.stringify({ secret: answer.secret, page }));
  location.assign(answer.url);
}

async function returnFromProvider() {
  const { secret = "none", page } = JSON.parse(sessionStorage.getItem(SIGNING_IN) ?? "{}");
  sessionStorage.removeItem(SIGNING_IN);
  const answer = await askAboutProvider(location.href, { "Sayso-Sign-In": secret });
  if (!answer) return;
  localStorage.setItem(TOKEN, answer.token);
  location.replace(page);
}

if (document.querySelector("[data-from-provider]")) returnFromProvider();

const granted = document.querySelector("[data-token]");
if (granted) {
  localStorage.setItem(TOKEN, granted.dataset.token);
  location.replace("/");
}

const lacksTheToken = document.querySelector("[data-sign-in]") && localStorage.getItem(TOKEN);
const isDownload = lacksTheToken && showTheRealPage();
