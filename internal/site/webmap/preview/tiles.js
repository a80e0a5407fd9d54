
// Reader reads the varints and the fields of PMTiles' directories and of vector tiles.
class Reader {
  constructor(bytes) { Object.assign(this, { bytes, at: 0 }); }
  more() { return this.at < this.bytes.length; }
  take(length) { return this.bytes.subarray(this.at, this.at += length); }

  number() {
    let [value, worth, byte] = [0, 1, 128];
    for (; byte >= 128; worth *= 128) value += ((byte = this.bytes[this.at++]) & 127) * worth;
    return value;
  }

  // Returns a message's fields, each as a list of the bytes of its values.
  fields() {
    const fields = [];
    while (this.more()) {
      const tag = this.number();
      const start = this.at;
      if ((tag & 7) === 0) this.number();
      const value = (tag & 7) === 0 ? this.bytes.subarray(start, this.at) : this.take({ 1: 8, 5: 4 }[tag & 7] ?? this.number());
      (fields[tag >> 3] ??= []).push(value);
    }
    return fields;
  }
}

const fieldsOf = (bytes) => new Reader(bytes).fields();
const numberOf = (field, absent) => (field ? new Reader(field[0]).number() : absent);
const viewOf = (bytes) => new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
const unzigzag = (n) => (n % 2 ? -(n + 1) / 2 : n / 2);

function valueText(bytes) {
  const [, text, float, double, int, uint, sint, bool] = fieldsOf(bytes);
  const whole = (field) => field[0].reduceRight((sum, byte) => sum * 128n + BigInt(byte & 127), 0n);
  if (text) return new TextDecoder().decode(text[0]);
  if (float) return String(+viewOf(float[0]).getFloat32(0, true).toPrecision(7));
  if (double) return String(viewOf(double[0]).getFloat64(0, true));
  if (sint) return String((whole(sint) >> 1n) ^ -(whole(sint) & 1n));
  if (int) return String(BigInt.asIntN(64, whole(int)));
  return uint ? String(whole(uint)) : String(numberOf(bool) === 1);
}

// Returns a vector tile's features, placed in its box. Their values are decoded only when asked for.
function decodeTile(bytes, box) {
  return (fieldsOf(bytes)[3] ?? []).flatMap((message) => {
    const [, , features = [], keys, values, extent] = fieldsOf(message);
    const unit = (box[2] - box[0]) / numberOf(extent, 4096);
    return features.map(fieldsOf).filter((fields) => fields[4]).map(([, id, tags, type, geometry]) => {
      const [shape, commands, role] = [[], new Reader(geometry[0]), [DOT, DOT, LINE, SHELL][numberOf(type, 0)]];
      for (let [x, y] = [box[0], box[3]]; commands.more();) {
        const command = commands.number();
        if ((command & 7) === 7) shape.at(-1).push(...shape.at(-1).slice(1, 3));
        for (let i = 0; (command & 7) !== 7 && i < command >> 3; i++) {
          if ((command & 7) === 1) shape.push([role]);
          shape.at(-1).push(x += unzigzag(commands.number()) * unit, y -= unzigzag(commands.number()) * unit);
        }
      }
      settle(shape, null);
      const properties = () => {
        const [pairs, found] = [new Reader(tags?.[0] ?? []), new Map()];
        while (pairs.more()) found.set(new TextDecoder().decode(keys[pairs.number()]), valueText(values[pairs.number()]));
        return found;
      };
      return { id: numberOf(id), shape, properties };
    });
  });
}

// Returns a tile's place on PMTiles' Hilbert curves, one for each zoom.
function tileID({ z, x, y }) {
  let id = (4 ** z - 1) / 3;
  for (let half = 2 ** z / 2; half >= 1; half /= 2) {
    const [right, low] = [x >= half, y >= half];
    id += half * half * (right ? 3 - low : +low);
    [x, y] = [x % half, y % half];
    if (!low) [x, y] = right ? [half - 1 - y, half - 1 - x] : [y, x];
  }
  return id;
}

// Archive reads tiles from a PMTiles file by range requests.
class Archive {
  static async open(href) {
    const archive = Object.assign(new Archive(), { href, directories: new Map() });
    const header = await archive.read(0, 127);
    const long = (at) => Number(viewOf(header).getBigUint64(at, true));
    if (header[7] !== 3) throw new Error("it is not PMTiles 3");
    return Object.assign(archive, {
      root: [long(8), long(16)], leavesAt: long(40), tilesAt: long(56), leastZoom: header[100], mostZoom: header[101],
    });
  }

  async read(offset, length) {
    const reply = await fetch(this.href, { headers: { Range: `bytes=${offset}-${offset + length - 1}` } });
    if (reply.status !== 206) {
      reply.body?.cancel();
      throw new Error(reply.ok ? "the server does not answer range requests" : `the server answered ${reply.status}`);
    }
    const bytes = new Uint8Array(await reply.arrayBuffer());
    return bytes[0] === 0x1f && bytes[1] === 0x8b ? new Uint8Array(await gunzip(bytes).arrayBuffer()) : bytes;
  }

  async directory(offset, length) {
    const reader = new Reader(await this.read(offset, length));
    const entries = Array.from({ length: reader.number() }, () => ({}));
    entries.forEach((entry, i) => { entry.id = (entries[i - 1]?.id ?? 0) + reader.number(); });
    for (const name of ["run", "length"]) for (const entry of entries) entry[name] = reader.number();
    entries.forEach((entry, i) => {
      const offset = reader.number();
      entry.offset = offset ? offset - 1 : entries[i - 1].offset + entries[i - 1].length;
    });
    return entries;
  }

  async features(tile) {
    const id = tileID(tile);
    for (let [depth, range] = [0, this.root]; depth < 4; depth++) {
      const entries = await cached(this.directories, 64, range[0], () => this.directory(...range));
      const entry = entries.findLast((e) => e.id <= id);
      if (!entry || (entry.run && id >= entry.id + entry.run)) break;
      if (entry.run) return decodeTile(await this.read(this.tilesAt + entry.offset, entry.length), tile.box);
      range = [this.leavesAt + entry.offset, entry.length];
    }
    return [];
  }
}
