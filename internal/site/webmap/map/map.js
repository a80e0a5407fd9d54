
const REACH = 14; // pixels within which a click finds a feature

const SLOW = 40; // milliseconds; a frame that takes longer is only shifted while the map moves

const shapesOf = (f) => [f.shape, f.before].filter(Boolean);

// MapCanvas is the canvas and its controls. A subclass has paint(painter), which sets drawn to the
// features that can be picked.
class MapCanvas {
  constructor(degrees, hasTiles, onPick) {
    const canvas = byId("map");
    const basemap = degrees && canvas.dataset.basemap ? new Basemap(canvas.dataset.basemap, () => this.redraw()) : undefined;
    const view = new View(degrees, hasTiles || Boolean(basemap));
    Object.assign(this, { canvas, basemap, view, onPick, drawn: [], pointers: new Map(), seam: null });
  }

  // Readies shapes and the cells of a grid for drawing, and returns their box. Those of the first
  // call decide where the world is cut.
  arrange(shapes, cells) {
    const points = () => cells.map((c) => [c.x, c.y, c.x, c.y]);
    if (this.view.degrees) {
      shapes.forEach((shape) => shape.forEach(unwrap));
      this.seam ??= seamOf([...shapes.flat().map(boxOfPath), ...points()]);
      for (const cell of cells) cell.x += turnsTo(this.seam, cell.x);
    }
    for (const path of this.view.mercator ? shapes.flat() : []) {
      for (let i = 2; i < path.length; i += 2) path[i] = stretch(path[i]);
    }
    for (const shape of shapes) settle(shape, this.seam);
    return [...shapes.map((shape) => shape.box), ...points()].reduce(extend, emptyBox());
  }

  start(extent, backdrop) {
    Object.assign(this, { extent, backdrop });
    this.resize();
    this.showAll();
    new ResizeObserver(() => this.resize()).observe(this.canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.redraw());
    this.listen();
  }

  resize() {
    const { canvas, view } = this;
    Object.assign(view, { width: canvas.clientWidth || 1, height: canvas.clientHeight || 1 });
    Object.assign(canvas, { width: view.width * devicePixelRatio, height: view.height * devicePixelRatio });
    view.pan(0, 0);
    this.redraw();
  }

  // A few features close together are shown with some of what is around them.
  showAll() {
    const { view, backdrop } = this;
    const whole = backdrop.map((shape) => shape.box).reduce(extend, [...this.extent]);
    const [wide, close] = [view.scaleFor(whole, 0.88), view.scaleFor(this.extent, 0.88)];
    const scale = Math.min(close, backdrop.length ? wide * 40 : Infinity, view.degrees ? 4e5 : Infinity);
    this.home = Number.isFinite(scale) ? scale : 1;
    view.least = this.basemap ? Math.min(1, this.home) : Math.min(wide, this.home) / 16;
    view.centre(this.extent, this.home);
    this.redraw();
  }

  show(feature) {
    if (!feature.shape) return;
    const box = shapesOf(feature).map((shape) => shape.box).reduce(extend, emptyBox());
    const scale = this.view.scaleFor(box, 0.3);
    this.move(() => this.view.centre(box, Number.isFinite(scale) ? scale : Math.max(this.view.scale, this.home * 4)));
  }

