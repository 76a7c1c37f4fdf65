// Tones for an operator who is watching the load. Each is short and started by a fresh view, so stale data is silent.
const CHIMES = { // [hertz, seconds] in turn, when a look begins
  landed: [[660, 0.12], [880, 0.25]],
  locked: [[660, 0.1], [880, 0.1], [1320, 0.25]],
  raise: [[440, 0.12], [660, 0.12], [440, 0.12], [660, 0.12]],
  alarm: [[880, 0.18], [620, 0.18], [440, 0.35]],
  none: [[200, 0.2], [0, 0.1], [200, 0.2]],
};
const ALIGNED_HZ = 1046;
const LOWER = [[700, 0.07], [520, 0.09]];
const SIDEWAYS_HZ = 520;
const FORWARD_HZ = 780;
const BACK_HZ = 330;
const TURN_HZ = [440, 600];
const HELD_S = 0.2;
const VOLUME = 0.25;

export class Tones {
  audio = new AudioContext();
  muted = false;
  #look = "calm";
  #freeS = 0;

  follow(look, view) {
    const began = look !== this.#look;
    this.#look = look;
    if (this.muted || this.audio.state !== "running") return;
    if (began && CHIMES[look]) return this.#play(CHIMES[look], 0.3, 0, this.audio.currentTime);
    if (!view?.guidance || view.auto || this.#freeS - this.audio.currentTime > HELD_S / 2) return;
    const [right, forward, turn] = view.oriented ? view.guidance.arrows : [0, 0, 0];
    const pauseS = Math.max(...view.guidance.arrows.map(Math.abs)) > 1 ? 0.1 : 0.35;
    if (look === "aligned") this.#play([[ALIGNED_HZ, HELD_S]], 0);
    // One beep is right and two are left, for a cab with a single loudspeaker.
    else if (right) this.#play([[SIDEWAYS_HZ, 0.06], ...(right < 0 ? [[0, 0.04], [SIDEWAYS_HZ, 0.06]] : [])], pauseS + 0.05, Math.sign(right));
    else if (forward) this.#play([[forward > 0 ? FORWARD_HZ : BACK_HZ, 0.09]], pauseS);
    else if (turn) this.#play((turn > 0 ? TURN_HZ : [...TURN_HZ].reverse()).map((hertz) => [hertz, 0.03]), pauseS);
    else if (look === "lower") this.#play(LOWER, 0.7);
  }

  #play(notes, pauseS, pan = 0, startS = Math.max(this.#freeS, this.audio.currentTime)) {
    for (const [frequency, seconds] of notes) {
      const tone = new OscillatorNode(this.audio, { type: "triangle", frequency });
      tone.connect(new GainNode(this.audio, { gain: VOLUME })).connect(new StereoPannerNode(this.audio, { pan })).connect(this.audio.destination);
      tone.start(startS);
      tone.stop((startS += seconds));
    }
    this.#freeS = startS + pauseS;
  }
}
