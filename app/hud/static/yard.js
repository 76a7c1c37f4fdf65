// A simulation's overview and controls, and driving by keyboard.
import { $, decode, paint, show, write } from "./dom.js";
import { say } from "./words.js";

const MODES = { auto: "Automatic", advisory: "Keyboard" };
const WEATHERS = { "": "Any", sun: "Sun", overcast: "Overcast", rain: "Rain", night: "Night" };
const OUTCOMES = { done: "Done", refused: "Refused", failed: "Failed", unsafe: "Harm done" };
const LEVERS = { right: ["ArrowLeft", "ArrowRight"], forward: ["ArrowDown", "ArrowUp"], up: ["KeyS", "KeyW"], clockwise: ["KeyQ", "KeyE"] };
const KEYS = [...Object.values(LEVERS).flat(), "KeyL"];
const REPEAT_MS = 100; // the simulator lets go of levers that it stops hearing about

function offer(select, choices, chosen) {
  select.replaceChildren(...Object.entries(choices).map(([value, text]) => {
    const option = new Option(say(text), value, false, value === chosen);
    option.dataset.text = text;
    return option;
  }));
}

export class Yard {
  #held = new Set();
  #fast = false;
  #driving = false;
  #picture;

  constructor(command) {
    this.command = command;
    const { elements: fields } = $("#move-form");
    $("#yard-button").onclick = () => show($("#yard"), $("#yard").hidden);
    fields.wind_mps.oninput = () => this.#showWind((fields.wind_mps.value = Math.round(fields.wind_mps.value)));
    this.#onSubmit("#move-form", () => ({
      move: { mode: fields.mode.value, weather: fields.weather.value || null, wind_mps: Number(fields.wind_mps.value) },
    }));
    this.#onSubmit("#fault-form", () => ({ fault: $("#fault-form select").value }));
    for (const type of ["keydown", "keyup"]) addEventListener(type, (event) => this.#onKey(event));
    addEventListener("blur", () => this.#held.clear());
    setInterval(() => this.#held.size && this.#sendLevers(), REPEAT_MS);
  }

  greet(simulation) {
    show($("#yard-button"), simulation);
    show($("#yard"), simulation && matchMedia("(min-width: 1200px)").matches);
    this.#driving = false;
    if (!simulation) return;
    const { elements: fields } = $("#move-form");
    offer(fields.mode, MODES, simulation.mode);
    offer(fields.weather, WEATHERS, simulation.weather ?? "");
    offer($("#fault-form select"), simulation.faults);
    this.#showWind((fields.wind_mps.value = simulation.wind_mps));
  }

  async draw({ auto, paused, simulation: { picture, seed, wind_mps: windMps, result } }) {
    this.#driving = !auto && !paused;
    show($("#keys"), !auto);
    $("#fault-form button").disabled = Boolean(paused);
    const miss = result?.touchdown_error_mm == null ? "" : ` · ${say("Touchdown error")} ${result.touchdown_error_mm.toFixed(1)} mm`;
    const verdict = result ? `${say("Referee")}: ${say(OUTCOMES[result.outcome])} · ${result.duration_s.toFixed(1)} s${miss}` : `${say("Wind")} ${windMps} m/s`;
    write($("#verdict"), `${say("Seed")} ${seed} · ${verdict}`);
    if (!$("#yard").hidden && picture && picture !== this.#picture) paint($("#yard canvas"), await decode((this.#picture = picture)));
  }

  #showWind(mps) {
    write($("#move-form output"), `${mps} m/s`);
  }

  #onSubmit(form, made) {
    $(form).onsubmit = (event) => {
      event.preventDefault();
      document.activeElement.blur();
      this.command(made());
    };
  }

  #onKey(event) {
    if (event.type === "keyup") this.#held.delete(event.code);
    if (!this.#driving || event.ctrlKey || event.metaKey || event.altKey) return;
    this.#fast = event.shiftKey;
    if (KEYS.includes(event.code)) {
      event.preventDefault();
      if (event.type === "keydown") this.#held.add(event.code);
    }
    this.#sendLevers();
  }

  #sendLevers() {
    const notch = ([minus, plus]) => (this.#held.has(plus) - this.#held.has(minus)) * (this.#fast ? 2 : 1);
    const levers = Object.fromEntries(Object.entries(LEVERS).map(([name, keys]) => [name, notch(keys)]));
    this.command({ levers: { ...levers, lock: this.#held.has("KeyL") } });
  }
}
