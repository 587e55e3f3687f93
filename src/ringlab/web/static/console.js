// The CQL box. A statement takes a millisecond or so, so its messages are played back slowly once it is answered.

import { call } from "./api.js";
import { drawDiagram, spell } from "./diagram.js";
import { byId, counted, html, offer, show } from "./dom.js";
import { drawTrails, fly } from "./flight.js";
import { model, onChange } from "./model.js";

const STEP_MS = 600;
const LONGEST_PLAY_MS = 6000;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

let story = null; // { trace, steps, cut, shown }
let playing = null; // Identifies the current playback, so that an older one can tell that it must stop.
let running = false;

function draw() {
  if (!story) return;
  drawDiagram(story.steps, story.shown, story.cut);
  drawTrails(story.steps.slice(0, story.shown));
}

async function play(from) {
  const playback = (playing = {});
  byId("diagram").ariaBusy = true;
  story.shown = stillness.matches ? story.steps.length : from;
  draw();
  while (story.shown < story.steps.length) {
    await fly(story.steps[story.shown], Math.min(STEP_MS, LONGEST_PLAY_MS / story.steps.length));
    if (playing !== playback) return;
    story.shown += 1;
    draw();
  }
  playing = null;
  byId("diagram").ariaBusy = false;
}

// Asks for the last statement's steps again, so that late messages, such as a hint's, join the diagram.
export async function followStory() {
  const followed = story;
  if (!followed?.trace || playing) return;
  const told = await call("story", { trace: followed.trace }).catch(() => null);
  if (followed !== story || playing) return;
  if (!told) story.trace = null;
  Object.assign(story, told);
  play(Math.min(story.shown, story.steps.length));
}

function report(kind, headline, ...details) {
  byId("outcome").className = kind;
  show(byId("outcome"), html("strong", {}, headline), " ", details);
}

function drawAnswer({ began_us, ended_us, columns, rows, more, warnings, error, reason }) {
  const took = spell((ended_us - began_us) / 1000);
  if (error) report("bad", `✕ ${error}`, `after ${took}: ${reason}`);
  else report("good", `✓ ${columns.length ? counted(rows.length, "row") : "Done"}`, `in ${took}`, more && "; the rest is left out");
  const cell = (value) => html("td", value === null ? { class: "absent" } : {}, value ?? "null");
  show(byId("rows"),
    warnings.map((warning) => html("p", { class: "warning" }, warning)),
    rows.length && html("table", {},
      html("thead", {}, html("tr", {}, columns.map((name) => html("th", { scope: "col" }, name)))),
      html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell))))));
}

// Runs a statement. Once it is answered, the promise resolves to whether it succeeded.
export async function run(cql, node, consistency) {
  if (running) return false;
  running = true;
  [byId("cql").value, byId("coordinator").value, byId("level").value] = [cql, node, consistency];
  story = playing = null;
  for (const id of ["rows", "diagram", "trails"]) show(byId(id));
  report("working", `Waiting for ${node}…`);
  try {
    const { answer, ...told } = await call("statement", { cql, node, consistency });
    drawAnswer(answer);
    story = told;
    play(0);
    return !answer.error;
  } catch (error) {
    report("bad", "✕ Not sent:", error.message);
    return false;
  } finally {
    running = false;
    byId("replay").hidden = !story;
  }
}

onChange(() => {
  if (!model.cluster) return;
  offer(byId("coordinator"), model.cluster.nodes.map((node) => node.name));
  draw();
});
addEventListener("resize", draw);

byId("console").addEventListener("submit", (event) => {
  event.preventDefault();
  run(byId("cql").value, byId("coordinator").value, byId("level").value);
});
byId("cql").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("console").requestSubmit();
});
byId("replay").addEventListener("click", () => story && play(0));
