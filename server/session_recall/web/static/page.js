// What clicks and keys do. Every link and form also works without this script.

import { $, $$, announce, fetchPart, loadMore, toast } from "./parts.js";
import {
  FORM, current, fillForm, focusReader, go, refresh, settleReader, show, start, stateOf, urlOf,
} from "./views.js";

const TYPING_PAUSE_MILLISECONDS = 120;
const isListHidden = () => getComputedStyle($("#sidebar")).visibility === "hidden";
let typing;

function search(gesture) {
  clearTimeout(typing);
  const form = new FormData($("#search"));
  const fields = Object.fromEntries(FORM.map((name) => [name, form.get(name) ?? ""]));
  return go({ ...current(), ...fields, offset: "" }, gesture);
}

function find(text) {
  clearTimeout(typing);
  const session = current().session || JSON.parse($(".conversation").dataset.sessions)[0];
  const here = $(".message.focus")?.id.slice(1) ?? "";
  return go({ ...current(), session, find: text, m: text.trim() ? "" : here }, "find");
}

async function follow(link) {
  clearTimeout(typing);
  const target = stateOf(link.href);
  const { session, m, find } = target;
  // A link speaks for its own pane: the other may have changed since the link was rendered.
  const state = link.closest("#reader, .item")
    ? { ...current(), session, m, find }
    : link.closest("#list")
      ? { ...target, session: current().session, m: current().m, find: current().find }
      : target;
  const wasOpen = $("#list [aria-current]");
  // The message may be the open one, but scrolled out of view.
  if (urlOf(state) === urlOf(current())) settleReader();
  fillForm(state);
  await go(state, link.closest("#matches") ? "step" : null);
  if (link.matches(".back")) (wasOpen ?? $("#q")).focus();
  else if (link.matches(".item") && isListHidden()) focusReader();
}

async function copy(text) {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied: ${text}`);
  } catch {
    // Browsers offer the clipboard only on localhost and over HTTPS.
    toast(text, 30);
    getSelection().selectAllChildren($("#toast"));
  }
}

async function summarise(form) {
  const panel = $("#summary");
  if (panel.ariaBusy) return;
  panel.ariaBusy = "true";
  panel.textContent = "Summarising…";
  announce("Summarising");
  const part = await fetchPart(urlOf(stateOf(form.action), "/parts/summary"), { method: "POST" });
  panel.ariaBusy = null;
  panel.replaceChildren(part ?? "");
  if (part) announce("The summary is ready, above the messages.");
}

async function focusSearch() {
  if (isListHidden()) await go({ ...current(), session: "", m: "" });
  $("#q").focus();
  $("#q").select();
}

async function moveInList(step) {
  // The results of what was just typed would replace the item, and drop the focus with it.
  if (document.activeElement === $("#q")) await search("type");
  const items = $$("#list .item");
  const number = items.indexOf(document.activeElement) + step;
  (number < 0 ? $("#q") : items[Math.min(number, items.length - 1)])?.focus();
}

function actionFor({ key, target }) {
  const isInList = target.matches("#q, #list *") || (target === document.body && !$(".conversation"));
  if (isInList && key === "ArrowDown") return () => moveInList(1);
  if (isInList && key === "ArrowUp") return () => moveInList(-1);
  if (target.matches("input[type=search], select")) return null;
  return {
    "/": focusSearch,
    n: () => $("#matches [rel=next]")?.click(),
    p: () => $("#matches [rel=prev]")?.click(),
    ArrowRight: target.matches(".item") && focusReader,
    Escape: () => {
      if (isListHidden()) $(".back")?.click();
      else ((target.closest("#reader") && $("#list [aria-current]")) || $("#q")).focus();
    },
  }[key];
}

document.addEventListener("keydown", (event) => {
  const action = !(event.ctrlKey || event.metaKey || event.altKey || event.isComposing) && actionFor(event);
  if (!action) return;
  event.preventDefault();
  action();
});

document.addEventListener("click", (event) => {
  const copied = event.target.closest("[data-copy]");
  if (copied) return copy(copied.dataset.copy);
  const link = event.target.closest("a[href^='/']:not([target], [download])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  (link.matches(".more") ? loadMore : follow)(link);
});

document.addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  if (target.name === "find") typing = setTimeout(find, 2 * TYPING_PAUSE_MILLISECONDS, target.value);
  else if (target.name === "q") typing = setTimeout(search, TYPING_PAUSE_MILLISECONDS, "type");
  else search();
});

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.id === "summarise") return summarise(form);
  if (form.id === "find") {
    const text = form.elements.find.value;
    return text === current().find ? $("#matches [rel=next]")?.click() : find(text);
  }
  await search("type");
  $("#list .item")?.focus();
  $("#list .item")?.click();
});

addEventListener("popstate", () => {
  clearTimeout(typing);
  fillForm(current());
  show(current());
});

// Coming back to the tab shows the conversations held meanwhile.
document.addEventListener("visibilitychange", refresh);

start();
