// Keeping a page current: fetching it again whenever the server has news.

function tick() {
  for (const timer of main.querySelectorAll("[data-left]")) {
    const left = Math.max(0, Math.floor((deadlines.get(timer) - Date.now()) / 1000));
    timer.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")} left`;
    timer.classList.toggle("soon", left < 60);
  }
}

async function fetchPage(url) {
  const response = await fetch(url, { headers: authorized() });
  if (response.status === 401) location.reload();
  return [parsePage(await response.text()), response.ok];
}

async function reload() {
  const url = new URL(location);
  if ("keepsPlans" in document.body.dataset) {
    const plans = [...main.querySelectorAll("[data-plan]")].map((plan) => plan.dataset.key);
    url.searchParams.set("keep", plans.slice(-100).join(" "));
  }
  const [page, isFine] = await fetchPage(url);
  if (page.body.dataset.tokenName !== document.body.dataset.tokenName) return complain("Another tab has signed in as someone else. Load this page again.");
  if (!isFine) return complain(page.querySelector("h1").textContent);
  document.title = page.title;
  steadily(() => followTurn(() => morph(page.getElementById("main"))));
}

// The page is fetched once at a time, and once more if anything happened during that fetch. The result says whether
// the server answered.
let running = Promise.resolve();
let queued = null;

function update() {
  queued ??= running = running.then(() => {
    queued = null;
    return reload().then(() => true, () => false);
  });
  return queued;
}

function showProgress(news) {
  for (const name of ["status", "words"]) {
    const place = document.getElementById(name);
    if (place && place.textContent !== news[name]) place.textContent = news[name];
  }
}

// EventSource cannot send a token, so the stream is read by hand. Each of its events is one line of JSON.
async function* newsUntil(signal) {
  const url = `/live?conversation=${document.body.dataset.live}&deliveries=${"deliveries" in document.body.dataset}`;
  const response = await fetch(url, { headers: authorized(), signal });
  const reader = response.ok && response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", piece; reader && !(piece = await reader.read()).done; ) {
    const lines = (rest + piece.value).split("\n");
    rest = lines.pop();
    yield* lines.filter((line) => line.startsWith("data:")).map((line) => JSON.parse(line.slice(5)));
  }
}

let listening = null;

// The stream is open only while the tab is showing, because a browser allows just six connections to one host.
async function listen() {
  listening?.abort();
  if (document.hidden) return;
  const { signal } = (listening = new AbortController());
  const offline = document.getElementById("offline");
  let mark = null;
  try {
    for await (const news of newsUntil(signal)) {
      offline.hidden = true;
      if (mark !== String(news.mark)) update();
      mark = String(news.mark);
      steadily(() => followTurn(() => showProgress(news)));
    }
  } catch {
    // A stream that breaks is opened again, like one that ends.
  }
  if (signal.aborted) return;
  offline.hidden = false;
  setTimeout(() => signal.aborted || update().then(listen), 2000);
}
