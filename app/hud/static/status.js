// The words: the banner, the top line, and the message with its cure.
import { $, icon, set, show, write } from "./dom.js";
import { say, sayDetail } from "./words.js";

const LOCKS = { locked: "Locked", unlocked: "Unlocked", neither: "Turning" };
const REMINDER = "The cameras see no people and no obstacles. Watch the load";
const UNORIENTED = { what: "No arrows: it is not set which way the cab faces", cure: "Set facing under [hud] in crane.toml", detail: "" };
const LONG_TITLE = 11;
const LONG_NOTICE = 80;

function drawHealth(element, well) {
  element.classList.toggle("bad", !well);
  icon(element, well ? "good" : "bad");
}

export function drawBanner({ look, title, hint }) {
  const banner = $("#banner");
  set(banner, { "data-look": look });
  icon(banner, look);
  write($("h1", banner), say(title));
  $("h1", banner).classList.toggle("long", say(title).length > LONG_TITLE);
  write($("p", banner), say(hint));
}

export function drawHeader(view) {
  write($("#mode"), say(view.auto ? "Automatic" : "Advisory"));
  write($("#state"), say(view.state));
  write($("#size"), view.size_ft ? `${view.size_ft} ${say("ft")}` : "");
  show($("#locks"), view.locks);
  set($("#locks"), { "data-locks": view.locks });
  icon($("#locks"), view.locks);
  write($("#locks span"), say(LOCKS[view.locks] ?? ""));
  drawHealth($("#link"), view.linked);
  const working = view.cameras.filter(({ problem }) => !problem).length;
  drawHealth($("#cameras"), working === view.cameras.length);
  write($("#cameras b"), `${working}/${view.cameras.length}`);
}

export function drawInspection({ inspection, guidance }) {
  const holder = $("#inspection");
  show(holder, inspection);
  // The photograph takes the plan's place only while there is nothing to steer by.
  for (const [image, shown] of [[$("img", holder), true], [$("#photo"), !guidance]]) {
    show(image, inspection?.picture && shown);
    if (inspection?.picture) set(image, { src: inspection.picture });
  }
  if (!inspection) return;
  const { number, unconfirmed, verdict, wrong, damage, picture } = inspection;
  holder.classList.toggle("bad", wrong);
  const read = number ?? (unconfirmed ? `${unconfirmed}? ${say("Unconfirmed")}` : say("No number"));
  write($("b", holder), read);
  const found = damage.map(([label, count]) => `${say(label)} × ${count}`).join(", ");
  write($("p", holder), [say(verdict), found || (picture && say("Damage not ruled out"))].filter(Boolean).join(" · "));
}

export function drawNotice({ notices: [first], oriented }) {
  const notice = oriented || first?.alarm ? first : UNORIENTED;
  const holder = $("#notice");
  const [what, cure, detail] = notice ? [say(notice.what), say(notice.cure), sayDetail(notice.detail)] : [say(REMINDER), "", ""];
  const long = Math.max(what.length, cure.length + detail.length) > LONG_NOTICE / ($("#inspection").hidden ? 1 : 1.7);
  set(holder, { class: notice ? `${notice.alarm ? "alarm" : ""} ${long ? "long" : ""}` : "quiet" });
  icon(holder, notice?.alarm ? "alarm" : "info");
  write($("b", holder), what);
  write($(".cure", holder), cure);
  write($(".detail", holder), detail && `(${detail})`);
}
