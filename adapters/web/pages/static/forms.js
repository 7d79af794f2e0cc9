// Each form is one request to the API.

// Otherwise the person would approve the old card, believing that it held their change.
function unsentChange(form) {
  const ticks = "What you have ticked is still part of the card. Press “Leave out what is ticked”, or “Keep them all”.";
  const card = form.closest(".card");
  const hasComments = commentBoxes(card ?? form).length > 0;
  if (hasComments && !form.dataset.api.endsWith("/reject")) return "Your comments have not been sent. Press “Send back”, which also leaves out what is ticked, or empty them.";
  if (form.dataset.body?.includes("send_back") && !hasComments && !noteOn(card) && !card.querySelector(".check-failed")) return "There is nothing to send back yet. Press “Comment” on a hunk, or the number of a line.";
  const makesNewCards = /\/(combine|refresh|edit)$/.test(form.dataset.api) && !form.matches(".files");
  if (makesNewCards && (form.closest(".plan") ?? form.closest(".card"))?.querySelector(TICKED)) return ticks;
  const scope = /\/(approve|run)$/.test(form.dataset.api) && form.closest(".card, .plan");
  if (!scope) return null;
  const [edited] = changedFields(scope, ":is(input, textarea)[data-argument], .pair input, input[name=exclude]");
  if (edited) {
    edited.closest("details").open = true;
    return "Your edit is not part of the card. Send it to make a new card, or drop it.";
  }
  return scope.querySelector(TICKED) ? ticks : null;
}

function showResult(...lines) {
  const place = document.getElementById("result");
  place.hidden = false;
  place.textContent = visible(lines.join("\n"));
}

// Running a plan passes over the cards that are still undecided, which is no fault.
function reportRun(form, asked, answer) {
  const isWaiting = (card) => ["pending", "expired"].includes(card.status);
  const tried = answer.cards.filter((card) => asked.includes(card.id));
  if (!/plans\/\w+\/run$/.test(form.dataset.api) || !tried.every((card) => card.status === "done")) return;
  const waiting = answer.cards.filter(isWaiting).length;
  delete answer.error;
  tell(`Ran ${tried.length} of the plan's cards.${waiting ? ` Still waiting for a decision: ${waiting}.` : ""}`);
}

async function leaveOutAndSendBack(form, body) {
  const combined = await send(form.closest(".card").querySelector(".files").dataset.api, tickedAround(form));
  return combined.error ? combined : send(`/api/v1/cards/${combined.cards[0].id}/reject`, body);
}

async function request(form, body, thenRun) {
  // The cards are noted first, because the page may show them as done before the answer comes.
  const asked = [...form.closest(".plan")?.querySelectorAll(".card.approved") ?? []].map((card) => card.id);
  const answer = body.send_back && tickedAround(form) ? await leaveOutAndSendBack(form, body) : await send(form.dataset.api, body);
  const [card] = answer.cards ?? [];
  if (card) reportRun(form, asked, answer);
  if (!thenRun || answer.error || card.status !== "approved") return answer;
  return send(`/api/v1/cards/${card.id}/run`, {});
}

// Returns true if the browser is leaving this page.
async function follow(form, answer) {
  const leave = (url) => location.assign(url) ?? true;
  const { result, conflicts } = answer;
  if (result) return showResult(result.note, `Exit status ${result.exit_code}`, "", result.output);
  const isSettling = conflicts && (!document.getElementById("result") || conflicts.some((each) => each.needs_settling));
  if (isSettling && !form.closest(".conflict")) return leave(`/workspaces/${answer.workspace}/conflicts`);
  if (answer.not_restored) showResult(answer.message, ...answer.not_restored.map((each) => `Not restored: ${each.path}. ${each.why}`));
  else if (answer.workspace && !form.closest(".conflict")) showResult(answer.message, ...(conflicts ?? []).map((each) => `${each.path}: ${each.message}`));
  if (answer.conversation && answer.conversation !== document.body.dataset.live) return leave(`/chat/${answer.conversation}`);
  const made = !answer.error && "show" in form.dataset && answer.cards[0];
  if (made && !main.querySelector(".plan, .turn, .card")) return leave(`/plans/${made.plan}`);
  await update();
  const shown = made && document.getElementById(made.id);
  if (shown) steadily(() => shown.focus());
  else if (made) return leave(`/plans/${made.plan}`);
}

// The result is how long the form must rest before it can be sent again.
async function sendForm(form, body, button) {
  form.dataset.sent = "yes";
  const answer = await request(form, body, "thenRun" in button.dataset);
  if (answer.error) {
    explain(answer);
    delete form.dataset.sent;
  } else {
    complain("");
    if (form.matches(".composer")) form.reset();
  }
  if (await follow(form, answer)) return Infinity;
  delete form.dataset.sent;
  if (document.activeElement === document.body) main.querySelector("[autofocus]")?.focus({ preventScroll: true });
  // A second tap that comes a moment late must not make a second card.
  return !answer.error && "show" in form.dataset && answer.cards?.length ? SETTLE_MS : 0;
}

function submit(form, button) {
  if ("signIn" in form.dataset) return signIn(form.elements.token.value.trim());
  if ("signOut" in form.dataset) return signOut();
  const unsent = unsentChange(form);
  if (unsent) return complain(unsent);
  try {
    const body = bodyOf(form);
    guard(form, button, () => sendForm(form, body, button));
  } catch (error) {
    complain(visible(error instanceof SyntaxError ? `That is not valid JSON: ${error.message}` : error.message));
  }
}

document.addEventListener("submit", (event) => {
  const form = event.target;
  const button = event.submitter ?? form.querySelector("button");
  if ("navigates" in form.dataset || form.method === "dialog") return;
  event.preventDefault();
  if ("inPlace" in form.dataset) applyFilters(form);
  else if (button) submit(form, button);
});
