// Each English text is the key of its own translations.
import { write } from "./dom.js";

let messages = new Map();
let language = "en";

export const say = (text) => messages.get(text)?.[language] ?? text;
export const languages = () => [...new Set(["en", ...Object.keys(messages.get("English") ?? {})])];
export const nameOf = (code) => messages.get("English")?.[code] ?? "English";

// A detail is pieced together from names, figures and phrases, of which some are known.
export function sayDetail(detail) {
  for (const text of messages.keys()) {
    if (/^[a-z]/.test(text) && text.includes(" ")) detail = detail.replaceAll(text, () => say(text));
  }
  return say(detail);
}

export function learn(table) {
  messages = new Map(Object.entries(table));
}

export function speak(code) {
  document.documentElement.lang = language = code;
  for (const element of document.querySelectorAll("[data-text]")) write(element, say(element.dataset.text));
  for (const element of document.querySelectorAll("[data-label]")) {
    element.ariaLabel = element.title = say(element.dataset.label);
  }
}
