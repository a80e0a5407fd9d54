
const MARKER = 18; // pixels across; a smaller feature is drawn as one

function readTheme() {
  const style = getComputedStyle(document.documentElement);
  const names = ["paper", "text", "rule", "veil", "ink", "backdrop", "heat"];
  return Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
}

// Painter draws one frame.
class Painter {
  constructor(context, view, theme) {
    Object.assign(this, { c: context, view, theme });
  }

  isSmall(shape) { return shape.size * this.view.scale < MARKER; }

  outline(shape, wanted) {
    const { c, view } = this;
    c.beginPath();
    for (const path of shape) {
      if (!wanted(path[0])) continue;
      c.moveTo(view.px(path[1]), view.py(path[2]));
      for (let i = 3; i < path.length; i += 2) c.lineTo(view.px(path[i]), view.py(path[i + 1]));
      if (path[0] >= SHELL) c.closePath();
    }
  }

  fill(shape, style) {
    this.outline(shape, (role) => role >= SHELL);
    this.c.fillStyle = style;
    this.c.fill("evenodd");
  }

  stroke(shape, style, width, dashes = []) {
    this.outline(shape, (role) => role !== DOT);
    this.line(style, width, dashes);
  }

  line(style, width, dashes = []) {
    Object.assign(this.c, { strokeStyle: style, lineWidth: width, lineJoin: "round" });
    this.c.setLineDash(dashes);
    this.c.stroke();
  }

  // Returns the pixels at which a shape has markers.
  spots(shape) {
    const dots = shape.filter((path) => path[0] === DOT).map((path) => path.slice(1));
    if (dots.length < shape.length && this.isSmall(shape)) dots.push(shape.anchor);
    return dots.map(([x, y]) => [this.view.px(x), this.view.py(y)]);
  }

  ring([x, y], radius, width, dashes) {
    this.c.beginPath();
    this.c.arc(x, y, radius, 0, 2 * Math.PI);
    this.line(this.theme.text, width, dashes);
  }

  // Returns a box as left, top, width and height, in whole pixels so that tiles meet.
  rectangle(box) {
    const { view } = this;
    const [left, top, right, bottom] = [view.px(box[0]), view.py(box[3]), view.px(box[2]), view.py(box[1])].map(Math.round);
    return [left, top, right - left, bottom - top];
  }

  clip(box) {
    this.c.beginPath();
    this.c.rect(...this.rectangle(box));
    this.c.clip();
  }

  // Faint lines at round coordinates show the map move where there is no data.
  graticule() {
    const { c, view } = this;
    const power = 10 ** Math.floor(Math.log10(160 / view.across));
    const step = power * [5, 2, 1].find((n) => n === 1 || n * power * view.across <= 160);
    const [west, north] = view.at(0, 0).map((v) => Math.floor(v / step) * step);
    c.fillStyle = this.theme.rule;
    for (let i = 0; i < 60; i++) {
      c.fillRect(Math.round(view.px(west + i * step)), 0, 1, view.height);
      c.fillRect(0, Math.round(view.py(north - i * step)), view.width, 1);
    }
  }

  // The more features are in sight, the smaller each dot is.
  features(features, inSight, colourOf) {
    const { c, view, theme } = this;
    const radius = Math.max(0.75, Math.min(5.5, 110 / Math.sqrt(inSight)));
    const isSpeck = ({ shape }) => shape.size * view.scale < Math.max(2, radius);
    for (const feature of features.filter((f) => !isSpeck(f))) {
      const [{ shape }, colour] = [feature, colourOf(feature)];
      c.globalAlpha = 0.45;
      this.fill(shape, colour);
      c.globalAlpha = 1;
      this.stroke(shape, colour, shape[0][0] === LINE ? Math.max(1, radius / 2.5) : Math.min(1.25, radius / 2.5));
    }
    for (const feature of features.filter((f) => isSpeck(f) || f.shape[0][0] === DOT)) {
      c.fillStyle = colourOf(feature);
      for (const [x, y] of this.spots(feature.shape)) {
        c.beginPath();
        if (radius < 1.5) c.fillRect(x - radius, y - radius, 2 * radius, 2 * radius);
        else c.arc(x, y, radius, 0, 2 * Math.PI);
        c.fill();
        if (radius > 3) this.line(theme.paper, 1);
      }
    }
  }

  selection(shape) {
    this.c.globalAlpha = 0.2;
    this.fill(shape, this.theme.text);
    this.c.globalAlpha = 1;
    this.stroke(shape, this.theme.text, 2.5);
    for (const spot of this.spots(shape)) this.ring(spot, 12, 2.5);
  }
}
