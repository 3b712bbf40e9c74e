// What the other modules share.

import { localise } from "./times.js";

const PATIENCE_MS = 60_000;

/**
 * An element that the server always renders.
 * @param {string} selector
 * @param {ParentNode} within
 */
export function one(selector, within = document) {
  const found = within.querySelector(selector);
  if (!(found instanceof HTMLElement)) throw new Error(`the page has no ${selector}`);
  return found;
}

/**
 * Listens on the document, so that it covers elements which a refresh brings.
 * @param {string} selector
 * @param {(element: HTMLElement) => void} handle
 */
export function onClick(selector, handle) {
  document.addEventListener("click", ({ target }) => {
    const element = target instanceof Element && target.closest(selector);
    if (element instanceof HTMLElement) handle(element);
  });
}

/**
 * The service takes a session's POST only with the first of these headers.
 * @param {string} address
 * @param {string} body
 * @param {string} [etag]
 */
export function post(address, body, etag) {
  const headers = { "x-requested-with": "dashboard", ...(etag && { "if-match": etag }) };
  return fetch(address, { method: "POST", headers, body, signal: AbortSignal.timeout(PATIENCE_MS) });
}

/**
 * The server's HTML, in which users' text is escaped already.
 * @param {Response} response
 */
export async function parse(response) {
  const parsed = new DOMParser().parseFromString(await response.text(), "text/html");
  localise(parsed);
  return parsed;
}
