// Following a turn down the page, until the person scrolls back.

const NEAR_THE_END = 60;
const ROOM_ABOVE = 16;
const isConversation = () => Boolean(document.querySelector(".docked"));
let isFollowing = isConversation();
let wasWorking = true; // A conversation opens at its end, and the last words of a turn are followed too.
let lastScroll = scrollY;

function notePosition() {
  const isAtTheEnd = document.documentElement.scrollHeight - scrollY - innerHeight < NEAR_THE_END;
  if (isConversation() && (isAtTheEnd || scrollY < lastScroll)) isFollowing = isAtTheEnd;
  lastScroll = scrollY;
}

function followTurn(change = () => {}) {
  // A scroll event comes a frame late, so news of the turn can overtake it.
  notePosition();
  change();
  const isWorking = Boolean(document.querySelector(".working"));
  // An answer or a card that is taller than the screen is shown from its start, where the person will read it.
  const result = !isWorking && main.querySelector(".turn:last-of-type > :is(.card, [data-key=summary])");
  const end = result ? scrollY + result.getBoundingClientRect().top - ROOM_ABOVE : document.documentElement.scrollHeight;
  if (isFollowing && (isWorking || wasWorking)) scrollTo(0, end);
  wasWorking = isWorking;
  lastScroll = scrollY;
}

addEventListener("scroll", notePosition);

document.addEventListener("keydown", (event) => {
  // The End key glides to where the end was, and so falls short of a page that grows meanwhile.
  if (event.key === "End" && isConversation() && !event.target.matches("input, textarea")) isFollowing = true;
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !event.target.matches("[data-enter-sends]")) return;
  event.preventDefault();
  event.target.form.requestSubmit();
});

document.addEventListener("submit", ({ target }) => {
  if (target.matches(".docked .composer")) isFollowing = wasWorking = true;
});
