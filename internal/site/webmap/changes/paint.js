
const [ADDED, REMOVED, CHANGED] = [0, 1, 2];
const KINDS = ["Added", "Removed", "Changed"];

function sprite(size, draw) {
  const canvas = document.createElement("canvas");
  canvas.width = canvas.height = size;
  draw(canvas.getContext("2d"));
  return canvas;
}

// Each kind has a shape and a sign as well as a colour.
function markerOf(kind, theme) {
  return sprite(MARKER * 3, (c) => {
    c.scale(3, 3);
    c.translate(MARKER / 2, MARKER / 2);
    const outline = ["M7.5 0A7.5 7.5 0 1 1 7.5 -.01z", "M-6.5 -6.5h13v13h-13z", "M0 -8L8 0L0 8L-8 0z"][kind];
    const sign = ["M-4 0h8M0 -4v8", "M-3.2 -3.2L3.2 3.2M-3.2 3.2L3.2 -3.2", "M-.2 0h.4"][kind];
    Object.assign(c, { fillStyle: theme.fills[kind], strokeStyle: kind === CHANGED ? "#3d3000" : theme.paper, lineCap: "round" });
    c.fill(new Path2D(outline));
    c.stroke(new Path2D(outline));
    c.lineWidth = kind === CHANGED ? 3.5 : 2;
    c.stroke(new Path2D(sign));
  });
}

// Added areas are plain, removed ones hatched and changed ones dotted.
function patternOf(kind, theme) {
  return sprite(8, (c) => {
    Object.assign(c, { fillStyle: theme.fills[kind], strokeStyle: theme.lines[kind], globalAlpha: [0.4, 0.12, 0.4][kind] });
    c.fillRect(0, 0, 8, 8);
    Object.assign(c, { globalAlpha: 0.8, lineCap: "round", lineWidth: 1.4 });
    c.stroke(new Path2D(["", "M-1 1L1 -1M0 8L8 0M7 9L9 7", "M4 4h.3"][kind]));
  });
}

// Returns the colours, the markers and the patterns of the kinds of change.
function readSigns() {
  const style = getComputedStyle(document.documentElement);
  const colour = (name) => style.getPropertyValue(`--${name}`).trim();
  const theme = { ...readTheme(), fills: ["added", "removed", "changed"].map(colour), lines: ["added", "removed", "changed-line"].map(colour) };
  theme.markers = KINDS.map((_, kind) => markerOf(kind, theme));
  theme.patterns = KINDS.map((_, kind) => patternOf(kind, theme));
  return theme;
}

class ChangePainter extends Painter {
  backdrop(shapes) {
    const { c, view, theme } = this;
    const dot = shapes.length > 2000 ? 2 : 4;
    for (const shape of shapes.filter((s) => view.sees(s.box))) {
      Object.assign(c, { globalAlpha: 0.45, fillStyle: theme.backdrop });
      if (shape.size * view.scale < 3) {
        for (const [x, y] of this.spots(shape)) c.fillRect(x - dot / 2, y - dot / 2, dot, dot);
        continue;
      }
      this.stroke(shape, theme.backdrop, 1);
      c.globalAlpha = 0.14;
      this.fill(shape, theme.backdrop);
    }
    c.globalAlpha = 1;
  }

  // Shades cells that are merged until they are easy to see, and returns the highest count.
  grid(cells, size, layers) {
    const { c, view } = this;
    while (size * view.across < 8) size *= 2;
    const merged = new Map();
    for (const cell of cells) {
      const [x, y] = [Math.floor(cell.x / size) * size, Math.floor(cell.y / size) * size];
      const count = cell.counts.reduce((sum, n, kind) => sum + (layers[kind] ? n : 0), 0);
      if (!count || !view.sees([x, y, x + size, y + size])) continue;
      const key = `${x} ${y}`;
      merged.set(key, [x, y, count + (merged.get(key)?.[2] ?? 0)]);
    }
    const most = [...merged.values()].reduce((high, cell) => Math.max(high, cell[2]), 0);
    c.fillStyle = this.theme.heat;
    for (const [x, y, count] of merged.values()) {
      const [left, top] = [Math.round(view.px(x)), Math.round(view.py(y + size))];
      c.globalAlpha = 0.05 + 0.65 * Math.sqrt(count / most);
      c.fillRect(left, top, Math.round(view.px(x + size)) - left - 1, Math.round(view.py(y)) - top - 1);
    }
    c.globalAlpha = 1;
    return most;
  }

  former({ before, after }) {
    const { c, view, theme } = this;
    if (!this.isSmall(before)) this.stroke(before, theme.text, 1.5, [5, 4]);
    for (const spot of this.spots(before)) this.ring(spot, 6, 1.5, [3, 2]);
    if (!after || !this.isSmall(before)) return;
    c.beginPath();
    for (const { anchor } of [before, after]) c.lineTo(view.px(anchor[0]), view.py(anchor[1]));
    this.line(theme.text, 1);
  }

  body({ kind, shape }) {
    if (shape.size * this.view.scale < 3) return;
    this.fill(shape, this.c.createPattern(this.theme.patterns[kind], "repeat"));
    const isLine = shape[0][0] === LINE;
    this.stroke(shape, this.theme.lines[kind], isLine ? 3 : 1.75);
    if (isLine && kind === CHANGED) this.line(this.theme.fills[kind], 1.5);
  }

  // A line has no area for a pattern, so it keeps its marker at any size.
  markers({ kind, shape }) {
    const spots = this.spots(shape);
    if (!spots.length && shape[0][0] === LINE) spots.push([this.view.px(shape.anchor[0]), this.view.py(shape.anchor[1])]);
    for (const [x, y] of spots) this.c.drawImage(this.theme.markers[kind], x - MARKER / 2, y - MARKER / 2, MARKER, MARKER);
  }

  highlight(feature) {
    if (!this.isSmall(feature.shape)) {
      this.stroke(feature.shape, this.theme.text, 5);
      this.line(this.theme.fills[feature.kind], 2);
    }
    if (feature.moved && feature.before) this.former(feature);
    for (const spot of this.spots(feature.shape)) this.ring(spot, 13, 2.5);
    this.markers(feature);
  }
}
