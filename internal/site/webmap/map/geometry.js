
const [DOT, LINE, SHELL, HOLE] = [0, 1, 2, 3];

const emptyBox = () => [Infinity, Infinity, -Infinity, -Infinity];

function extend(box, other) {
  for (const i of [0, 1]) {
    box[i] = Math.min(box[i], other[i]);
    box[i + 2] = Math.max(box[i + 2], other[i + 2]);
  }
  return box;
}

function boxOfPath(path) {
  const box = emptyBox();
  for (let i = 1; i < path.length; i++) {
    const axis = (i - 1) % 2;
    box[axis] = Math.min(box[axis], path[i]);
    box[axis + 2] = Math.max(box[axis + 2], path[i]);
  }
  return box;
}

// Returns a shape whose paths are each a role, and then x and y in turn. The data has steps.
const decode = (shape) => shape.map(([role, x, y, places, ...steps]) => {
  const [path, unit] = [[role, x, y], 10 ** -places];
  for (let i = 0; i < steps.length; i += 2) path.push(x += steps[i] * unit, y += steps[i + 1] * unit);
  return path;
});

// On a map in Web Mercator, y is stretched to run from -180 to 180.
const RADIANS = Math.PI / 180;
const stretch = (lat) => Math.asinh(Math.tan(Math.max(-85.05, Math.min(85.05, lat)) * RADIANS)) / RADIANS;
const unstretch = (y) => Math.atan(Math.sinh(y * RADIANS)) / RADIANS;

// An edge that leaps most of the way round the world is a short one over the antimeridian.
// One from -180 to 180 exactly is the side of a shape that is as wide as the world.
function unwrap(path) {
  const shifts = [0];
  for (let i = 3; i < path.length; i += 2) {
    const leap = path[i] - path[i - 2];
    shifts.push(shifts.at(-1) - (Math.abs(leap) > 270 && Math.abs(leap) < 360 ? Math.sign(leap) * 360 : 0));
  }
  if (path[0] >= SHELL && shifts.at(-1) !== 0) return; // it goes round a pole
  shifts.forEach((shift, i) => { path[1 + 2 * i] += shift; });
}

// Returns the longitude at which to cut the world: the middle of its widest empty stretch.
function seamOf(boxes) {
  const used = new Array(360).fill(false);
  for (const box of boxes) {
    for (let lon = Math.floor(box[0]); lon <= Math.min(box[2], box[0] + 360); lon++) used[(lon + 1260) % 360] = true;
  }
  let [seam, widest, run] = [-180, 30, 0];
  for (let i = 0; i < 720; i++) {
    run = used[i % 360] ? 0 : run + 1;
    if (run > widest) [seam, widest] = [(i + 1 - run / 2) % 360 - 180, run];
  }
  return seam;
}

const turnsTo = (seam, lon) => -360 * Math.floor((lon - seam) / 360);

// Moves a shape's paths east of the seam, and notes its box and a place for its marker.
function settle(shape, seam) {
  let largest = -1;
  shape.box = emptyBox();
  for (const path of shape) {
    let box = boxOfPath(path);
    if (seam !== null) {
      const shift = turnsTo(seam, (box[0] + box[2]) / 2);
      for (let i = 1; shift && i < path.length; i += 2) path[i] += shift;
      box = [box[0] + shift, box[1], box[2] + shift, box[3]];
    }
    extend(shape.box, box);
    const size = Math.max(box[2] - box[0], box[3] - box[1]);
    if (size <= largest) continue;
    const middle = 1 + 2 * Math.floor((path.length - 1) / 4);
    shape.anchor = path[0] === LINE && path.length > 5 ? path.slice(middle, middle + 2) : [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
    shape.size = largest = size;
  }
}

// View turns the data's coordinates into pixels. Degrees of longitude are narrowed to
// suit the latitudes in sight, which keeps shapes true from the equator to the poles.
// A map that has tiles is in Web Mercator instead.
class View {
  constructor(degrees, mercator) {
    Object.assign(this, { degrees, mercator, x: 0, y: 0, scale: 1, across: 1, width: 1, height: 1, least: 0 });
  }

  narrowing(south, north) {
    const nearest = Math.max(0, south, -north);
    return this.degrees && !this.mercator ? Math.max(0.02, Math.cos(nearest * RADIANS)) : 1;
  }

  set(x, y, scale) {
    this.scale = Math.max(this.least, Math.min(scale, this.degrees ? 2e7 : 1e8));
    this.x = x;
    const pole = this.mercator ? 180 : 90;
    this.y = this.degrees ? Math.max(-pole, Math.min(pole, y)) : y;
    const half = this.height / 2 / this.scale;
    this.across = this.scale * this.narrowing(this.y - half, this.y + half);
  }

  // Returns the scale at which a box fills a share of the view; Infinity for a point.
  scaleFor(box, share) {
    return share * Math.min(this.width / ((box[2] - box[0]) * this.narrowing(box[1], box[3])), this.height / (box[3] - box[1]));
  }

  latitude() { return this.mercator ? unstretch(this.y) : this.y; }
  centre(box, scale) { this.set((box[0] + box[2]) / 2, (box[1] + box[3]) / 2, scale); }
  px(x) { return (x - this.x) * this.across + this.width / 2; }
  py(y) { return (this.y - y) * this.scale + this.height / 2; }
  at(px, py) { return [this.x + (px - this.width / 2) / this.across, this.y - (py - this.height / 2) / this.scale]; }
  pan(dx, dy) { this.set(this.x - dx / this.across, this.y + dy / this.scale, this.scale); }

  zoom(factor, px = this.width / 2, py = this.height / 2) {
    const [x, y] = this.at(px, py);
    this.set(this.x, this.y, this.scale * factor);
    this.pan(0, py - this.py(y));
    this.pan(px - this.px(x), 0);
  }

  sees(box) {
    const edge = 12;
    return this.px(box[2]) > -edge && this.px(box[0]) < this.width + edge && this.py(box[1]) > -edge && this.py(box[3]) < this.height + edge;
  }

  // Returns the pixels from a point to a shape. Inside an area it is a little more than
  // nothing, so that a marker or a line on top of the area is nearer.
  distance(shape, px, py) {
    let [nearest, inside] = [Math.hypot(this.px(shape.anchor[0]) - px, this.py(shape.anchor[1]) - py), false];
    for (const path of shape) {
      for (let i = 1; i < path.length; i += 2) {
        const from = Math.max(1, i - 2);
        const [ax, ay, bx, by] = [this.px(path[from]) - px, this.py(path[from + 1]) - py, this.px(path[i]) - px, this.py(path[i + 1]) - py];
        const along = Math.max(0, Math.min(1, -(ax * (bx - ax) + ay * (by - ay)) / ((bx - ax) ** 2 + (by - ay) ** 2) || 0));
        nearest = Math.min(nearest, Math.hypot(ax + along * (bx - ax), ay + along * (by - ay)));
        if (path[0] >= SHELL && (ay > 0) !== (by > 0) && ax - ay * (bx - ax) / (by - ay) > 0) inside = !inside;
      }
    }
    return inside ? Math.min(nearest, 10) : nearest;
  }
}
