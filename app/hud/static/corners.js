// The four close-ups, each where the operator sees that corner.
import { $, decode, icon, paint, set, show, write } from "./dom.js";
import { say, sayDetail } from "./words.js";

const PLACES = ["Far left", "Far right", "Near left", "Near right"];

const columns = ["left", "right"].map((area) => {
  const column = Object.assign(document.createElement("div"), { className: "corners" });
  column.style.gridArea = area;
  $("#banner").before(column);
  return column;
});
const figures = PLACES.map((_, index) => {
  const figure = $("#corner").content.firstElementChild.cloneNode(true);
  figure.classList.toggle("near", index > 1);
  columns[index % 2].append(figure);
  return figure;
});
const painted = [];
const outline = (points) => (points ? `M${points.join("L")}z` : "");

// Decoding comes first, so that a picture and its marks change together.
export const decodeCorners = (corners) =>
  Promise.all(corners.map(({ picture }, index) => picture && picture !== painted[index] && decode(picture)));

export function drawCorners({ corners, replay, oriented }, bitmaps) {
  corners.forEach(({ camera, problem, pin, picture, aim, rim }, index) => {
    const figure = figures[index];
    if (bitmaps[index]) paint($("canvas", figure), bitmaps[index]);
    painted[index] = picture;
    show($("canvas", figure), picture);
    for (const path of figure.querySelectorAll(".aim")) set(path, { d: outline(aim) });
    show($(".cross", figure), aim);
    for (const path of figure.querySelectorAll(".rim")) set(path, { d: outline(rim) });

    const absent = $(".absent", figure);
    show(absent, !picture);
    absent.classList.toggle("bad", Boolean(problem));
    icon(absent, problem ? "bad" : "");
    write($("b", absent), say(!camera ? "No camera" : replay && !problem ? "Not recorded" : "No picture"));
    write($("span", absent), problem ? sayDetail(problem) : "");

    write($("figcaption b", figure), oriented ? say(PLACES[index]) : camera ?? "");
    $(".pin", figure).classList.toggle("down", pin === true);
    write($(".pin span", figure), pin === null ? "?" : say(pin ? "Landed" : "Pin up"));
  });
}
