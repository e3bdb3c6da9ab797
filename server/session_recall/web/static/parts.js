// Fetches the pieces of the page that the server renders, and more of them on scroll.

export const $ = (selector, within = document) => within.querySelector(selector);
export const $$ = (selector, within = document) => [...within.querySelectorAll(selector)];

export function announce(text) {
  $("#announcer").textContent = text;
}

let toastTimer;

export function toast(text, seconds = 5) {
  $("#toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => ($("#toast").textContent = ""), seconds * 1000);
}

function fragment(html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  return template.content;
}

/** The rendered part, or null if it was abandoned or has failed, which the user is then told. */
export async function fetchPart(url, options = {}) {
  try {
    const response = await fetch(url, options);
    const text = await response.text();
    if (response.status === 401) {
      location.reload();
    } else if (response.headers.get("content-type")?.startsWith("text/html")) {
      return fragment(text);
    } else {
      toast(text, 10);
    }
  } catch (error) {
    if (error.name !== "AbortError") toast("Session Recall is not answering. Is it still running?");
  }
  return null;
}

const observers = new Map();

/** Follow each "more" link in this pane as it comes near the view. */
export function loadOnScroll(scroller) {
  observers.get(scroller.id)?.disconnect();
  const observer = new IntersectionObserver(
    (entries) => entries.forEach((entry) => entry.isIntersecting && loadMore(entry.target)),
    { root: scroller, rootMargin: "800px 0px" },
  );
  observers.set(scroller.id, observer);
  $$("a.more", scroller).forEach((link) => observer.observe(link));
}

const loading = new WeakMap();

/** Replace a "more" link by what it leads to. Asking twice loads once. */
export function loadMore(link) {
  if (!loading.has(link)) loading.set(link, replaceLink(link).finally(() => loading.delete(link)));
  return loading.get(link);
}

async function replaceLink(link) {
  link.ariaBusy = "true";
  const part = await fetchPart(link.dataset.part);
  link.ariaBusy = null;
  if (!part || !link.isConnected) return;
  const scroller = link.closest("#list, #scroller");
  // A list may have shifted since its last page, and a date heading may go on.
  const known = new Set($$("[data-key]", scroller).map((each) => each.dataset.key));
  $$("[data-key], .notes", part)
    .filter((each) => !each.dataset.key || known.has(each.dataset.key))
    .forEach((each) => each.remove());
  const below = link.matches(".earlier") ? link.nextElementSibling : null;
  const top = below?.getBoundingClientRect().top;
  const heir = document.activeElement === link ? $(".item, article, .what", part) : null;
  link.replaceWith(part);
  if (below) scroller.scrollTop += below.getBoundingClientRect().top - top;
  heir?.focus({ preventScroll: true });
  loadOnScroll(scroller);
}

/** Append what the open conversation has gained. Nobody asked for it, so a failure is not reported. */
export async function loadNew() {
  const end = $("#end");
  const response = end && (await fetch(end.dataset.part).catch(() => null));
  const part = response?.ok && fragment(await response.text().catch(() => ""));
  if (!part || !end.isConnected || !$(".message", part)) return;
  const scroller = $("#scroller");
  const wasAtEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 4;
  end.replaceWith(part);
  if (wasAtEnd) scroller.scrollTop = scroller.scrollHeight;
  loadOnScroll(scroller);
}
