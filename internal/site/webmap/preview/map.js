
// PreviewMap shows the sample, and the tiles once the visitor has zoomed in.
class PreviewMap extends MapCanvas {
  constructor(data, onPick) {
    // A page on a disk or in a sandbox may not fetch.
    const canFetch = self.origin.startsWith("http");
    const href = canFetch && data.degrees && (data.thinned || data.total > data.rows.length) && byId("map").dataset.tiles;
    super(data.degrees, Boolean(href), onPick);
    Object.assign(this, { data, href, sample: data.features.filter((f) => f.shape), tiles: new Map() });
    this.colours = new Colours(data, () => this.redraw());
    const shapes = this.sample.map((f) => f.shape);
    this.start(this.arrange(shapes, []), []);
  }

  // Asks for the tiles in sight, and shows them once all have come.
  async follow() {
    const turn = this.turn = {};
    if (!this.href || !this.touched) return;
    try {
      const archive = await (this.archive ??= Archive.open(this.href));
      const z = Math.min(zoomOf(this.view, 400), archive.mostZoom);
      const isClose = z === archive.mostZoom || (z >= archive.leastZoom && this.view.scale > 1.5 * this.home);
      const wanted = isClose ? tilesIn(this.view, z) : [];
      const key = wanted.map((tile) => tile.key).join();
      if (turn !== this.turn || key === this.shownKey) return;
      const read = async (tile) => ({ ...tile, features: await archive.features(tile) });
      const shown = await Promise.all(wanted.map((tile) => cached(this.tiles, 48, tile.key, () => read(tile))));
      if (turn !== this.turn) return;
      Object.assign(this, { shown, shownKey: key, isWhole: z === archive.mostZoom });
    } catch (error) {
      Object.assign(this, { href: "", shown: [], failure: ` The other features could not be loaded: ${error.message}.` });
    }
    this.redraw();
  }

  paint(painter) {
    const { selected, view, shown = [] } = this;
    const layers = (shown.length ? shown : [{ features: this.sample }])
      .map(({ box, features }) => ({ box, features: features.filter((f) => view.sees(f.shape.box)) }));
    this.drawn = layers.flatMap((layer) => layer.features);
    const isSelected = (f) => f === selected || (f.id !== undefined && f.id === selected?.id);
    for (const { box, features } of layers) {
      painter.c.save();
      if (box) painter.clip(box); // A tile's shapes are cut off just outside it.
      painter.features(features, this.drawn.length, (f) => this.colours.of(f, painter.theme));
      for (const feature of features.filter(isSelected)) painter.selection(feature.shape);
      painter.c.restore();
    }
    if (selected?.shape && !this.drawn.some(isSelected)) painter.selection(selected.shape);
    setText(byId("coverage"), this.coverage());
    this.follow();
  }

  coverage() {
    const { total, rows, thinned, degrees, note } = this.data;
    if (note) return note;
    if (this.shown?.length) return this.isWhole ? "Every feature in view is shown." : "Some features are left out at this scale. Zoom in to see every one.";
    const unplaced = rows.length - this.sample.length;
    return [
      total > rows.length ? `This map is a sample: ${counted(rows.length)} of ${counted(total)} features.` : total === 1 ? "One feature." : `All ${counted(total)} features.`,
      unplaced && `${counted(unplaced)} of them cannot be drawn.`,
      this.href ? "Zoom in to see every feature." : thinned && "Shapes are simplified.",
      !degrees && "It is in the data's own coordinates.", this.failure,
    ].filter(Boolean).join(" ");
  }
}
