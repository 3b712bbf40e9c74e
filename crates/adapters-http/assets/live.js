// Keeps a page current by fetching it again. Any replica can answer, and no connection has to stay open.

import { one, parse } from "./dom.js";

const PERIOD_MS = 1000;
const PATIENCE_MS = 10_000;

let latest = 0;

/**
 * Changes only what differs, so that focus, selection, scrolling and typed text stay.
 * @param {ChildNode} old
 * @param {ChildNode} fresh
 */
function morph(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element) || old.tagName !== fresh.tagName || old.id !== fresh.id) {
    return old.replaceWith(fresh);
  }
  // A link that has the focus must not come to lead elsewhere.
  if (old.getAttribute("href") !== fresh.getAttribute("href")) return old.replaceWith(fresh);
  if (old.matches(".problem")) return;
  if (old instanceof HTMLDetailsElement) fresh.toggleAttribute("open", old.open);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);

  const [olds, freshes] = [[...old.childNodes], [...fresh.childNodes]];
  freshes.forEach((child, index) => (olds[index] ? morph(olds[index], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

/** An operator who is deciding must act on what they saw, so the page then stands still. */
function isInUse() {
  return document.querySelector("dialog[open], [aria-busy]") !== null;
}

export async function refresh() {
  const turn = ++latest;
  const page = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) }).then(parse, () => null);
  const fresh = page?.getElementById("page");
  if (turn !== latest) return;
  one("#offline").hidden = Boolean(fresh);
  if (page && fresh && !isInUse()) {
    morph(one("#page"), fresh);
    document.title = page.title;
  }
}

export function startLive() {
  const tick = async () => {
    try {
      if (!document.hidden && one("#page").hasAttribute("data-live")) await refresh();
    } finally {
      setTimeout(tick, PERIOD_MS);
    }
  };
  setTimeout(tick, PERIOD_MS);
}
