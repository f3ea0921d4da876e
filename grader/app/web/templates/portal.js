"use strict";
// Conveniences only: every page works without them.
document.documentElement.classList.add("scripted");
document.addEventListener("DOMContentLoaded", () => {
  document.addEventListener("keydown", onKey);
  document.querySelectorAll("[data-most]").forEach(warnOfSize);
  document.querySelectorAll("[data-pause]").forEach(endPause);
  document.querySelectorAll("[data-live]").forEach(keepLive);
  document.querySelectorAll("#comment-form").forEach(commentOnLines);
  try {
    keepDrafts();
    keepPlace();
  } catch {} // the browser may allow no storage
  const address = new URL(location);
  if (address.searchParams.has("saved")) {
    address.searchParams.delete("saved"); // or a reload would throw away a later draft
    history.replaceState(null, "", address);
  }
});

// A key follows its link, or moves to its field or button. Only a shared comment's key presses it.
function onKey(event) {
  const form = event.target.form;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && form) return form.requestSubmit();
  if (event.key === "Escape") return event.target.blur();
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, textarea, select")) return;
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.href || target.hasAttribute("aria-pressed")) target.click();
  else target.focus();
}

function warnOfSize(input) {
  input.addEventListener("change", () => {
    const size = [...input.files].reduce((sum, file) => sum + file.size, 0);
    input.setCustomValidity(size > input.dataset.most ? input.dataset.tooLarge : "");
    input.reportValidity();
  });
  input.form.addEventListener("submit", () => input.form.querySelector(".sending")?.removeAttribute("hidden"));
}

function endPause(notice) {
  const end = Date.now() + notice.dataset.pause * 1000;
  const timer = setInterval(() => {
    const seconds = Math.ceil((end - Date.now()) / 1000);
    const left = seconds > 120 ? `${Math.ceil(seconds / 60)} minutes` : `${seconds} s`;
    notice.textContent = `This lab has a pause between attempts. Try again in ${left}.`;
    if (seconds > 0) return;
    clearInterval(timer);
    notice.textContent = "The pause is over. You can hand in again.";
    notice.classList.replace("warn", "good");
  }, 1000);
}

// What is typed stays in this browser until the portal says that it has been saved.
function keepDrafts() {
  const owner = document.querySelector("[data-drafts]");
  if (!owner) return;
  // A student's goes with the tab, since they may be at a shared computer.
  const storage = owner.dataset.role === "staff" ? localStorage : sessionStorage;
  const keyOf = (name) => `draft ${owner.dataset.drafts} ${name}`;
  storage.removeItem(keyOf(new URLSearchParams(location.search).get("saved")));
  for (const form of document.querySelectorAll("form[data-draft]")) {
    const key = keyOf(form.dataset.draft);
    const fields = [...form.querySelectorAll("textarea, select, input:not([type])")];
    const draft = JSON.parse(storage.getItem(key) ?? "{}");
    const work = form.elements.work?.value;
    if (draft.work !== work) delete draft.line; // it was a line of other code
    for (const field of fields.filter((each) => draft[each.name])) {
      field.value = draft[field.name];
      for (let box = form.closest("details"); box; box = box.parentElement.closest("details")) box.open = true;
    }
    form.addEventListener("input", () => {
      const values = Object.fromEntries(fields.map((each) => [each.name, each.value]));
      storage.setItem(key, JSON.stringify({ ...values, work }));
    });
  }
}

// A shared comment is given while reading the code, so the page comes back where it was.
function keepPlace() {
  const place = JSON.parse(sessionStorage.getItem("place"));
  sessionStorage.removeItem("place");
  if (place && !document.querySelector("[role=alert]")) {
    if (place.focus) document.getElementById(place.focus)?.focus({ preventScroll: true });
    scrollTo(0, place.top);
  }
  for (const form of document.querySelectorAll("form.item")) {
    form.addEventListener("submit", () => {
      form.elements.anchor.value = "";
      sessionStorage.setItem("place", JSON.stringify({ top: scrollY, focus: document.activeElement.id }));
    });
  }
}

// New results replace the page, unless someone is using it. Then a link offers them.
function keepLive(bar) {
  const SECONDS = 2, LOOKS_PER_CLAIM = 30;
  let inUse = Boolean(document.querySelector("[role=alert]")), looks = 0;
  for (const kind of ["input", "click", "keydown", "focusin"]) {
    document.addEventListener(kind, () => { inUse = true; });
  }
  addEventListener("beforeunload", () => { inUse = true; }); // a reload would cancel their leaving
  async function look() {
    const status = document.getElementById("status");
    const keep = !document.hidden && ++looks % LOOKS_PER_CLAIM === 0 ? "&keep=1" : "";
    try {
      const state = await (await fetch(bar.dataset.live + keep)).json();
      if (status.textContent !== state.status) status.textContent = state.status;
      if (state[bar.dataset.watch] !== bar.dataset.version) {
        if (!inUse && !("manual" in bar.dataset)) return location.reload();
        document.getElementById("fresh").hidden = false;
      }
    } catch {
      status.textContent = "The portal is not answering. What you have typed is kept.";
    }
    setTimeout(look, SECONDS * 1000);
  }
  setTimeout(look, SECONDS * 1000);
}

function commentOnLines(form) {
  const { comment, line, anchor, cancel } = form.elements;
  const place = document.createComment("");
  form.before(place);
  function setLine(value, id) {
    line.value = value;
    anchor.value = id;
    form.dispatchEvent(new Event("input"));
  }
  document.addEventListener("click", (event) => {
    const row = event.target.closest("#source .line");
    if (!row || !getSelection().isCollapsed) return;
    setLine(`${row.dataset.file}:${row.dataset.line}`, row.id);
    row.after(form);
    comment.focus();
  });
  function leaveLine() {
    if (!form.closest(".source")) return;
    setLine("", "comments");
    place.after(form);
  }
  cancel.addEventListener("click", leaveLine);
  form.addEventListener("keydown", (event) => event.key === "Escape" && leaveLine());
}
