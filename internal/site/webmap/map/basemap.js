
// Returns the zoom at which tiles of so many pixels are about their own size.
const zoomOf = (view, pixels) => Math.max(0, Math.round(Math.log2(view.scale * 360 / pixels)));

// Returns the Web Mercator tiles in sight. Their boxes may lie beyond the antimeridian.
function tilesIn(view, z) {
  const [count, tiles] = [2 ** z, []];
  const size = 360 / count;
  const [[west, north], [east, south]] = [view.at(0, 0), view.at(view.width, view.height)];
  for (let column = Math.floor((west + 180) / size); column * size - 180 < east && tiles.length < 200; column++) {
    for (let y = Math.max(0, Math.floor((180 - north) / size)); y < count && 180 - y * size > south; y++) {
      const box = [column * size - 180, 180 - (y + 1) * size, (column + 1) * size - 180, 180 - y * size];
      tiles.push({ z, x: (column % count + count) % count, y, box, key: `${z}/${column}/${y}` });
    }
  }
  return tiles;
}

// Returns what a cache has under a key, and makes it if need be. The least recently used entry goes.
function cached(cache, most, key, make) {
  const value = cache.get(key) ?? make();
  cache.delete(key);
  cache.set(key, value);
  if (cache.size > most) cache.delete(cache.keys().next().value);
  return value;
}

// Basemap draws the raster tiles that the publisher has chosen.
class Basemap {
  constructor(address, onLoad) { Object.assign(this, { address, onLoad, pictures: new Map(), former: [] }); }

  draw(painter) {
    const tiles = tilesIn(painter.view, Math.min(19, zoomOf(painter.view, 256)));
    for (const tile of tiles) {
      const src = this.address.replace(/\{([zxy])\}/g, (_, name) => tile[name]);
      tile.picture = cached(this.pictures, 400, src, () => Object.assign(new Image(), { src, onload: this.onLoad }));
    }
    if (tiles.every((tile) => tile.picture.complete)) this.former = tiles;
    for (const { picture, box } of new Set([...this.former, ...tiles])) {
      if (picture.complete && picture.naturalWidth) painter.c.drawImage(picture, ...painter.rectangle(box));
    }
    Object.assign(painter.c, { globalAlpha: painter.theme.veil, fillStyle: painter.theme.paper });
    painter.c.fillRect(0, 0, painter.view.width, painter.view.height);
    painter.c.globalAlpha = 1;
  }
}
