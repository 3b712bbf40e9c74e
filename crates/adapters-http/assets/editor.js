// The payload editor. The server judges the text as it is typed, so nothing here reads JSON.

import { onClick, one, parse, post } from "./dom.js";
import { complain } from "./forms.js";

const QUIET_MS = 250;
const RETRY_MS = 3000;

export function startEditor() {
  const form = document.forms.namedItem("editor");
  if (!form) return;
  const text = /** @type {HTMLTextAreaElement} */ (form.payload);
  const [panel, save] = [one("#review"), one("#save")];
  let timer = 0;
  let hasFailed = false;

  const select = (/** @type {HTMLElement} */ { dataset }) => {
    const line = text.value.slice(0, Number(dataset.start)).split("\n").length;
    text.focus();
    text.setSelectionRange(Number(dataset.start), Number(dataset.end));
    text.scrollTop = line * parseFloat(getComputedStyle(text).lineHeight) - text.clientHeight / 2;
  };

  const obeyVerdict = () => {
    const { verdict } = one("[data-verdict]", panel).dataset;
    panel.removeAttribute("aria-busy");
    save.toggleAttribute("disabled", verdict !== "changed" && verdict !== "unchanged");
    // Our own indentation must not make a new revision.
    text.toggleAttribute("data-omitted", verdict === "unchanged");
    if (verdict === "conflict") one(".problem", form).hidden = true;
  };

  const review = async (/** @type {number} */ turn) => {
    const response = await post(`${form.dataset.review}?seen=${form.dataset.seen}`, text.value).catch(() => null);
    const answer = await (response?.ok ? parse(response) : response?.json())?.catch(() => null);
    if (turn !== timer) return;
    if (answer instanceof Document) {
      if (hasFailed) one(".problem", form).hidden = true;
      panel.replaceChildren(...answer.body.childNodes);
      obeyVerdict();
    } else {
      complain(form, answer ?? {});
      reviewIn(RETRY_MS);
    }
    hasFailed = !(answer instanceof Document);
  };

  const reviewIn = (/** @type {number} */ delay) => {
    panel.setAttribute("aria-busy", "true");
    save.setAttribute("disabled", "");
    clearTimeout(timer);
    timer = setTimeout(() => review(timer), delay);
  };

  text.addEventListener("input", () => reviewIn(QUIET_MS));
  form.addEventListener("refused", () => reviewIn(0));
  onClick(".selector", select);
  onClick("#adopt", ({ dataset }) => {
    Object.assign(form.dataset, { etag: dataset.etag, seen: dataset.seen });
    text.focus();
    reviewIn(0);
  });

  addEventListener("beforeunload", (event) => {
    if (text.value !== text.defaultValue && !form.hasAttribute("aria-busy")) event.preventDefault();
  });

  obeyVerdict();
  const field = panel.querySelector(".selector");
  if (field instanceof HTMLElement) select(field);
}
