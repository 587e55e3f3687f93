// Positions on the ring. A "turn" is a fraction of the circle: it runs from 0 at the top, clockwise, to 1.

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

// Gives each node a position, its "seat". Racks stand side by side, in enough rows to keep the names legible.
export function seat(racks) {
  const count = racks.reduce((sum, rack) => sum + rack.nodes.length, 0);
  const [size, radii] =
    count <= 10 ? [30, [140]]
    : count <= 18 ? [22, [150]]
    : count <= 36 ? [19, [164, 126]]
    : count <= 64 ? [16, [170, 137, 104]]
    : [12, [176, 151, 126, 101]];
  const gap = (index) => (racks.length === 1 ? 0 : racks.at(index - 1).datacenter === racks[index].datacenter ? 0.008 : 0.035);
  const columns = (rack) => Math.ceil(rack.nodes.length / radii.length);
  const gaps = racks.reduce((sum, _, index) => sum + gap(index), 0);
  const squeeze = Math.min(1, 0.2 / gaps);
  const width = (1 - gaps * squeeze) / racks.reduce((sum, rack) => sum + columns(rack), 0);

  const seats = new Map();
  let turn = racks.length === 1 ? -width / 2 : (-gap(0) * squeeze) / 2;
  const sectors = racks.map((rack, index) => {
    const from = turn + gap(index) * squeeze;
    turn = from + columns(rack) * width;
    rack.nodes.forEach((node, place) => {
      const column = Math.floor(place / radii.length);
      seats.set(node.name, at(from + (column + 0.5) * width, radii[place % radii.length]));
    });
    return racks.length === 1 ? { ...rack, from: 0, to: 1 } : { ...rack, from, to: turn };
  });
  return { seats, sectors, size, outer: radii[0] + size + 23, inner: radii.at(-1) - size - 8 };
}
