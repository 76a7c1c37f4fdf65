// A replay's play button and time line.
import { $, icon, show, write } from "./dom.js";

const slider = $("#transport input");
const SETTLE_MS = 400; // for a seek to come back, before the slider follows the replay again

export class Transport {
  #playing = false;
  #touchedMs = -Infinity;

  constructor(command) {
    $("#transport button").onclick = () => command({ play: !this.#playing });
    slider.oninput = () => {
      this.#touchedMs = performance.now();
      command({ tick: Number(slider.value), play: false });
    };
  }

  greet(replay) {
    show($("#transport"), replay);
    if (!replay) return;
    this.lengthS = replay.length_s;
    slider.max = replay.ticks - 1;
    $("#marks").replaceChildren(...replay.marks.map(({ tick, alarm }) => {
      const mark = Object.assign(document.createElement("i"), { className: alarm ? "alarm" : "" });
      mark.style.left = `${(100 * tick) / Math.max(1, slider.max)}%`;
      return mark;
    }));
  }

  draw({ paused, replay: { tick, time_s: timeS } }) {
    this.#playing = !paused;
    icon($("#transport button"), paused ? "play" : "wait");
    if (performance.now() - this.#touchedMs > SETTLE_MS) slider.value = tick;
    write($("#transport output"), `${timeS.toFixed(2)} / ${this.lengthS.toFixed(1)} s`);
  }
}
