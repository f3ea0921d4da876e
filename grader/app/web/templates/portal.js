"use strict";
// Conveniences only: every page works without them.
document.documentElement.classList.add("scripted");
document.addEventListener("DOMContentLoaded", () => {
  document.addEventListener("keydown", onKey);
  document.addEventListener("submit", onSubmit);
  document.addEventListener("click", onClick);
  addEventListener("pageshow", () => { isLeaving = false; });
  addEventListener("beforeunload", (event) => unsent && event.preventDefault());
  document.querySelectorAll("[data-most]").forEach(warnOfSize);
  document.querySelectorAll("[data-pause]").forEach(endPause);
  document.querySelectorAll("#comment-form").forEach(commentOnLines);
  document.querySelectorAll("#export").forEach(noteOtherExport);
  if (document.querySelector("[data-live]")) keepLive();
  try {
    keepDrafts();
  } catch {} // the browser may allow no storage
  document.querySelectorAll("textarea[data-line]").forEach(goToLine);
  forgetReceipt(location.href);
});

// The editor opens at the end of the line that failed.
function goToLine(editor) {
  const lines = editor.value.split("\n"), place = lines.slice(0, editor.dataset.line).join("\n").length;
  editor.setSelectionRange(place, place);
  editor.scrollTop = editor.scrollHeight * editor.dataset.line / lines.length - editor.clientHeight / 2;
  editor.form.scrollIntoView({ block: "center" });
  editor.focus({ preventScroll: true });
}

// A later reload must not say "Saved" of a save that has failed since.
function forgetReceipt(href) {
  const address = new URL(href);
  if (!address.searchParams.has("saved")) return;
  address.searchParams.delete("saved");
  address.searchParams.delete("change");
  history.replaceState(null, "", address);
}

// A key follows its link, or moves to its field or button. Only a few buttons' keys press them.
function onKey(event) {
  const form = event.target.form;
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey) && form) return form.requestSubmit();
  if (event.key === "Escape") {
    isLeaving = false; // it also stops the next page from loading
    return event.target.blur();
  }
  if (event.ctrlKey || event.metaKey || event.altKey || event.repeat) return;
  if (event.target.matches("input, textarea, select")) return;
  const target = [...document.querySelectorAll("[data-key]")].find((each) => each.dataset.key === event.key);
  if (!target) return;
  event.preventDefault();
  if (target.href) follow(target);
  else if (!("presses" in target.dataset)) target.focus();
  else if (target.dataset.presses === "in view" && !isInView(target)) target.focus();
  else if (!isLeaving) target.click();
}

// A mend is accepted by one key only if it can be seen. Otherwise the key brings it into view.
function isInView(element) {
  const box = element.getBoundingClientRect();
  return box.top >= 0 && box.top < innerHeight;
}

// Once another student or "This member only" is asked for, a key is meant for the page to come.
let isLeaving = false;

function follow(link) {
  if (!link.hash) isLeaving = true;
  afterTheUnsent(() => location.assign(link.href));
}

function onClick(event) {
  const link = event.target.closest("#whom a, a[data-key]");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  follow(link);
}

// Shared comments are sent one after another, each from the page that the last one gave back.
// Once one is not saved, whatever was to follow it is dropped.
let unsent = 0, allSaved = Promise.resolve(true);

function onSubmit(event) {
  const form = event.target;
  if (form.matches("form.item")) {
    event.preventDefault();
    const id = form.querySelector("button").id;
    const earlier = unsent++ ? allSaved : Promise.resolve(true);
    allSaved = earlier.then((saved) => saved && sendItem(id)).finally(() => unsent--);
    allSaved.then((saved) => { if (!saved) isLeaving = false; });
  } else if (unsent) {
    event.preventDefault();
    afterTheUnsent(() => form.isConnected && form.requestSubmit(event.submitter));
  }
}

function afterTheUnsent(act) {
  if (unsent) allSaved.then((saved) => saved && afterTheUnsent(act));
  else act();
}

async function sendItem(id) {
  document.querySelector(".toast")?.remove();
  try {
    const form = document.getElementById(id).form;
    const answer = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form)) });
    showInPlace(new DOMParser().parseFromString(await answer.text(), "text/html"));
    if (answer.ok) forgetReceipt(answer.url);
    else document.querySelector("[role=alert]")?.scrollIntoView({ block: "center" });
    return answer.ok;
  } catch {
    const toast = Object.assign(document.createElement("p"), { className: "toast failed", role: "alert" });
    toast.textContent = "The portal did not answer, so that comment may not be saved. Open the page again to see.";
    document.querySelector("main").append(toast);
    return false;
  }
}