  move(change) {
    change();
    this.touched = true;
    if (!this.still) return this.redraw();
    const painter = this.clear();
    painter.c.drawImage(this.still.picture, ...painter.rectangle(this.still.box));
    clearTimeout(this.rest);
    this.rest = setTimeout(() => this.redraw(), 150);
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => {
      this.frame = null;
      this.draw();
    });
  }

  clear() {
    const context = this.canvas.getContext("2d");
    context.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    context.clearRect(0, 0, this.view.width, this.view.height);
    return new Painter(context, this.view, readTheme());
  }

  draw() {
    const { canvas, view } = this;
    const [began, painter] = [performance.now(), this.clear()];
    if (this.basemap) this.basemap.draw(painter);
    else painter.graticule();
    this.paint(painter);
    this.label();
    this.still = undefined;
    if (performance.now() - began < SLOW) return;
    const picture = element("canvas", { width: canvas.width, height: canvas.height });
    picture.getContext("2d").drawImage(canvas, 0, 0);
    this.still = { picture, box: [...view.at(0, view.height), ...view.at(view.width, 0)] };
  }

  label() {
    const { view } = this;
    const perPixel = (view.degrees ? 111195 : 1) * (view.mercator ? Math.cos(view.latitude() * RADIANS) : 1) / view.scale; // metres, on the globe
    const power = 10 ** Math.floor(Math.log10(130 * perPixel));
    const length = power * [5, 2, 1].find((n) => n === 1 || n * power <= 130 * perPixel);
    const [amount, unit] = !view.degrees ? [length, "units"] : length >= 1000 ? [length / 1000, "km"] : [length, "m"];
    byId("scale").textContent = `${amount.toLocaleString("en", { maximumSignificantDigits: 1 })} ${unit}`;
    byId("scale").style.width = `${length / perPixel}px`;
    const lon = view.x + turnsTo(-180, view.x);
    const degrees = (value, sides) => `${Math.abs(value).toFixed(4)}° ${sides[value < 0 ? 1 : 0]}`;
    byId("place").textContent = view.degrees ? `${degrees(view.latitude(), "NS")}, ${degrees(lon, "EW")}` : [view.x, view.y].map((v) => +v.toPrecision(8)).join(", ");
  }

  // Picking again at one spot goes on to the next of the features that are there.
  pick(px, py, reach) {
    const distance = (f) => Math.min(...shapesOf(f).map((shape) => this.view.distance(shape, px, py)));
    const near = this.drawn.map((f) => [distance(f), f]).filter(([d]) => d <= reach).sort((a, b) => a[0] - b[0]).map(([, f]) => f);
    const again = this.picked && Math.hypot(this.picked[0] - px, this.picked[1] - py) < 3;
    this.picked = [px, py];
    this.onPick(near[again ? (near.indexOf(this.selected) + 1) % near.length : 0]);
  }

  listen() {
    const { canvas, view, pointers } = this;
    const zoom = (...args) => this.move(() => view.zoom(...args));
    byId("zoom-in").addEventListener("click", () => zoom(2));
    byId("zoom-out").addEventListener("click", () => zoom(0.5));
    byId("zoom-all").addEventListener("click", () => this.showAll());
    canvas.addEventListener("dblclick", (e) => zoom(2, e.offsetX, e.offsetY));
    canvas.addEventListener("wheel", (e) => {
      e.preventDefault();
      zoom(2 ** (-Math.max(-200, Math.min(200, e.deltaY * (e.deltaMode ? 30 : 1))) / 200), e.offsetX, e.offsetY);
    }, { passive: false });
    canvas.addEventListener("keydown", (e) => this.press(e));
    canvas.addEventListener("pointerdown", (e) => {
      if (e.button !== 0) return;
      canvas.setPointerCapture(e.pointerId);
      pointers.set(e.pointerId, [e.offsetX, e.offsetY]);
      this.travel = pointers.size > 1 ? Infinity : 0;
    });
    canvas.addEventListener("pointermove", (e) => this.drag(e));
    canvas.addEventListener("pointercancel", (e) => pointers.delete(e.pointerId));
    canvas.addEventListener("pointerup", (e) => {
      if (pointers.delete(e.pointerId) && this.travel < 6) this.pick(e.offsetX, e.offsetY, REACH);
    });
  }

  // One pointer pans. With two, the map stretches about the one that did not move.
  drag(e) {
    const [from, to] = [this.pointers.get(e.pointerId), [e.offsetX, e.offsetY]];
    if (!from) return;
    const other = [...this.pointers].find(([id]) => id !== e.pointerId)?.[1];
    const apart = (a, b) => Math.hypot(a[0] - b[0], a[1] - b[1]);
    this.pointers.set(e.pointerId, to);
    this.travel += apart(from, to);
    if (other) this.move(() => this.view.zoom((apart(to, other) || 1) / (apart(from, other) || 1), ...other));
    else this.move(() => this.view.pan(to[0] - from[0], to[1] - from[1]));
  }

  press(e) {
    const { view } = this;
    const action = {
      ArrowLeft: () => view.pan(80, 0), ArrowRight: () => view.pan(-80, 0), ArrowUp: () => view.pan(0, 80), ArrowDown: () => view.pan(0, -80),
      "+": () => view.zoom(2), "=": () => view.zoom(2), "-": () => view.zoom(0.5), 0: () => this.showAll(),
      Enter: () => this.pick(view.width / 2, view.height / 2, Infinity), Escape: () => this.onPick(undefined),
    }[e.key];
    if (!action || e.ctrlKey || e.metaKey || e.altKey) return;
    e.preventDefault();
    this.move(action);
  }
}
