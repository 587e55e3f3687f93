// A statement's steps as a sequence diagram: a line for each party, and a row for each step.

import { byId, classes, counted, html, show, svg } from "../dom.js";
import { look, tip } from "../ring/flight.js";
import { colours } from "../model.js";

const GUTTER = 112; // The width of the column of the steps' names.
const CLOCK = 56; // The width of the column of their times.
const HEAD = 36;
const LEGEND = 38; // The height that is kept for the line under the diagram.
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
  const width = name === "client" ? 48 : Math.min(lane - 3, 54);
  if (width < name.length * 7.5 + 2) {
    return svg("g", { class: classes("party", colour, "narrow") },
      svg("text", { transform: `translate(${x} ${HEAD - 2}) rotate(-90)` }, name));
  }
  const middle = x - Math.max(0, (width + 3 - lane) / 2); // The client's box may spill into the gutter.
  return svg("g", { class: classes("party", colour ?? "client") },
    svg("rect", { x: middle - width / 2, y: 10, width, height: 22, rx: colour ? 11 : 5 }), svg("text", { x: middle, y: 21 }, name));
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
  const widthOf = (text) => text.length * 6.6 + 8;
  const text = [wording(mark), mark.count?.toString()].find((each) => each && widthOf(each) <= room);
  if (!text) return svg("circle", { class: "dot", cx: x, cy: y, r: 4 }, title);
  const width = widthOf(text);
  return svg("g", { class: "note" }, title,
    svg("rect", { x: x - width / 2, y: y - 9, width, height: 18, rx: 4 }), svg("text", { x, y }, text));
}

// Draws the first `shown` steps. It leaves room for all of them, so that nothing moves as more appear.
export function drawDiagram(steps, shown, cut) {
  const names = parties(steps);
  const colour = colours();
  const lane = Math.max(13, (byId("diagram").clientWidth - GUTTER - CLOCK) / names.length);
  const width = Math.floor(GUTTER + CLOCK + lane * names.length);
  const x = (name) => GUTTER + lane * (names.indexOf(name) + 0.5);
  const heights = steps.map((step) => (step.arrows.length > 1 ? Math.min(56, 32 + 4 * step.arrows.length) : 30));
  const fit = (byId("diagram").clientHeight - HEAD - LEGEND) / heights.reduce((sum, height) => sum + height);
  const squeeze = Math.max(0.6, Math.min(1, fit));
  let bottom = HEAD;
  const rows = steps.map((step, index) => {
    const top = bottom;
    bottom += Math.floor(heights[index] * squeeze);
    const y = (top + bottom) / 2;
    const count = step.arrows.reduce((sum, arrow) => sum + arrow.count, 0);
    const room = step.marks.length > 1 ? lane : 2 * Math.max(lane, 60);
    const slant = (step.arrows.length > 1 ? 6 : 10) * squeeze;
    return index < shown && svg("g", { class: classes("step", step.arrows.length > 10 && "thin", index % 2 && "odd") },
      svg("rect", { class: "stripe", y: top, width, height: bottom - top }),
      svg("text", { class: classes("label", !count && "quiet"), x: 3, y }, step.label,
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
      names.map((name) => svg("path", { class: "lifeline", d: `M${x(name)} ${HEAD}V${bottom}` })),
      names.map((name) => heading(name, x(name), lane, colour.get(name))),
      rows),
    html("p", { class: "aside" }, legend));
}
