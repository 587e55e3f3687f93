// The CQL box. A statement takes a millisecond or so, so its messages are played back slowly once it is answered.

import { call } from "../api.js";
import { drawDiagram, spell } from "./diagram.js";
import { byId, counted, html, offer, show } from "../dom.js";
import { drawTrails, fly } from "../ring/flight.js";
import { changed, model, onChange } from "../model.js";

const STEP_MS = 600;
const LONGEST_PLAY_MS = 6000;
const stillness = matchMedia("(prefers-reduced-motion: reduce)");

let story = null; // The last statement, once it is answered. `shown` counts the steps that have been played.
let playing = null; // Identifies the current playback, so that an older one can tell that it must stop.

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
  changed();
}

function report(kind, headline, ...details) {
  byId("outcome").className = kind;
  show(byId("outcome"), html("strong", {}, headline), " ", details);
}

function drawAnswer({ began_us, ended_us, columns, rows, text, more, warnings, error, reason, shortfall }) {
  const took = spell((ended_us - began_us) / 1000);
  const headline = columns.length && !text ? counted(rows.length, "row") : "Done";
  if (error) report("bad", `✕ ${error}`, `after ${took}: ${reason}`, shortfall && html("span", { class: "shortfall" }, shortfall));
  else report("good", `✓ ${headline}`, `in ${took}`, more && "; the rest is left out");
  const cell = (value) => html("td", value === null ? { class: "absent" } : {}, value ?? "null");
  show(byId("rows"),
    warnings.map((warning) => html("p", { class: "warning" }, warning)),
    text && html("pre", {}, text),
    rows.length && html("table", {},
      html("thead", {}, html("tr", {}, columns.map((name) => html("th", { scope: "col" }, name)))),
      html("tbody", {}, rows.map((row) => html("tr", {}, row.map(cell))))));
}

const fields = () => ["cql", "coordinator", "level"].map(byId);

// Names the statement that the answer belongs to, once the form above it says something else.
function drawAsked() {
  const { cql, node, consistency } = model.statement ?? {};
  const edited = cql && [cql, node, consistency].some((value, index) => value !== fields()[index].value);
  show(byId("asked"), edited && [`Sent to ${node} at ${consistency}: `, html("code", {}, cql)]);
}

// Takes the last statement off the page, unless it still waits for its answer.
export function forgetStatement() {
  if (model.statement?.waiting) return;
  story = playing = model.statement = null;
  for (const id of ["rows", "diagram", "trails", "refusal", "outcome"]) show(byId(id));
  byId("diagram").ariaBusy = false;
  byId("replay").hidden = true;
}

// Runs a statement, and resolves to it once it has its `answer`. If it was not sent, it has a `refusal` instead.
export async function run(cql, node, consistency) {
  const statement = { cql, node, consistency };
  if (model.statement?.waiting) {
    show(byId("refusal"), "Not sent, since the statement below had not been answered. Run it again.");
    return { ...statement, refusal: "an earlier statement had not been answered" };
  }
  [cql, node, consistency].forEach((value, index) => (fields()[index].value = value));
  forgetStatement();
  report("working", `Waiting for ${node}…`);
  model.statement = Object.assign(statement, { waiting: true });
  changed();
  try {
    story = Object.assign(statement, await call("statement", { cql, node, consistency }));
    drawAnswer(story.answer);
    play(0);
  } catch (error) {
    statement.refusal = error.message;
    report("bad", "✕ Not sent:", error.message);
  }
  statement.waiting = false;
  byId("replay").hidden = !story;
  changed();
  return statement;
}

onChange(() => {
  if (!model.cluster) return;
  offer(byId("coordinator"), model.cluster.nodes.map((node) => node.name));
  drawAsked();
  draw();
});
new ResizeObserver(draw).observe(byId("diagram"));

byId("console").addEventListener("input", drawAsked);
byId("console").addEventListener("submit", (event) => {
  event.preventDefault();
  run(...fields().map((field) => field.value));
});
byId("cql").addEventListener("keydown", (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  byId("console").requestSubmit();
});
byId("replay").addEventListener("click", () => story && play(0));