// The forms that are typed in stay as they are, and so does the reader's place in the code.
function showInPlace(fresh) {
  const focused = document.activeElement, main = fresh.querySelector("main");
  const code = document.getElementById("source"), isReading = scrollY && code?.getBoundingClientRect().top < innerHeight;
  const landmark = () => (isReading && document.getElementById("source") || document.body).getBoundingClientRect().top;
  const top = landmark(), line = document.querySelector(".source #comment-form")?.elements.anchor.value;
  for (const form of document.querySelectorAll("form[data-draft]")) {
    const twin = [...main.querySelectorAll("form[data-draft]")].find((each) => each.dataset.draft === form.dataset.draft);
    if (!twin || twin.elements.work.value !== form.elements.work.value) continue;
    form.elements.seen.value = twin.elements.seen.value;
    twin.closest("details")?.toggleAttribute("open", form.closest("details").open);
    twin.replaceWith(form);
  }
  document.querySelector("main").replaceWith(main);
  document.getElementById(line)?.after(document.getElementById("comment-form"));
  (focused.isConnected ? focused : document.getElementById(focused.id))?.focus({ preventScroll: true });
  scrollBy(0, landmark() - top);
}

// The notes are on the file that was prepared. Download gives the one that the form says.
function noteOtherExport(form) {
  form.addEventListener("input", () => {
    const made = document.querySelector("#made:has(button)");
    if (!made) return;
    made.querySelectorAll("p:not(:has(button))").forEach((each) => each.remove());
    made.querySelector("h2").textContent = "The form has changed. Prepare shows the notes on the new file.";
  });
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
  const owner = document.querySelector("[data-drafts]")?.dataset;
  if (!owner) return;
  // A student's goes with the tab, since they may be at a shared computer.
  const storage = owner.role === "staff" ? localStorage : sessionStorage;
  const keyOf = (name) => `draft ${owner.drafts} ${name}`;
  const draftOf = (form) => JSON.parse(storage.getItem(keyOf(form.dataset.draft)) ?? "{}");
  const forms = () => [...document.querySelectorAll("form[data-draft]")];
  const hasDraft = () => forms().some((form) => typedFields(form, draftOf(form)).some((each) => each.value));
  storage.removeItem(keyOf(owner.saved));
  forms().forEach((form) => restoreDraft(form, draftOf(form)));
  keepWhom(storage, keyOf("is for one member"), hasDraft());
  tellOfDraft(owner, hasDraft());
  document.addEventListener("input", ({ target: field }) => {
    if (!field.form?.dataset.draft || !field.matches(TYPED)) return;
    const draft = { ...draftOf(field.form), [field.name]: field.value, work: field.form.elements.work?.value };
    // A field that is as the page gave it must not put that back over someone else's change.
    if (field.value === field.defaultValue && !document.querySelector("[role=alert]")) delete draft[field.name];
    storage.setItem(keyOf(field.form.dataset.draft), JSON.stringify(draft));
    tellOfDraft(owner, hasDraft());
  });
}

const TYPED = "textarea, select, input:not([type])";

function typedFields(form, draft) {
  return [...form.querySelectorAll(TYPED)].filter((each) => each.name in draft);
}

function restoreDraft(form, draft) {
  if (draft.work !== form.elements.work?.value) delete draft.line; // it was a line of other code
  for (const field of typedFields(form, draft)) {
    field.value = draft[field.name];
    for (let box = form.closest("details"); box; box = box.parentElement.closest("details")) box.open = true;
  }
}

// A draft that was typed for one member of a team comes back for that member.
function keepWhom(storage, key, hasDraft) {
  const whom = document.getElementById("whom"), address = new URL(location);
  if (!whom) return;
  const wasChosen = address.searchParams.has("alone") || document.querySelector("[role=alert]");
  if (hasDraft && !wasChosen && storage.getItem(key)) {
    address.searchParams.set("alone", "1");
    location.replace(address);
  } else if (whom.dataset.alone) storage.setItem(key, "1");
  else storage.removeItem(key);
}

// The portal lists unsaved drafts before a release or an export. It is never sent their text.
function tellOfDraft(owner, hasDraft) {
  const has = hasDraft ? "1" : "";
  if (!owner.tell || owner.told === has) return;
  owner.told = has;
  const token = document.querySelector("[name=token]").value;
  const body = new URLSearchParams({ token, page: owner.page, has });
  fetch(owner.tell, { method: "POST", body, keepalive: true }).catch(() => { owner.told = "unknown"; });
}

// New results replace the page, unless someone is using it. Then a link offers them.
function keepLive() {
  const SECONDS = 2, LOOKS_PER_CLAIM = 30;
  let inUse = Boolean(document.querySelector("[role=alert]")), looks = 0;
  for (const kind of ["input", "click", "keydown", "focusin"]) {
    document.addEventListener(kind, () => { inUse = true; });
  }
  addEventListener("beforeunload", () => { inUse = true; }); // a reload would cancel their leaving
  async function look() {
    const bar = document.querySelector("[data-live]"), status = document.getElementById("status");
    if (!bar) return;
    const keep = !document.hidden && ++looks % LOOKS_PER_CLAIM === 0 ? "&keep=1" : "";
    try {
      const state = await (await fetch(bar.dataset.live + keep)).json();
      if (status.textContent !== state.status) status.textContent = state.status;
      if (state[bar.dataset.watch] !== bar.dataset.version && bar.isConnected && !unsent) {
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
  function setLine(value, id) {
    line.value = value;
    anchor.value = id;
    line.dispatchEvent(new Event("input", { bubbles: true }));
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
    document.getElementById("comment-place").after(form);
  }
  cancel.addEventListener("click", leaveLine);
  form.addEventListener("keydown", (event) => event.key === "Escape" && leaveLine());
}
