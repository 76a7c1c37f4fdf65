// The spreader over the container, from above. Distances near the centre are magnified.
import { $, set, show, write, writeFigure } from "./dom.js";
import { say } from "./words.js";

const TICKS_MM = [100, 400];
const MOST_TURN_DEG = 12;
const magnified = (mm) => Math.max(-82, Math.min(82, 15 * Math.asinh(mm / 18)));
// An offset is the way to the container, so the spreader is on the other side.
const place = ([right, forward]) => [-magnified(right), magnified(forward)];
const corners = (x, y) => [[-x, -y], [x, -y], [x, y], [-x, y]];
const rectangle = (x, y) => ({ x: -x, y: -y, width: 2 * x, height: 2 * y });

let shape = "";

function drawContainer(boxMm, zoneMm) {
  const lengthwise = boxMm[0] > boxMm[1];
  const [x, y] = lengthwise ? [132, 40] : [40, 66];
  const ribs = [];
  for (let along = 14 - Math.max(x, y); along < Math.max(x, y) - 12; along += 9) {
    ribs.push(lengthwise ? `M${along} ${7 - y}V${y - 7}` : `M${7 - x} ${along}H${x - 7}`);
  }
  set($("#box .roof"), { ...rectangle(x + 7, y + 7), rx: 2 });
  set($("#box .ribs"), { d: ribs.join("") });
  set($("#box .castings"), { d: corners(x, y).map(([u, v]) => `M${u - 7} ${v - 7}h14v14h-14z`).join("") });
  set($("#spreader .frame"), { d: `M${corners(x, y).join("L")}z` });
  set($("#spreader .locks"), { d: corners(x, y).map((corner) => `M${corner}h0`).join("") });
  set($("#zone"), rectangle(magnified(zoneMm[0]), magnified(zoneMm[1])));

  const ticks = TICKS_MM.flatMap((mm) => [magnified(mm), -magnified(mm)]);
  set($("#scale"), { d: `M-82 0H82M0-82V82${ticks.map((at) => `M${at}-3v6M-3 ${at}h6`).join("")}` });
  $("#scale-labels").replaceChildren(...TICKS_MM.map((mm) => {
    const label = document.createElementNS("http://www.w3.org/2000/svg", "text");
    set(label, { x: magnified(mm) + 1, y: 14 });
    label.textContent = mm;
    return label;
  }));
}

export function drawPlan({ box_mm: boxMm, zone_mm: zoneMm, guidance, oriented }) {
  if (shape !== (shape = `${boxMm} ${zoneMm}`)) drawContainer(boxMm, zoneMm);
  show($("#guidance"), guidance && oriented);
  show($("#legend"), guidance && oriented);
  show($("#sway"), guidance?.swing_mm);
  if (!guidance) {
    write($("#quality"), say("No offset"));
    write($("#sway b"), "");
    $("#zone").classList.remove("within");
    return;
  }
  const { now, settle, path_mm: pathMm, swing_mm: swingMm, quality, sigma_mm: sigmaMm } = guidance;
  write($("#quality"), `${say(quality === "measured" ? "Measured" : "Predicted")} ±${Math.ceil(sigmaMm)}`);
  if (swingMm) writeFigure($("#sway b"), `±${Math.round(Math.hypot(...swingMm))}`, "mm");

  // What a turn does to the corners, which is where the tolerance applies.
  const turnedMm = [boxMm[1], boxMm[0]].map((arm) => (arm * Math.abs(now[2]) * Math.PI) / 180);
  $("#zone").classList.toggle("within", zoneMm.every((mm, axis) => Math.abs(now[axis]) + turnedMm[axis] <= mm));
  const turnDeg = -Math.sign(now[2]) * Math.min(MOST_TURN_DEG, 0.16 * magnified(Math.max(...turnedMm)));
  set($("#spreader"), { transform: `translate(${place(now)}) rotate(${turnDeg})` });
  set($("#now"), { transform: `translate(${place(now)})` });
  show($("#settle"), settle);
  if (settle) set($("#settle"), { transform: `translate(${place(settle)})` });
  set($("#path"), { points: [now, ...pathMm].map(place).join(" ") });
}
