// Telling the person what went wrong, or what was done.

const problem = document.getElementById("problem");
const NOTE_MS = 8000;
let noteTimer = null;

function complain(text, ...links) {
  problem.hidden = !text;
  problem.firstElementChild.replaceChildren(text, ...links);
}

function tell(text) {
  const note = Object.assign(document.getElementById("note"), { hidden: false, textContent: text });
  clearTimeout(noteTimer);
  noteTimer = setTimeout(() => (note.hidden = true), NOTE_MS);
}

function announce(text) {
  document.getElementById("news").textContent = text;
}

function explain({ error, next_step: step }) {
  const text = visible(`${error.message} ${step.words} `);
  if (!step.page) return complain(text);
  complain(text, Object.assign(document.createElement("a"), { href: step.page, textContent: visible(step.link) }), ".");
}

// Mark control and direction characters, as the server does, so that no text can hide or reorder any other.
function visible(text) {
  const mark = (character) => `⟦\\u${character.codePointAt(0).toString(16).padStart(4, "0")}⟧`;
  const joiner = /(?<=[^\0-\u05ff\p{C}])[\u200c\u200d](?=[^\0-\u05ff\p{C}])/u;
  const marked = new RegExp(`(?!${joiner.source})(?:[^\\P{C}\\n\\t]|[\\u2028\\u2029⟦⟧⇥])`, "gu");
  return text.replace(marked, mark);
}

problem.lastElementChild.addEventListener("click", () => complain(""));
