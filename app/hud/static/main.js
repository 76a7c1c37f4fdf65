import { decodeCorners, drawCorners } from "./corners.js";
import { $, show, write } from "./dom.js";
import { drawHeight, drawWays } from "./figures.js";
import { Link } from "./link.js";
import { drawPlan } from "./plan.js";
import { Preferences } from "./preferences.js";
import { drawBanner, drawHeader, drawInspection, drawNotice } from "./status.js";
import { Tones } from "./tones.js";
import { Transport } from "./transport.js";
import { learn, say } from "./words.js";
import { Yard } from "./yard.js";

const tones = new Tones();
const preferences = new Preferences(tones);
const command = (order) => link.command(order);
const yard = new Yard(command);
const transport = new Transport(command);
let edition;

const link = new Link({
  curtain: $("#curtain"),

  greet(greeting) {
    // A kiosk outlives an upgrade, and must not read new views with old scripts.
    if ((edition ??= greeting.edition) !== greeting.edition) location.reload();
    learn(greeting.messages);
    yard.greet(greeting.simulation);
    transport.greet(greeting.replay);
    preferences.startIn(greeting.language);
    this.blank(true);
  },

  async draw(view) {
    const [bitmaps] = await Promise.all([decodeCorners(view.corners), view.simulation && yard.draw(view)]);
    if (view.replay) transport.draw(view);
    const source = [view.simulation && "Simulation", view.replay && "Replay", view.paused && "Paused"].filter(Boolean);
    show($("#source"), source.length);
    write($("#source"), source.map(say).join("\n"));
    $("#hud").className = view.guidance?.quality ?? "";
    drawCorners(view, bitmaps);
    drawHeader(view);
    drawBanner(view.banner);
    drawPlan(view);
    drawWays(view);
    drawHeight(view);
    drawInspection(view);
    drawNotice(view);
    tones.follow(view.banner.look, view.paused ? null : view);
  },

  blank(connected) {
    if (!$("#hud").classList.contains("stale")) tones.follow("none");
    $("#hud").className = "stale";
    drawBanner({ look: "none", title: "", hint: "" });
    drawWays({});
    drawHeight({});
    write($("#curtain h1"), say("No live data"));
    write($("#curtain p"), say(connected ? "The controller is not sending. Land by eye" : "Connection lost. Reconnecting"));
  },
});
