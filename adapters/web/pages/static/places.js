// Changing what a page shows without leaving it: panels that are fetched apart, filters, paging and folding.

async function load(place, url) {
  place.ariaBusy = "true";
  try {
    const [page] = await fetchPage(url);
    page.querySelector("[data-only-as-a-page]")?.remove();
    prepare(page.getElementById("main"));
    page.querySelectorAll("form[id], .fold[id]").forEach((each) => each.removeAttribute("id"));
    steadily(() => place.replaceChildren(...page.getElementById("main").children));
  } catch {
    const retry = Object.assign(document.createElement("button"), { type: "button", className: "small", textContent: "Try again" });
    const notice = Object.assign(document.createElement("p"), { className: "warning" });
    retry.addEventListener("click", () => load(place, url));
    notice.append(`${NO_ANSWER} `, retry);
    place.replaceChildren(notice);
  }
  place.ariaBusy = "false";
}

function filterList(field) {
  const words = field.value.trim().toLowerCase();
  for (const row of document.querySelectorAll(`#${field.dataset.filters} > .row`)) row.hidden = !row.firstElementChild.textContent.toLowerCase().includes(words);
}

async function showAddress() {
  if (!(await update())) complain(`${NO_ANSWER} The page is as it was.`);
  main.querySelectorAll("[data-filters]").forEach(filterList);
}

async function goInPlace(url) {
  history.pushState(null, "", url);
  await showAddress();
  if (url.hash) steadily(() => document.querySelector(url.hash)?.scrollIntoView());
}

function applyFilters(form) {
  const url = new URL(location);
  if (form.elements.timezone) form.elements.timezone.value = Intl.DateTimeFormat().resolvedOptions().timeZone;
  for (const name of ["before", "after"]) url.searchParams.delete(name);
  for (const [name, value] of new FormData(form)) value ? url.searchParams.set(name, value) : url.searchParams.delete(name);
  url.hash = "";
  return goInPlace(url);
}

// A link would show nothing if the export failed, so the file is fetched first.
async function download(link) {
  try {
    const response = await fetch(link.href, { headers: authorized() });
    if (!response.ok) {
      complain(parsePage(await response.text()).querySelector("h1").textContent);
      return update();
    }
    const name = response.headers.get("Content-Disposition").split('"')[1];
    Object.assign(document.createElement("a"), { href: URL.createObjectURL(await response.blob()), download: name }).click();
  } catch {
    complain(NO_ANSWER);
  }
}

function foldAll(button) {
  const open = button.textContent === "Unfold all";
  button.textContent = open ? "Fold all" : "Unfold all";
  steadily(() => button.closest(".files").querySelectorAll("details").forEach((details) => (details.open = open)));
}

const ON_CLICK = {
  "a[data-in-place]": (link) => goInPlace(new URL(link.getAttribute("href"), location)),
  "a[data-more]": (link) => load(link.parentElement, link.href),
  "a[data-download]": download,
  "[data-to-provider]": leaveForProvider,
  "[data-unfolds]": foldAll,
};

document.addEventListener("click", (event) => {
  for (const [selector, act] of Object.entries(ON_CLICK)) {
    const element = event.target.closest(selector);
    if (!element || event.ctrlKey || event.metaKey || event.shiftKey) continue;
    event.preventDefault();
    act(element);
  }
});

// The toggle event does not bubble, so it is caught on its way down.
document.addEventListener("toggle", ({ target }) => {
  const place = target.open && target.querySelector(":scope > [data-load-when-open]");
  if (place && !place.ariaBusy) load(place, place.dataset.loadWhenOpen);
  // What was typed as a note is the reason, if the person then rejects the card.
  const reason = target.open && target.querySelector(":scope > form[data-api$='/reject'] [name=reason]");
  if (reason) reason.value ||= noteOn(target.closest(".card"));
}, true);

document.addEventListener("input", ({ target }) => target.dataset.filters && filterList(target));
document.addEventListener("change", ({ target }) => target.matches("form[data-in-place] select") && applyFilters(target.form));
addEventListener("popstate", () => {
  document.querySelectorAll("form[data-in-place]").forEach((form) => form.reset());
  if (document.querySelector("[data-in-place]")) showAddress();
});
