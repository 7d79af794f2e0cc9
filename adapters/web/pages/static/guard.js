// The one guard for every control that changes something. It lets through no second submission, no click on a button
// that has just appeared or moved, and nothing that cannot be undone until the person has confirmed it.

const STEADY_MS = 700;
const SETTLE_MS = 1500;
const holds = new WeakMap();
// What is typed into a composer says what is meant, wherever its button is.
const guarded = (scope = main) => [...scope.querySelectorAll("form[data-api]:not(.composer, .panel) button:not([type=reset], [type=button], [hidden])")];
let ownRequests = 0;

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
    if (bar.getBoundingClientRect().top !== top) guarded(bar).forEach(hold);
  }
}

for (const type of ["load", "scroll", "resize", "toggle"]) addEventListener(type, placeDecisions, true);

// A click that was meant for what was there a moment ago must not land on what is there now.
function steadily(change) {
  const place = (button) => `${button.getBoundingClientRect().x} ${button.getBoundingClientRect().y} ${button.textContent}`;
  const before = new Map(guarded().map((button) => [button, place(button)]));
  change();
  tick();
  placeDecisions();
  guarded().filter((button) => before.get(button) !== place(button)).forEach(hold);
}

function isConfirmed(question, label) {
  const dialog = document.getElementById("confirm");
  const yes = dialog.querySelector("[value=yes]");
  dialog.querySelector("p").textContent = question;
  yes.textContent = label;
  dialog.returnValue = "";
  dialog.showModal();
  hold(yes);
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "yes"), { once: true }));
}

// `act` sends the request. It gives how long its button must then rest, which is for ever if the page is being left.
async function guard(form, button, act) {
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  let rest = 0;
  if (!form.dataset.confirm || (await isConfirmed(form.dataset.confirm, button.firstChild.textContent))) {
    ownRequests++;
    rest = await act().finally(() => ownRequests--);
  }
  if (rest !== Infinity) setTimeout(() => (form.ariaBusy = "false"), rest);
}

document.addEventListener("click", (event) => {
  const button = event.target.closest("form[data-api] button, #confirm button");
  // The second half of a double click is never a decision of its own.
  if (button && (button.ariaDisabled === "true" || event.detail > 1)) event.preventDefault();
});

// The Back button can bring a page back exactly as it was left.
addEventListener("pageshow", () => document.querySelectorAll("form[aria-busy]").forEach((form) => (form.ariaBusy = "false")));
