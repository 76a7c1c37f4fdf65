// What each screen remembers for itself: theme, dimming, sound and language.
import { $, icon, write } from "./dom.js";
import { languages, nameOf, speak } from "./words.js";

const SHADES = [0, 0.3, 0.55, 0.75];
const after = (choices, choice) => choices[(choices.indexOf(choice) + 1) % choices.length];

export class Preferences {
  #chosen = JSON.parse(localStorage.getItem("preferences")) ?? {};
  #defaults = { night: matchMedia("(prefers-color-scheme: dark)").matches, shade: 0, muted: false, language: "en" };

  constructor(tones) {
    this.tones = tones;
    const choose = (id, change) => $(id).addEventListener("click", () => {
      Object.assign(this.#chosen, change(this.#all));
      localStorage.setItem("preferences", JSON.stringify(this.#chosen));
      this.#apply();
    });
    choose("#theme-button", ({ night }) => ({ night: !night }));
    choose("#dim-button", ({ shade }) => ({ shade: after(SHADES, shade) }));
    choose("#language-button", ({ language }) => ({ language: after(languages(), language) }));
    // A browser stays silent until the page is touched, and that first touch must not mute it.
    choose("#sound-button", ({ muted }) => ({ muted: !muted && !$("#sound-button").classList.contains("blocked") }));
    for (const gesture of ["click", "keydown"]) addEventListener(gesture, () => tones.audio.resume());
    tones.audio.onstatechange = () => this.#apply();
    this.#apply();
  }

  startIn(language) {
    this.#defaults.language = language;
    this.#apply();
  }

  get #all() {
    return { ...this.#defaults, ...this.#chosen };
  }

  #apply() {
    const { night, shade, muted, language } = this.#all;
    const blocked = !muted && this.tones.audio.state !== "running";
    document.documentElement.dataset.theme = night ? "night" : "day";
    icon($("#theme-button"), night ? "night" : "day");
    $("#shade").style.opacity = shade;
    this.tones.muted = muted;
    icon($("#sound-button"), muted || blocked ? "mute" : "sound");
    $("#sound-button").classList.toggle("blocked", blocked);
    speak(language);
    write($("#language-button"), nameOf(after(languages(), language)));
  }
}
