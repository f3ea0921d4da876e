"use strict";
// Conveniences only: every page works without them.
document.documentElement.classList.add("scripted");
document.addEventListener("DOMContentLoaded", () => {
  document.addEventListener("keydown", onKey);
  document.querySelectorAll("[data-most]").forEach(warnOfSize);
  document.querySelectorAll("[data-live]").forEach(keepLive);
  document.querySelectorAll("#comment-form").forEach(commentOnLines);
});

// A key follows its link, or moves to its field or button. No single key changes a grade.
function onKey(event) {
  const form = event.target.form;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && form) return form.requestSubmit();
  if (event.key === "Escape") return event.target.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || event.target.matches("input, textarea, select")) return;
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.href) target.click();
  else target.focus();
}

function warnOfSize(input) {
  input.addEventListener("change", () => {
    const size = [...input.files].reduce((sum, file) => sum + file.size, 0);
    const limit = `The limit is ${input.dataset.most / 2 ** 20} MB. Choose your source files alone.`;
    input.setCustomValidity(size > input.dataset.most ? limit : "");
    input.reportValidity();
  });
}

// New results replace the page, unless someone is using it. Then a link offers them.
function keepLive(bar) {
  const SECONDS = 3;
  const isRefusal = Boolean(document.querySelector("[role=alert]"));
  let inUse = isRefusal;
  for (const kind of ["input", "click"]) document.addEventListener(kind, () => { inUse = true; });
  if (!isRefusal) history.replaceState(null, "", bar.dataset.page + location.hash);
  async function look() {
    const pending = document.getElementById("pending");
    try {
      const state = await (await fetch(bar.dataset.live)).json();
      pending.textContent = state.pending ? `${state.pending} in the queue` : "The queue is empty";
      if (state.version !== bar.dataset.version) {
        if (!inUse) return location.reload();
        document.getElementById("fresh").hidden = false;
      }
    } catch {
      pending.textContent = "The portal is not answering";
    }
    setTimeout(look, SECONDS * 1000);
  }
  setTimeout(look, SECONDS * 1000);
}

function commentOnLines(form) {
  const { comment, points, line, phrase, anchor, cancel } = form.elements;
  const place = document.createComment("");
  form.before(place);
  phrase?.addEventListener("change", () => {
    const chosen = phrase.selectedOptions[0].dataset;
    if (!phrase.value) return;
    comment.value = chosen.comment;
    points.value = chosen.points;
    phrase.value = "";
    comment.focus();
  });
  document.addEventListener("click", (event) => {
    const row = event.target.closest(".line");
    if (!row || !getSelection().isCollapsed) return;
    line.value = `${row.dataset.file}:${row.dataset.line}`;
    anchor.value = row.id;
    row.after(form);
    comment.focus();
  });
  function leaveLine() {
    if (!form.closest(".source")) return;
    line.value = "";
    anchor.value = "comments";
    place.after(form);
  }
  cancel.addEventListener("click", leaveLine);
  form.addEventListener("keydown", (event) => event.key === "Escape" && leaveLine());
}
