// Starting the page, once all the other scripts have been read.

const HIDDEN_TAB_MS = 15000;
const RUNNING_MS = 3000;

if (isDownload) download(location).then(() => main.replaceChildren("The file has been downloaded."));
prepare(main);
adopt(main);
tick();
followTurn();
guarded().forEach(hold);
setInterval(tick, 250);
if ("live" in document.body.dataset) {
  document.addEventListener("visibilitychange", listen);
  listen();
  // A tab that is not showing has no stream, and the count in its title must still be right.
  setInterval(() => document.hidden && update(), HIDDEN_TAB_MS);
  // A program lets go of its workspace a moment after its last event.
  setInterval(() => document.hidden || (main.querySelector("[data-is-running]") && update()), RUNNING_MS);
}
