// All text goes through `write`, so none of it can become markup.
export const $ = (selector, within = document) => within.querySelector(selector);

export function write(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

export function writeFigure(element, figure, unit) {
  if (element.textContent === figure + unit) return;
  const small = document.createElement("small");
  small.textContent = unit;
  element.replaceChildren(figure, small);
}

export function set(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) {
    if (element.getAttribute(name) !== String(value)) element.setAttribute(name, value);
  }
}

export const show = (element, shown) => element.toggleAttribute("hidden", !shown);
export const icon = (holder, name) => set($("use", holder), { href: name ? `#${name}` : "" });

export async function decode(url) {
  const bytes = Uint8Array.from(atob(url.slice(url.indexOf(",") + 1)), (letter) => letter.charCodeAt(0));
  return createImageBitmap(new Blob([bytes]));
}

export function paint(canvas, bitmap) {
  canvas.getContext("2d").drawImage(bitmap, 0, 0, canvas.width, canvas.height);
  bitmap.close();
}
