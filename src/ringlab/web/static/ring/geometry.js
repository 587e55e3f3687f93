// Positions in the picture of the rings, in pixels, so that text keeps its size however large the picture is.
// A "turn" is a fraction of the circle: it runs from 0 at the top, clockwise, to 1.

export function at(turn, radius) {
  const angle = 2 * Math.PI * turn;
  return [radius * Math.sin(angle), -radius * Math.cos(angle)].map((length) => Math.round(length * 100) / 100);
}

// Returns the path of an arc, which runs anticlockwise if `to` is the smaller.
// It is drawn in two halves, since one SVG arc cannot close a circle.
export function arc(from, to, radius) {
  const half = (turn) => `A${radius} ${radius} 0 0 ${to > from ? 1 : 0} ${at(turn, radius)}`;
  return `M${at(from, radius)}${half((from + to) / 2)}${half(to)}`;
}

const MARGIN = 24; // Around a ring, for the key and the numbers of its replicas.
const RACK_NAME = 15; // The height of a rack's name.
const MIDDLE = 26; // The radius that is kept clear for the client, or the datacenter's name.
const LARGEST_DISC = 28;

// Returns the grid whose square cells are largest.
function grid(count, width, height) {
  const grids = Array.from({ length: count }, (_, index) => {
    const [columns, rows] = [index + 1, Math.ceil(count / (index + 1))];
    return { columns, rows, side: Math.min(width / columns, height / rows) };
  });
  return grids.reduce((best, each) => (each.side > best.side ? each : best));
}

// Returns the largest discs with which these racks fit inside `outer`, and the radius of each circle of them.
function fit(racks, outer) {
  for (let size = Math.min(LARGEST_DISC, Math.floor(outer / 4.2)); size > 2; size--) {
    const pitch = 2 * size + (size > 13 ? 10 : 2); // Large discs leave room for their badges.
    const radii = [];
    for (let radius = outer - size - 2; radius - size >= MIDDLE; radius -= pitch) {
      radii.push(radius);
      if (2 * Math.PI * radius >= pitch * 1.04 * columnsOf(racks, radii)) return { size, radii };
    }
  }
  return { size: 2, radii: [outer - 4] };
}

const columnsOf = (racks, radii) => racks.reduce((sum, rack) => sum + Math.ceil(rack.nodes.length / radii.length), 0);

// Gives each node of a ring a position in `seats`, and returns the turns between which each rack stands.
function seat(racks, radii, [x, y], seats) {
  const width = 1 / columnsOf(racks, radii);
  let turn = racks.length === 1 ? -width / 2 : 0;
  return racks.map((rack) => {
    const from = turn;
    turn += columnsOf([rack], radii) * width;
    rack.nodes.forEach((node, place) => {
      const [dx, dy] = at(from + (Math.floor(place / radii.length) + 0.5) * width, radii[place % radii.length]);
      seats.set(node.name, [x + dx, y + dy]);
    });
    return racks.length === 1 ? { ...rack, from: 0, to: 1 } : { ...rack, from: from + 0.004, to: turn - 0.004 };
  });
}

// Lays out one ring for each datacenter, with its nodes inside it. `seats` says where each node and the client is.
export function layOut(racks, width, height) {
  const datacenters = [...Map.groupBy(racks, (rack) => rack.datacenter)];
  const { columns, rows, side } = grid(datacenters.length, width, height);
  const [left, top] = [(width - columns * side) / 2, (height - rows * side) / 2];
  const rim = Math.max(30, side / 2 - MARGIN);
  const thickness = Math.max(14, Math.round(rim / 8));
  const outer = rim - thickness - 3;
  const seats = new Map();
  const rings = datacenters.map(([datacenter, own], index) => {
    const centre = [left + side * ((index % columns) + 0.5), top + side * (Math.floor(index / columns) + 0.5)];
    const { size, radii } = fit(own, outer - RACK_NAME);
    const sectors = seat(own, radii, centre, seats);
    return { datacenter, centre, rim, thickness, outer, inner: radii.at(-1) - size - 4, size, sectors };
  });
  // With several rings the client belongs to none, so it stands in a corner between them.
  seats.set("client", rings.length === 1 ? rings[0].centre : [Math.min(left + side, width - 28), top + 14]);
  return { rings, seats, size: Math.min(...rings.map((ring) => ring.size)) };
}

// Nudges the seats of these nodes until they are `distance` apart, or as nearly as a few rounds achieve.
export function spread(seats, names, distance) {
  const pairs = names.flatMap((name, index) => names.slice(index + 1).map((other) => [seats.get(name), seats.get(other)]));
  for (let round = 0; round < 4; round++) {
    for (const [one, other] of pairs) {
      const apart = Math.hypot(one[0] - other[0], one[1] - other[1]);
      if (!apart || apart >= distance) continue;
      for (const axis of [0, 1]) {
        const push = ((one[axis] - other[axis]) * (distance - apart)) / apart / 2;
        one[axis] += push;
        other[axis] -= push;
      }
    }
  }
}
