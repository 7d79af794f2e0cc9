// Comments on the lines of a workspace's card. They stay in the page until the card is sent back or rejected.

const commentBoxes = (scope) => [...scope.querySelectorAll("[data-comment-line]")].filter((box) => box.value.trim());

function commentsIn(card) {
  return commentBoxes(card).map((box) => ({
    path: JSON.parse(box.closest(".diff").dataset.file),
    line: Number(box.dataset.commentLine),
    text: box.value.trim(),
  }));
}

function openCommentBox(row, line) {
  if (!row.nextElementSibling?.matches(".comment-box")) {
    const box = Object.assign(document.createElement("textarea"), { rows: 2, ariaLabel: `Comment on line ${line}` });
    box.placeholder = box.ariaLabel;
    box.dataset.commentLine = line;
    const holder = Object.assign(document.createElement("div"), { className: "comment-box" });
    holder.append(box);
    row.after(holder);
  }
  row.nextElementSibling.firstChild.focus();
}

// A deleted line has no place in the new file, so a comment on it goes to the next line that has.
function newLineAt(row) {
  while (row && !row.matches(".added, .same")) row = row.matches(".deleted, .comment-box") ? row.nextElementSibling : null;
  return Number(row?.firstChild.textContent) || 1;
}

document.addEventListener("click", ({ target }) => {
  const row = target.closest(`${OPEN_CARD} [data-takes-comments] .diff > div`);
  const button = row && target.closest("[data-comments-on]");
  if (button) openCommentBox(row, button.dataset.commentsOn);
  else if (row && target.matches("i") && target.textContent) openCommentBox(row, newLineAt(row));
});
