// From a form's fields to the body of its request.

const READERS = {
  flag: (field) => field.checked,
  list: (field) => field.value.split("\n").filter(Boolean),
  crlf: (field) => field.value.replaceAll("\n", "\r\n"),
  json: (field) => JSON.parse(field.value),
};

const OPEN_CARD = ".card:is(.pending, .approved, .expired, .refused)";
const TICKED = `${OPEN_CARD} [data-leave-out]:checked`;
const valueOf = (field) => READERS[field.dataset.argument]?.(field) ?? field.value;
const isAbsolute = (path) => /^(\/|~|[A-Za-z]:)/.test(path);

// The server would start a relative path from its own folder, which the person cannot see.
function absolute(path, form, field) {
  if (typeof path !== "string" || !path || isAbsolute(path)) return path;
  const [source] = field.name === "to" && !path.includes("/") && !/^\.\.?$/.test(path) ? [pathsOf(form.elements.paths, form)].flat() : [];
  if (source) return source.replace(/[^/]+\/*$/, "") + path;
  const folder = JSON.parse(form.querySelector("[data-folder-choice]")?.value ?? form.dataset.folder ?? '""');
  if (!folder) throw new Error(`Give the whole path of ${path}, starting with / or ~.`);
  return `${folder.replace(/\/$/, "")}/${path}`;
}

function pathsOf(field, form) {
  const value = valueOf(field);
  return Array.isArray(value) ? value.map((path) => absolute(path, form, field)) : absolute(value, form, field);
}

// Leaving out makes one card of the whole plan, so the ticks on all of its cards count.
function tickedAround(form) {
  const boxes = [...(form.closest(".plan") ?? form.closest(".card")).querySelectorAll(TICKED)];
  const [hunks, files] = [true, false].map((isHunk) => boxes.filter((box) => "hunk" in box.dataset === isHunk));
  return boxes.length ? { exclude: files.map((box) => JSON.parse(box.dataset.leaveOut)), exclude_hunk: hunks.map((box) => box.dataset.hunk) } : null;
}

const noteOn = (card) => card.querySelector(".approve [name=note]")?.value ?? "";

function pairsIn(form) {
  const folder = form.elements.folder.value && absolute(form.elements.folder.value, form, form.elements.folder);
  const rows = [...form.querySelectorAll(".pair")].map((row) => [...row.querySelectorAll("input")]);
  return rows.filter((row) => row.some((field) => field.value)).map(([old, name]) => [folder ? old.value : absolute(old.value, form, old), name.value]);
}

// There is always an empty row for one more pair.
document.addEventListener("input", ({ target }) => {
  const row = target.closest(".pair:last-child");
  const next = row?.cloneNode(true);
  next?.querySelectorAll("input").forEach((field) => (field.value = ""));
  row?.after(next);
});

function bodyOf(form) {
  if (form.dataset.settles) return { edited: { [JSON.parse(form.dataset.settles)]: valueOf(form.querySelector("textarea")) } };
  const body = JSON.parse(form.dataset.body ?? "{}");
  const args = {};
  for (const field of form.querySelectorAll("input[name], textarea[name]")) {
    const isPath = "path" in field.dataset;
    const read = () => (isPath ? pathsOf(field, form) : valueOf(field));
    if (!field.dataset.argument) {
      if (field.value || !isPath) body[field.name] = read();
    }
    // An argument that was not touched is not sent, so the browser cannot alter it.
    else if (isChanged(field) || (form.dataset.action && ("needed" in field.dataset || (isPath && field.value)))) args[field.name] = read();
  }
  if (changedFields(form, ".pair input").length) args.pairs = pairsIn(form);
  if (args.template && !args.folder) args.folder = absolute(".", form, form.elements.folder);
  if (form.matches(".files")) return tickedAround(form) ?? {};
  if (form.dataset.api.endsWith("/reject")) Object.assign(body, { comments: commentsIn(form.closest(".card")), reason: body.reason || noteOn(form.closest(".card")) });
  if (form.dataset.action) return { cards: [{ action: form.dataset.action, args }] };
  return form.querySelector("[data-argument]") ? { args } : body;
}
