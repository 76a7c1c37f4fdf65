// Asks for one view at a time, judges its age, and reconnects.
const STALE_MS = 350;
const SILENT_MS = 3000;
const RETRY_MS = 500;

export class Link {
  #socket;
  #silence;
  #expiry;
  #heldOff;

  // `page` has greet(greeting), an async draw(view), blank(connected), and the `curtain` that hides it.
  constructor(page) {
    this.page = page;
    this.#connect();
  }

  command(command) {
    if (this.#socket.readyState === WebSocket.OPEN) this.#socket.send(JSON.stringify(command));
  }

  #connect() {
    const socket = (this.#socket = new WebSocket(new URL("live", location.href.replace(/^http/, "ws"))));
    let [askedMs, askedDateMs] = [0, 0];
    const giveUp = () => {
      socket.onmessage = socket.onclose = null;
      socket.close();
      clearTimeout(this.#silence);
      this.#blank(false);
      setTimeout(() => this.#connect(), RETRY_MS);
    };
    const expect = () => {
      clearTimeout(this.#silence);
      this.#silence = setTimeout(giveUp, SILENT_MS);
    };
    socket.onclose = giveUp;
    socket.onmessage = async ({ data }) => {
      expect();
      const { greeting, view, age_ms: ageMs, waited_ms: waitedMs } = JSON.parse(data);
      try {
        if (greeting) this.page.greet(greeting);
        // The whole round trip is counted as the way back, so the tick was no earlier than this.
        // Only the date goes on while a computer sleeps.
        else await this.#take(view, Math.min(askedMs, performance.now() - Date.now() + askedDateMs) + waitedMs - ageMs, socket);
      } finally {
        [askedMs, askedDateMs] = [performance.now(), Date.now()];
        if (socket.readyState === WebSocket.OPEN) socket.send("next");
      }
    };
    expect();
  }

  async #take(view, tickedMs, socket) {
    const leftMs = () => STALE_MS - (performance.now() - tickedMs);
    if (view && leftMs() > 0) await this.page.draw(view);
    if (!view || leftMs() <= 0 || !socket.onmessage) return this.#blank(Boolean(socket.onmessage));
    document.body.dataset.ageMs = (performance.now() - tickedMs).toFixed(1);
    clearTimeout(this.#expiry);
    this.#expiry = setTimeout(() => this.#blank(true), leftMs());
    // The browser's compositor ends this animation, so the curtain falls even if this script hangs.
    const before = this.#heldOff;
    this.#heldOff = this.page.curtain.animate({ opacity: [0, 1] }, { duration: leftMs(), easing: "step-end" });
    before?.cancel();
  }

  #blank(connected) {
    clearTimeout(this.#expiry);
    this.#heldOff?.cancel();
    this.page.blank(connected);
  }
}
