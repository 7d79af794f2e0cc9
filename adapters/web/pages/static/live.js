// Keeping a page current: fetch it again, and replace only the keyed parts that differ.

const STEADY_MS = 700;
const main = document.getElementById("main");
const sources = new WeakMap();
const deadlines = new WeakMap();
let ownRequests = 0;
const holds = new WeakMap();
const sourceOf = (element) => element.outerHTML.replace(/ data-left="[\d.]+"/g, "");
const deciders = () => [...main.querySelectorAll("[data-decides]")];

function adopt(element) {
  for (const part of [element, ...element.querySelectorAll("[data-key]")]) sources.set(part, sourceOf(part));
  for (const timer of element.querySelectorAll("[data-left]")) deadlines.set(timer, Date.now() + timer.dataset.left * 1000);
  for (const time of element.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const isToday = moment.toDateString() === new Date().toDateString();
    time.textContent = moment.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "medium" });
  }
  for (const place of [element, ...element.querySelectorAll("[data-load]")]) if (place.dataset.load) load(place, place.dataset.load);
}

function tick() {
  for (const timer of main.querySelectorAll("[data-left]")) {
    const left = Math.max(0, Math.floor((deadlines.get(timer) - Date.now()) / 1000));
    timer.textContent = `${Math.floor(left / 60)}:${String(left % 60).padStart(2, "0")} left`;
    timer.classList.toggle("soon", left < 60);
  }
}

function hold(button) {
  button.setAttribute("aria-disabled", "true");
  clearTimeout(holds.get(button));
  holds.set(button, setTimeout(() => button.removeAttribute("aria-disabled"), STEADY_MS));
}

// A card's buttons follow the screen only once the card fills its lower half, and every warning is above them.
// Otherwise they would cover a warning, or pass for the buttons of the card before.
function placeDecisions() {
  for (const bar of main.querySelectorAll(".card .decision")) {
    const card = bar.closest(".card");
    const isClear = (warning) => warning.getBoundingClientRect().bottom <= innerHeight - bar.offsetHeight;
    const isInHand = card.getBoundingClientRect().top < innerHeight / 2 && [...card.querySelectorAll(".warning, .alarm")].every(isClear);
    if (isInHand === card.classList.contains("in-hand")) continue;
    const top = bar.getBoundingClientRect().top;
    card.classList.toggle("in-hand", isInHand);
    if (bar.getBoundingClientRect().top !== top) bar.querySelectorAll("[data-decides]").forEach(hold);
  }
}

for (const type of ["load", "scroll", "resize", "toggle"]) addEventListener(type, placeDecisions, true);

// A click that was meant for what was there a moment ago must not land on what is there now.
function steadily(change) {
  const place = (button) => `${button.getBoundingClientRect().x} ${button.getBoundingClientRect().y}`;
  const before = new Map(deciders().map((button) => [button, place(button)]));
  change();
  tick();
  placeDecisions();
  deciders().filter((button) => before.get(button) !== place(button)).forEach(hold);
}

const isChanged = (field) => (field.type === "checkbox" ? field.checked !== field.defaultChecked : field.value !== field.defaultValue);
const changedFields = (scope, selector = "input, textarea") => [...scope.querySelectorAll(selector)].filter(isChanged);

// A part that is replaced keeps what the person had typed in it, and what they had unfolded.
function keepWork(old, next) {
  const oldFolds = old.querySelectorAll(".fold");
  if (oldFolds.length === next.querySelectorAll(".fold").length) next.querySelectorAll(".fold").forEach((fold, index) => (fold.open = oldFolds[index].open));
  for (const form of old.querySelectorAll("form[data-api]")) {
    const isSame = (other) => ["api", "body", "lasting"].every((name) => other.dataset[name] === form.dataset[name]);
    const twin = [...next.querySelectorAll("form[data-api]")].find(isSame);
    const isOpen = form.parentElement.open;
    const hasText = changedFields(form, "input:not([type=checkbox]), textarea").length > 0;
    if (twin && "lasting" in form.dataset) twin.replaceWith(form);
    else if (form.dataset.sent || !(isOpen || hasText)) continue;
    else if (twin) {
      if (isOpen) twin.parentElement.open = true;
      if (isOpen) twin.replaceWith(form);
      else for (const field of changedFields(form)) twin.elements[field.name].replaceWith(field);
    } else if (hasText) {
      const notice = Object.assign(document.createElement("p"), { className: "warning" });
      notice.textContent = "This card changed while you typed. Your text is kept here, to copy.";
      form.querySelectorAll("button").forEach((button) => button.remove());
      next.append(notice, form);
    }
  }
}

function replace(old, next) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  const isCard = old.matches(".card");
  // A card that somebody else changed keeps its height, so those below it stay put.
  const height = isCard && !ownRequests ? old.getBoundingClientRect().height : 0;
  adopt(next);
  keepWork(old, next);
  old.replaceWith(next);
  if (height) next.style.minHeight = `${height}px`;
  if (focused) (next.contains(focused) ? focused : next).focus({ preventScroll: true });
  if (isCard) announce(next.ariaLabel);
  return next;
}

function patch(list, fresh) {
  const present = new Map([...list.children].map((child) => [child.dataset.key, child]));
  let previous = null;
  for (const next of [...fresh.children]) {
    let part = present.get(next.dataset.key);
    present.delete(next.dataset.key);
    if (!part) {
      adopt((part = next));
      previous ? previous.after(part) : list.prepend(part);
      const card = part.matches(".card") ? part : part.querySelector(".card");
      if (card) announce(`New: ${card.ariaLabel}`);
    } else if ("list" in next.dataset) patch(part, next);
    else if (sources.get(part) !== sourceOf(next)) part = replace(part, next);
    previous = part;
  }
  for (const gone of present.values()) gone.remove();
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
  steadily(() => followTurn(() => patch(main, page.getElementById("main"))));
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
