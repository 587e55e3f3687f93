// A statement's steps as a sequence diagram: a line for each party, and a row for each step.

import { byId, classes, counted, html, show, svg } from "./dom.js";
import { look, tip } from "./flight.js";
import { colours } from "./model.js";

const GUTTER = 144; // The width of the column of the steps' names.
const CLOCK = 66; // The width of the column of their times.
const HEAD = 44;
const FATES = { arrived: "arrived", lost: "was lost", unheard: "has not been seen to arrive" };

export const spell = (ms) => (ms < 1000 ? `${ms.toFixed(ms < 100 ? 1 : 0)} ms` : `${(ms / 1000).toFixed(1)} s`);

const wording = ({ text, count }) => (count === null ? text : counted(count, text));

function parties(steps) {
  const names = steps.flatMap(({ arrows, marks }) => [
    ...arrows.flatMap(({ source, target }) => [source, target]),
    ...marks.map(({ node }) => node),
  ]);
  const [client, coordinator, ...others] = new Set(names);
  return [client, coordinator, ...others.sort((a, b) => a.localeCompare(b, "en", { numeric: true }))];
}

function heading(name, x, lane, colour) {
  const width = colour ? Math.min(lane - 10, 62) : 58;
  if (lane < 46) {
    return svg("g", { class: classes("party", colour, "narrow") },
      svg("text", { transform: `translate(${x} ${HEAD - 6}) rotate(-90)` }, name));
  }
  return svg("g", { class: classes("party", colour ?? "client") },
    svg("rect", { x: x - width / 2, y: 11, width, height: 27, rx: colour ? 13.5 : 6 }), svg("text", { x, y: 25 }, name));
}

function drawArrow(step, arrow, x, top, bottom) {
  const reach = arrow.fate === "arrived" ? 1 : 0.86;
  const from = [x(arrow.source), top];
  const to = [from[0] + (x(arrow.target) - from[0]) * reach, top + (bottom - top) * reach];
  const took = arrow.took_ms && ` after ${spell(arrow.took_ms)}`;
  return svg("g", { class: look(step, arrow) },
    svg("title", {}, `${step.label} from ${arrow.source} to ${arrow.target} ${FATES[arrow.fate]}`, took,
      arrow.count > 1 && ` (${arrow.count} messages)`),
    svg("path", { d: `M${from}L${to}` }),
    tip(from, to, arrow.fate));
}

function drawMark(mark, x, y, room) {
  const title = svg("title", {}, `${mark.node}: ${wording(mark)}`);
  const widthOf = (text) => text.length * 7.6 + 12;
  const text = [wording(mark), mark.count?.toString()].find((each) => each && widthOf(each) <= room);
  if (!text) return svg("circle", { class: "dot", cx: x, cy: y, r: 4 }, title);
  const width = widthOf(text);
  return svg("g", { class: "note" }, title,
    svg("rect", { x: x - width / 2, y: y - 11, width, height: 22, rx: 4 }), svg("text", { x, y }, text));
}

// Draws the first `shown` steps. It leaves room for all of them, so that nothing moves as more appear.
export function drawDiagram(steps, shown, cut) {
  const names = parties(steps);
  const colour = colours();
  const lane = Math.max(13, (byId("diagram").clientWidth - GUTTER - CLOCK) / names.length);
  const width = Math.floor(GUTTER + CLOCK + lane * names.length);
  const x = (name) => GUTTER + lane * (names.indexOf(name) + 0.5);
  let bottom = HEAD;
  const rows = steps.map((step, index) => {
    const top = bottom;
    bottom += step.arrows.length > 1 ? Math.min(60, 36 + 4 * step.arrows.length) : 34;
    const y = (top + bottom) / 2;
    const count = step.arrows.reduce((sum, arrow) => sum + arrow.count, 0);
    const room = step.marks.length > 1 ? lane : 2 * Math.max(lane, 60);
    const slant = step.arrows.length > 1 ? 7 : 12;
    return index < shown && svg("g", { class: classes("step", step.arrows.length > 10 && "thin", index % 2 && "odd") },
      svg("rect", { class: "stripe", y: top, width, height: bottom - top }),
      svg("text", { class: classes("label", !count && "quiet"), x: 6, y }, step.label,
        count > 1 && svg("tspan", {}, ` ×${count}`)),
      svg("text", { class: "time", x: width - 4, y }, spell(step.at_ms)),
      step.arrows.map((arrow) => drawArrow(step, arrow, x, top + slant, bottom - slant)),
      step.marks.map((mark) => drawMark(mark, x(mark.node), y, room)));
  });
  const fates = new Set(steps.flatMap((step) => step.arrows.map((arrow) => arrow.fate)));
  const legend = ["Requests are solid, and replies dashed.", fates.has("lost") && " ✕ was lost.",
    fates.has("unheard") && " ○ has not arrived.", cut && " Later events are left out."];
  show(byId("diagram"),
    svg("svg", { width, height: bottom + 2 },
      names.map((name) => svg("path", { class: "lifeline", d: `M${x(name)} ${HEAD - 4}V${bottom}` })),
      names.map((name) => heading(name, x(name), lane, colour.get(name))),
      rows),
    html("p", { class: "aside" }, legend));
}
