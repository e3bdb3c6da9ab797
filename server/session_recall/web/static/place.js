// The reader's place in both panes. It is kept in the browser's history, for Back and for a reload.

import { $, $$, loadMore } from "./parts.js";

const offsetOf = (row) => row.getBoundingClientRect().top - $("#scroller").getBoundingClientRect().top;

/** The topmost row in view, how far it is scrolled, and the open folds. */
export function readerPlace() {
  const row = $$("#messages > :is(.message, .tools)").find((each) => offsetOf(each) + each.offsetHeight > 0);
  if (!row) return null;
  const focus = $(".message.focus");
  return {
    row: row.id,
    offset: offsetOf(row),
    isEarlier: Boolean(focus && row.compareDocumentPosition(focus) & Node.DOCUMENT_POSITION_FOLLOWING),
    folds: $$("#reader details[id][open]").map((fold) => fold.id),
  };
}

export function rememberPlace() {
  const list = { items: $$("#list .item").length, top: $("#list").scrollTop };
  const events = $("#events") && { count: $$(".event").length, top: $("#scroller").scrollTop };
  history.replaceState({ ...history.state, place: { list, events, reader: readerPlace() } }, "");
}

/** Load more until `isLoaded`, or until there is no more or the server fails. */
async function loadUntil(isLoaded, selector) {
  for (let link = $(selector); link && !isLoaded(); link = $(selector)) {
    await loadMore(link);
    if (link.isConnected) return;
  }
}

export async function restoreList({ items, top }) {
  await loadUntil(() => $$("#list .item").length >= items, "#list .more");
  $("#list").scrollTop = top;
}

export async function restoreEvents(place) {
  if (!place || !$("#events")) return;
  await loadUntil(() => $$(".event").length >= place.count, "#events .more");
  if ($("#events")) $("#scroller").scrollTop = place.top;
}

export async function restoreReader(place) {
  if (!place || !$("#scroller")) return;
  // Pages may now divide a run of tool calls elsewhere, so a run is known by its first message.
  const row = () => $(`#m${place.row.slice(1)}`)?.closest("#messages > *");
  await loadUntil(row, place.isEarlier ? "#messages .more.earlier" : "#messages .more:not(.earlier)");
  $$("#reader details[id]").forEach((fold) => (fold.open = place.folds.includes(fold.id)));
  if (row()) $("#scroller").scrollTop += offsetOf(row()) - place.offset;
}
