
const CROWD = 150; // more features than this would hide the grid, so they are spaced out
const SPACING = 64; // pixels

// ChangeMap draws the changes that pass the legend and the search. state has the layers and the theme.
class ChangeMap extends MapCanvas {
  constructor(data, state, onPick) {
    super(data.degrees, false, onPick);
    const size = data.grid?.size;
    const cells = (data.grid?.cells ?? []).map(([x, y, ...counts]) => ({ x: (x + 0.5) * size, y: (y + 0.5) * size, counts }));
    Object.assign(this, { data, state, cells });
    const shapes = data.features.flatMap((f) => [f.before, f.after]).filter(Boolean);
    const backdrop = (data.backdrop ?? []).filter(Boolean).map(decode);
    this.arrange([...shapes, ...backdrop], cells);
    this.start([...shapes.map((shape) => shape.box), ...cells.map((c) => [c.x, c.y, c.x, c.y])].reduce(extend, emptyBox()), backdrop);
  }

  inSight() {
    const { data, state, view } = this;
    const seen = state.shown.filter((f) => shapesOf(f).some((shape) => view.sees(shape.box)));
    if (!data.grid || !state.layers.grid || seen.length <= CROWD) return seen;
    const [taken, side] = [new Set(), 2 ** Math.round(Math.log2(SPACING / view.scale))];
    return seen.filter(({ shape }) => {
      const square = shape.anchor.map((v) => Math.floor(v / side)).join();
      return !taken.has(square) && taken.add(square);
    });
  }

  paint({ c }) {
    const { data, view, selected, state: { layers, theme } } = this;
    const painter = new ChangePainter(c, view, theme);
    if (layers.backdrop) painter.backdrop(this.backdrop);
    if (data.grid && layers.grid) {
      byId("ramp").textContent = `Up to ${counted(painter.grid(this.cells, data.grid.size, layers))} changes per cell`;
    }
    this.drawn = this.inSight();
    if (selected?.shape && !this.drawn.includes(selected)) this.drawn.push(selected);
    for (const feature of this.drawn) painter.body(feature);
    for (const feature of this.drawn) if (layers.former && feature.moved && feature.before) painter.former(feature);
    for (const feature of this.drawn) painter.markers(feature);
    if (selected?.shape) painter.highlight(selected);
  }
}
