// Making the page the same as a fresh copy of it, with idiomorph. What the person has done in it is kept: their focus,
// their ticks, their typed text and what they have unfolded.

const main = document.getElementById("main");
const sources = new WeakMap();
const deadlines = new WeakMap();
const sourceOf = (element) => element.outerHTML.replace(/ data-left="[\d.]+"/g, "");
// The page's own scripts set these attributes, so a fresh copy says nothing about them.
const OURS = new Set(["open", "style", "aria-busy", "aria-disabled", "data-sent"]);
const FILLED_HERE = "#result, #words, #status, [data-lasting], [data-load], [data-load-when-open]";

function isChanged(field) {
  if (field.type === "checkbox") return field.checked !== field.defaultChecked;
  return field.options ? [...field.options].some((each, index) => each.selected !== each.defaultSelected && (index || !each.selected || field.querySelector("[selected]"))) : field.value !== field.defaultValue;
}

const changedFields = (scope, selector = "input, textarea") => [...scope.querySelectorAll(selector)].filter(isChanged);

function shortName(text) {
  return [...text].reduce((sum, character) => (Math.imul(sum, 31) + character.codePointAt(0)) >>> 0, 7).toString(36);
}

// Idiomorph matches elements by id. So each keyed part and each form gets one, from what it is and what it is part of.
// Then no text that was typed for one card or one button can end up in another.
function prepare(scope) {
  const taken = new Set();
  for (const part of scope.querySelectorAll("[data-key], form[data-api], .fold")) {
    const { key, api, body } = part.dataset;
    const name = key ?? shortName(api ? api + (body ?? "") : part.querySelector("summary").textContent.replace(/\d+/g, ""));
    let id = part.getAttribute("id") ?? `${part.parentElement.closest("[data-key]")?.getAttribute("id") ?? "in"}-${name.replace(/[^\w-]/g, shortName)}`;
    while (taken.has(id)) id += "-too";
    taken.add(id);
    part.setAttribute("id", id);
  }
  for (const time of scope.querySelectorAll("time")) {
    const moment = new Date(time.dateTime);
    const isToday = moment.toDateString() === new Date().toDateString();
    time.textContent = moment.toLocaleString([], { dateStyle: isToday ? undefined : "medium", timeStyle: "medium" });
  }
}

function adopt(element) {
  const within = (selector) => [element, ...element.querySelectorAll(selector)].filter((each) => each.matches(selector));
  for (const part of within("[data-key]")) sources.set(part, sourceOf(part));
  for (const timer of within("[data-left]")) deadlines.set(timer, Date.now() + timer.dataset.left * 1000);
  for (const place of within("[data-load]")) load(place, place.dataset.load);
}

// This returns false for an element that must stay as it is.
function mayChange(old, next) {
  if (!(old instanceof Element)) return true;
  if (old.matches("input, textarea, select")) return !isChanged(old) || (old.type !== "checkbox" && old.value === next.value);
  const isSame = ["load", "loadWhenOpen", "api"].every((name) => old.dataset[name] === next.dataset[name]);
  if (old.matches(FILLED_HERE) && next.matches(FILLED_HERE) && isSame) return false;
  if (next.matches("[data-left]")) deadlines.set(old, Date.now() + next.dataset.left * 1000);
  if (next.matches("[data-load]")) {
    // What the place shows stays until its new contents have come.
    old.dataset.load = next.dataset.load;
    load(old, next.dataset.load);
    return false;
  }
  if (!old.dataset.key) return true;
  const source = sourceOf(next);
  if (sources.get(old) === source) return false;
  sources.set(old, source);
  if (old.matches(".card")) {
    // A card that somebody else changed keeps its height, so those below it stay put.
    old.style.minHeight = ownRequests ? "" : `${old.getBoundingClientRect().height}px`;
    announce(next.ariaLabel);
  }
  return true;
}

function welcome(node) {
  if (!(node instanceof Element)) return;
  adopt(node);
  const card = node.matches(".card") ? node : node.querySelector(".card");
  if (card) announce(`New: ${card.ariaLabel}`);
}

function keepText(card, texts) {
  const kept = Object.assign(document.createElement("div"), { className: "kept" });
  const notice = Object.assign(document.createElement("p"), { className: "warning" });
  notice.textContent = "This card changed while you typed. Your text is kept here, to copy.";
  const boxes = texts.map((value) => Object.assign(document.createElement("textarea"), { value, ariaLabel: "Your text" }));
  kept.append(notice, ...boxes);
  card.append(kept);
}

function morph(fresh) {
  const fields = changedFields(main, ".card form:not([data-sent]) :is(input:not([type=checkbox]), textarea)");
  const typed = fields.filter((field) => !field.closest(".card").querySelector("form[data-sent]")).map((field) => ({ field, card: field.closest(".card") }));
  const focused = document.activeElement.closest(".card");
  const kept = [...main.querySelectorAll(".kept")].map((each) => [each.closest(".card"), each]);
  kept.forEach(([, each]) => each.remove());
  prepare(fresh);
  const beforeAttributeUpdated = (name) => !OURS.has(name);
  Idiomorph.morph(main, [...fresh.childNodes], { morphStyle: "innerHTML", callbacks: { beforeNodeMorphed: mayChange, afterNodeAdded: welcome, beforeAttributeUpdated } });
  kept.forEach(([card, each]) => card.append(each));
  for (const [card, lost] of Map.groupBy(typed.filter(({ field }) => !field.isConnected), (each) => each.card)) keepText(card, lost.map(({ field }) => field.value));
  if (document.activeElement === document.body) focused?.focus({ preventScroll: true });
}
