// The three offsets with their arrows, and the height.
import { $, icon, set, show, write, writeFigure } from "./dom.js";
import { say } from "./words.js";

// For each: its name at rest, then the word and the arrow's transform for minus and for plus.
const WAYS = [
  { id: "#sideways", name: "Sideways", minus: ["Left", "rotate(-90deg)"], plus: ["Right", "rotate(90deg)"] },
  { id: "#outward", name: "In–out", minus: ["Back", "rotate(180deg)"], plus: ["Forward", ""] },
  { id: "#turn", name: "Turn", minus: ["Turn left", "scaleX(-1)"], plus: ["Turn right", ""], turning: true },
];
const BLANK = "—";
const JOG = "Jog";
const TOP_M = 6;
const BLIND_M = 0.2;
const tapeShare = (metres) => `${(100 * Math.sqrt(Math.min(metres, TOP_M) / TOP_M)).toFixed(1)}%`;

function signed(value, digits) {
  const size = Math.abs(value).toFixed(digits);
  return Number(size) ? (value < 0 ? "−" : "+") + size : size;
}

export function drawWays({ guidance, auto, oriented = true }) {
  WAYS.forEach(({ id, name, minus, plus, turning }, axis) => {
    const card = $(id);
    const value = guidance && ((!auto && guidance.settle) || guidance.now)[axis];
    // In an automatic move an arrow only tells where the container lies, and is never lit.
    const guessed = !oriented && !turning;
    const level = !guidance || guessed ? 0 : auto ? Math.sign(value) * (Math.abs(value) >= (turning ? 0.03 : 5)) : guidance.arrows[axis];
    const [word, transform] = level ? (level < 0 ? minus : plus) : [guessed ? "xy"[axis] : name, ""];
    // A jog that catches the swing may point away from the container, and no figure must contradict a lit arrow.
    const figure = !guidance ? BLANK : level * value < 0 ? JOG : signed(value, turning ? 2 : 0);
    const measured = guidance && figure !== JOG;
    card.classList.toggle("lit", Boolean(level) && !auto);
    icon(card, level ? (turning ? "turn-" : "") + (Math.abs(level) > 1 ? "fast" : "creep") : guidance ? "still" : "");
    $("svg", card).style.transform = transform;
    show($("svg", card), guidance && !guessed);
    write($("span", card), say(word));
    writeFigure($("b", card), say(figure) + (measured && turning ? "°" : ""), measured && !turning ? "mm" : "");
  });
}

export function drawHeight({ guidance, linked, locks }) {
  // A PLC that does not report the locks may have a box hanging below the spreader.
  write($("#height > span"), say(linked && !locks ? "Spreader" : "Height"));
  writeFigure($("#height > b"), guidance ? guidance.height_m.toFixed(2) : BLANK, guidance ? "m" : "");
  show($("#level"), guidance);
  if (guidance) $("#level").style.height = tapeShare(guidance.height_m);
}

$("#blind").style.height = tapeShare(BLIND_M);
for (const metres of [0, BLIND_M, 0.5, 1, 2, 3, 4, TOP_M]) {
  const label = Object.assign(document.createElement("span"), { textContent: metres });
  label.style.bottom = tapeShare(metres);
  $("#tape").prepend(label);
}
