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

// A click that was meant for what was there a moment ago must not land on what is there now.
function steadily(change) {
  const place = (button) => `${button.getBoundingClientRect().x} ${button.getBoundingClientRect().y}`;
  const before = new Map(deciders().map((button) => [button, place(button)]));
  change();
  tick();
  deciders().filter((button) => before.get(button) !== place(button)).forEach(hold);
}

function keepTyping(old, next) {
  for (const details of old.querySelectorAll("details[open]")) {
    const form = details.querySelector("form");
    const twin = next.querySelector(`details [data-api="${form.dataset.api}"]`);
    if (form.dataset.sent) continue;
    if (twin) {
      twin.parentElement.open = true;
      twin.replaceWith(form);
    } else if ([...form.querySelectorAll("input, textarea")].some((field) => field.value !== field.defaultValue)) {
      const notice = Object.assign(document.createElement("p"), { className: "warning" });
      notice.textContent = "This card was decided or replaced while you typed. Your text is kept here, to copy.";
      form.querySelector("button").replaceWith(notice);
      next.append(form);
    }
  }
}

function replace(old, next) {
  const focused = old.contains(document.activeElement) && document.activeElement;
  const isCard = old.matches(".card");
  // A card that somebody else changed keeps its height, so those below it stay put.
  const height = isCard && !ownRequests ? old.getBoundingClientRect().height : 0;
  adopt(next);
  keepTyping(old, next);
  old.replaceWith(next);
  if (height) next.style.minHeight = `${height}px`;
  if (focused) (next.contains(focused) ? focused : next).focus({ preventScroll: true });
  if (isCard) announce(next.ariaLabel);
  return next;
}

function announce(text) {
  document.getElementById("news").textContent = text;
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
  const response = await fetch(url);
  if (response.status === 401) location.reload();
  return [new DOMParser().parseFromString(await response.text(), "text/html"), response.ok];
}

async function reload() {
  const url = new URL(location);
  if ("keepsPlans" in document.body.dataset) {
    const plans = [...main.querySelectorAll("[data-plan]")].map((plan) => plan.dataset.key);
    url.searchParams.set("keep", plans.slice(-100).join(" "));
  }
  const [page, isFine] = await fetchPage(url);
  if (!isFine) return complain(page.querySelector("main").textContent.trim());
  document.title = page.title;
  steadily(() => patch(main, page.getElementById("main")));
}

// The page is fetched once at a time, and once more if anything happened during that fetch.
let running = Promise.resolve();
let queued = null;

function update() {
  queued ??= running = running.then(() => {
    queued = null;
    return reload().catch(() => {});
  });
  return queued;
}

let stream = null;

// The stream is open only while the tab is showing, because a browser allows just six connections to one host.
function listen() {
  stream?.close();
  if (document.hidden) return;
  let mark = null;
  const offline = document.getElementById("offline");
  stream = new EventSource(`/live?conversation=${document.body.dataset.live}`);
  stream.onerror = () => {
    offline.hidden = false;
    mark = null;
    if (stream.readyState === EventSource.CLOSED) setTimeout(() => update().then(listen), 2000);
  };
  stream.onmessage = (message) => {
    const news = JSON.parse(message.data);
    offline.hidden = true;
    if (mark !== String(news.mark)) update();
    mark = String(news.mark);
    steadily(() => {
      for (const name of ["status", "words"]) {
        const place = document.getElementById(name);
        if (place && place.textContent !== news[name]) place.textContent = news[name];
      }
    });
  };
}

async function load(place, url) {
  place.ariaBusy = "true";
  const [page] = await fetchPage(url);
  place.replaceChildren(...page.getElementById("main").children);
  place.ariaBusy = "false";
}

adopt(main);
tick();
deciders().forEach(hold);
setInterval(tick, 250);
for (const place of main.querySelectorAll("[data-load]")) load(place, place.dataset.load);
if ("live" in document.body.dataset) {
  document.addEventListener("visibilitychange", listen);
  listen();
}
