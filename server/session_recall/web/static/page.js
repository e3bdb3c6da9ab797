// What clicks and keys do. Every link and form also works without this script.

import { $, $$, announce, fetchPart, loadMore, toast } from "./parts.js";
import { readerPlace, rememberPlace, restoreReader } from "./place.js";
import {
  FORM, current, fillForm, focusReader, go, refresh, resume, settleReader, start, stateOf, urlOf,
} from "./views.js";

const TYPING_PAUSE_MILLISECONDS = 120;
const LINE_END = "↵";
const isListHidden = () => getComputedStyle($("#sidebar")).visibility === "hidden";
const REST_MILLISECONDS = 1500;
let typing;
let remembering;
let lastTyped = 0;

/** Whether this is the search that is being typed, and not the next one. */
function goesOn(before, after) {
  const isRested = Date.now() - lastTyped > REST_MILLISECONDS;
  lastTyped = Date.now();
  return after.startsWith(before) || (before.startsWith(after) && !isRested);
}

function search(gesture) {
  clearTimeout(typing);
  const form = new FormData($("#search"));
  const fields = Object.fromEntries(FORM.map((name) => [name, form.get(name) ?? ""]));
  if (gesture && !goesOn(current().q, fields.q)) history.replaceState({ ...history.state, gesture: null }, "");
  return go({ ...current(), ...fields, offset: "", skip: "" }, gesture);
}

/** Find from the place in view onward, as a browser does, and stay there if there is nothing to go to. */
async function find(text) {
  clearTimeout(typing);
  const session = current().session || JSON.parse($(".conversation").dataset.sessions)[0];
  const place = readerPlace();
  const m = ($("#matches:not([data-ids])") && $(".message.focus")?.id) || place?.row || "";
  await go({ ...current(), session, text, m: m.slice(1), n: text ? "0" : "" }, "find");
  if (current().text === text && !(text && $("#matches"))) await restoreReader(place);
}

function chooseProject(field) {
  const select = $("#search").elements.project;
  if (![...(select?.options ?? [])].some((option) => option.value === field.value)) return;
  select.value = field.value;
  field.value = "";
  search();
}

/** A link speaks for its own pane, unless it is marked: the other may have changed since it was rendered. */
function destination(link) {
  const target = stateOf(link.href);
  const taking = (names) => ({ ...current(), ...Object.fromEntries(names.map((name) => [name, target[name]])) });
  if (link.matches("[data-whole]")) return target;
  if (link.closest("#reader, .item, .passage")) return taking(["session", "m", "find", "text", "n", "view", "skip"]);
  return link.closest("#list") ? taking([...FORM, "offset"]) : target;
}

async function follow(link) {
  clearTimeout(typing);
  const state = destination(link);
  // The link may be older than the last step between matches.
  if (link.closest(".switch")) Object.assign(state, current(), { view: state.view });
  const place = link.closest(".cut") && readerPlace();
  const wasOpen = $("#list [aria-current]");
  // The message may be the open one, but scrolled out of view.
  if (urlOf(state) === urlOf(current())) settleReader();
  fillForm(state);
  await go(state, link.closest("#matches") ? "step" : null);
  await restoreReader(place);
  if (link.matches(".back")) (wasOpen ?? $("#q")).focus();
  else if (link.id === "to-timeline" || (link.matches(".item, .passage") && isListHidden())) focusReader();
}

async function copy(text, name = text) {
  try {
    await navigator.clipboard.writeText(text);
    toast(`Copied: ${name}`);
  } catch {
    // Browsers offer the clipboard only on localhost and over HTTPS.
    toast(text, 30);
    getSelection().selectAllChildren($("#toast"));
  }
}

async function copyFetched({ copyFrom, name }) {
  const response = await fetch(copyFrom).catch(() => null);
  if (response?.ok) copy(await response.text(), name);
  else toast(`Could not fetch ${name}.`);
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
  if (isListHidden()) await go({ ...current(), session: "", m: "", view: "" });
  $("#q").focus();
  $("#q").select();
}

async function moveInList(step) {
  // The results of what was just typed would replace the item, and drop the focus with it.
  if (document.activeElement === $("#q")) await search("type");
  // From a passage, too, a step leads to a result.
  const stops = $$("#list a").filter((link) => link.matches(".item") || link === document.activeElement);
  const number = stops.indexOf(document.activeElement) + step;
  (number < 0 ? $("#q") : stops[Math.min(number, stops.length - 1)])?.focus();
}

function moveAmong(selector, step) {
  const links = $$(selector);
  links[links.indexOf(document.activeElement) + step]?.focus();
}

function actionFor({ key, target }) {
  const [across, down] = [{ ArrowLeft: -1, ArrowRight: 1 }[key], { ArrowUp: -1, ArrowDown: 1 }[key]];
  if (across && target.matches(".chart a")) return () => moveAmong(".chart a", across);
  if (down && target.matches(".what")) return () => moveAmong(".what", down);
  const isInList = target.matches("#q, #list *") || (target === document.body && !$(".conversation"));
  if (isInList && key === "ArrowDown") return () => moveInList(1);
  if (isInList && key === "ArrowUp") return () => moveInList(-1);
  if (target.matches("input:not([type=checkbox]), select")) return null;
  return {
    "/": focusSearch,
    n: () => $("#matches [rel=next]")?.click(),
    p: () => $("#matches [rel=prev]")?.click(),
    ArrowRight: target.matches(".item, .passage") && focusReader,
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
  if (event.target.dataset.copyFrom) return copyFetched(event.target.dataset);
  const link = event.target.closest("a[href^='/']:not([target], [download])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
  event.preventDefault();
  (link.matches(".more") ? loadMore : follow)(link);
});

document.addEventListener("input", ({ target }) => {
  clearTimeout(typing);
  if (target.name === "text") typing = setTimeout(find, 2 * TYPING_PAUSE_MILLISECONDS, target.value);
  else if (target.name === "q") typing = setTimeout(search, TYPING_PAUSE_MILLISECONDS, "type");
  else if (target.id === "project-name") chooseProject(target);
  else if (target.type === "text") typing = setTimeout(search, 2 * TYPING_PAUSE_MILLISECONDS, target.name);
  else if (target.validity.valid) search();
});

// A field of one line would join pasted lines with spaces, and a log is read line by line.
$("#q").addEventListener("paste", (event) => {
  const lines = event.clipboardData.getData("text").trim().split(/\r?\n/);
  if (lines.length < 2) return;
  event.preventDefault();
  // Unlike setting the value, this can be undone.
  document.execCommand("insertText", false, lines.join(LINE_END));
});

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  if (form.id === "summarise") return summarise(form);
  if (form.id === "find") {
    const text = form.elements.text.value;
    return text === current().text ? $("#matches [rel=next]")?.click() : find(text);
  }
  await search("type");
  if ($(".timeline") && document.activeElement !== $("#q")) return;
  $("#list .item, #meant")?.focus();
  $("#list .item")?.click();
});

addEventListener("popstate", () => {
  clearTimeout(typing);
  clearTimeout(remembering);
  fillForm(current());
  resume();
});

// Forward and reload give no notice in time, so the place is noted whenever it has changed.
for (const change of ["scroll", "toggle"]) {
  const remember = () => {
    clearTimeout(remembering);
    remembering = setTimeout(rememberPlace, 2 * TYPING_PAUSE_MILLISECONDS);
  };
  document.addEventListener(change, remember, { capture: true });
}
addEventListener("beforeunload", rememberPlace);

// Coming back to the tab shows the conversations held meanwhile.
document.addEventListener("visibilitychange", refresh);

start();
