// Starting the page, once all the other scripts have been read.

const HIDDEN_TAB_MS = 15000;

if (isDownload) download(location).then(() => main.replaceChildren("The file has been downloaded."));
adopt(main);
tick();
followTurn();
deciders().forEach(hold);
setInterval(tick, 250);
if ("live" in document.body.dataset) {
  document.addEventListener("visibilitychange", listen);
  listen();
  // A tab that is not showing has no stream, and the count in its title must still be right.
  setInterval(() => document.hidden && update(), HIDDEN_TAB_MS);
}
