// Following a turn down the page, until the person scrolls back.

const NEAR_THE_END = 60;
let isFollowing = Boolean(document.querySelector(".docked"));
let wasWorking = true; // A conversation opens at its end, and the last words of a turn are followed too.
let lastScroll = scrollY;

// The position is read just before the change, because a scroll event comes a frame late and news can overtake it.
function followTurn(change = () => {}) {
  const isAtTheEnd = document.documentElement.scrollHeight - scrollY - innerHeight < NEAR_THE_END;
  if (document.querySelector(".docked") && (isAtTheEnd || scrollY < lastScroll)) isFollowing = isAtTheEnd;
  change();
  const isWorking = Boolean(document.querySelector(".working"));
  if (isFollowing && (isWorking || wasWorking)) scrollTo(0, document.documentElement.scrollHeight);
  wasWorking = isWorking;
  lastScroll = scrollY;
}

document.addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("[data-enter-sends]")) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});

document.addEventListener("submit", ({ target }) => {
  if (!target.matches(".docked .composer")) return;
  isFollowing = wasWorking = true;
  lastScroll = scrollY;
});
