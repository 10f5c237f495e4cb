// The report's viewer of maps. It draws on a plain canvas, so it needs neither WebGL nor a network.
// viewer.py describes its data. Names from that data are only ever set as text.
"use strict";

const WIDTH = 900;
const HEIGHT = 400;
const ARRAY_TYPES = { uint8: Uint8Array, uint32: Uint32Array, float32: Float32Array };
const OUTSIDE_MASK = [154, 154, 154];
const BELOW_THRESHOLD = [222, 222, 222];
const MARKER = "#00a000";

/** Return the page's data with each packed array turned into a typed array. */
async function unpacked(node) {
  if (node === null || typeof node !== "object") return node;
  if (node.packed) {
    const bytes = Uint8Array.from(atob(node.packed), (letter) => letter.charCodeAt(0));
    const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new ARRAY_TYPES[node.kind](await new Response(stream).arrayBuffer());
  }
  for (const key of Object.keys(node)) node[key] = await unpacked(node[key]);
  return node;
}

const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
const minus = (a, b) => [a[0] - b[0], a[1] - b[1], a[2] - b[2]];
const triple = (array, index) => array.subarray(3 * index, 3 * index + 3);
const transformed = (rows, point) => rows.map((row) => dot(row, point) + row[3]);
const clamped = (value, low, high) => Math.min(Math.max(value, low), high);
const rounded = (value) => String(Number(value.toPrecision(4)));
const coordinates = (point) => `(${Array.from(point, (mm) => Math.round(mm) || 0).join(", ")}) mm`;

function label(context, text, x, y, align) {
  Object.assign(context, { font: "15px sans-serif", fillStyle: "#222", textAlign: align });
  context.fillText(text, x, y);
}

/** One hemisphere, seen from a direction that is given by two angles. */
class Hemisphere {
  constructor(sheet, first, left, width) {
    Object.assign(this, sheet, { first, left, width, count: sheet.vertices.length });
    const ends = [0, 1, 2].map((axis) => {
      const own = this.shape.filter((_, index) => index % 3 === axis);
      return [own.reduce((a, b) => Math.min(a, b)), own.reduce((a, b) => Math.max(a, b))];
    });
    this.middle = ends.map(([low, high]) => (low + high) / 2);
    this.scale = Math.min(width - 20, HEIGHT - 30) / Math.max(...ends.map(([low, high]) => high - low));
    this.normals = this.outwardNormals();
    this.show("lateral");
  }

  outwardNormals() {
    const normals = new Float32Array(this.shape.length);
    let volume = 0;
    for (let face = 0; face < this.faces.length / 3; face++) {
      const corners = triple(this.faces, face);
      const [a, b, c] = Array.from(corners, (vertex) => triple(this.shape, vertex));
      const normal = cross(minus(b, a), minus(c, a));
      volume += dot(normal, minus(a, this.middle));
      for (const vertex of corners) normal.forEach((part, axis) => (normals[3 * vertex + axis] += part));
    }
    for (let vertex = 0; vertex < this.count; vertex++) {
      const normal = triple(normals, vertex);
      const length = Math.sign(volume) * Math.hypot(...normal) || 1;
      normal.forEach((part, axis) => (normal[axis] = part / length));
    }
    return normals;
  }

  show(side) {
    const fromRight = (this.hemi === "rh") !== (side === "medial");
    this.around = fromRight ? 0 : Math.PI;
    this.above = { dorsal: Math.PI / 2, ventral: -Math.PI / 2 }[side] ?? 0;
  }

  face(vertex) {
    const [x, y, z] = triple(this.normals, vertex);
    this.around = Math.atan2(y, x);
    this.above = Math.asin(clamped(z, -1, 1));
  }

  /** Draw the nearest triangle at each pixel, and record which of the scene's places it shows. */
  draw(pixels, placeAt, colourAt) {
    const { around, above } = this;
    const towards = [Math.cos(around) * Math.cos(above), Math.sin(around) * Math.cos(above), Math.sin(above)];
    const rightwards = [-Math.sin(around), Math.cos(around), 0];
    const upwards = cross(towards, rightwards);
    const [xs, ys, depths] = [0, 1, 2].map(() => new Float32Array(this.count));
    const colours = new Float32Array(3 * this.count);
    for (let vertex = 0; vertex < this.count; vertex++) {
      const point = minus(triple(this.shape, vertex), this.middle);
      xs[vertex] = this.left + this.width / 2 + this.scale * dot(point, rightwards);
      ys[vertex] = HEIGHT / 2 + 10 - this.scale * dot(point, upwards);
      depths[vertex] = dot(point, towards);
      const facing = Math.abs(dot(triple(this.normals, vertex), towards));
      const light = ((0.68 + 0.32 * facing) * this.shade[vertex]) / 255;
      colours.set(Array.from(colourAt(this.first + vertex), (part) => part * light), 3 * vertex);
    }
    Object.assign(this, { xs, ys, towards });

    const nearest = new Float32Array(WIDTH * HEIGHT).fill(-Infinity);
    for (let corner = 0; corner < this.faces.length; corner += 3) {
      const a = this.faces[corner], b = this.faces[corner + 1], c = this.faces[corner + 2];
      const area = (xs[b] - xs[a]) * (ys[c] - ys[a]) - (xs[c] - xs[a]) * (ys[b] - ys[a]);
      const top = Math.max(Math.ceil(Math.min(ys[a], ys[b], ys[c])), 0);
      const bottom = Math.min(Math.max(ys[a], ys[b], ys[c]), HEIGHT - 1);
      const left = Math.max(Math.ceil(Math.min(xs[a], xs[b], xs[c])), 0);
      const right = Math.min(Math.max(xs[a], xs[b], xs[c]), WIDTH - 1);
      for (let y = top; area && y <= bottom; y++) {
        for (let x = left; x <= right; x++) {
          // These are the pixel's barycentric coordinates.
          const ofB = ((x - xs[a]) * (ys[c] - ys[a]) - (xs[c] - xs[a]) * (y - ys[a])) / area;
          const ofC = ((xs[b] - xs[a]) * (y - ys[a]) - (x - xs[a]) * (ys[b] - ys[a])) / area;
          const ofA = 1 - ofB - ofC;
          const depth = ofA * depths[a] + ofB * depths[b] + ofC * depths[c];
          const pixel = y * WIDTH + x;
          if (Math.min(ofA, ofB, ofC) < -1e-6 || depth <= nearest[pixel]) continue;
          nearest[pixel] = depth;
          placeAt[pixel] = this.first + (ofA > Math.max(ofB, ofC) ? a : ofB > ofC ? b : c);
          for (let part = 0; part < 3; part++) {
            pixels[4 * pixel + part] =
              ofA * colours[3 * a + part] + ofB * colours[3 * b + part] + ofC * colours[3 * c + part];
          }
        }
      }
    }
  }
}

/** The hemispheres of a surface side by side, the left on the left. A place is a vertex of one. */
class Surfaces {
  constructor(scene) {
    const width = WIDTH / scene.sheets.length;
    let first = 0;
    this.hemispheres = scene.sheets.map((sheet, position) => {
      first += sheet.vertices.length;
      return new Hemisphere(sheet, first - sheet.vertices.length, position * width, width);
    });
    this.place = -1;
  }

  get chosen() {
    return this.hemispheres.findLast((one) => one.first <= this.place);
  }

  draw(context, colourAt, isShown) {
    const image = context.createImageData(WIDTH, HEIGHT);
    image.data.fill(255);
    this.placeAt = new Int32Array(WIDTH * HEIGHT).fill(-1);
    const colour = (place) => colourAt(place) ?? (isShown(place) === null ? OUTSIDE_MASK : BELOW_THRESHOLD);
    for (const one of this.hemispheres) one.draw(image.data, this.placeAt, colour);
    context.putImageData(image, 0, 0);
    for (const one of this.hemispheres) {
      label(context, one.hemi === "lh" ? "Left" : "Right", one.left + one.width / 2, 16, "center");
    }
    const one = this.chosen;
    const vertex = one && this.place - one.first;
    if (one && dot(triple(one.normals, vertex), one.towards) > 0) {
      Object.assign(context, { strokeStyle: MARKER, lineWidth: 2 });
      context.beginPath();
      context.arc(one.xs[vertex], one.ys[vertex], 6, 0, 2 * Math.PI);
      context.stroke();
    }
  }

  click(x, y) {
    this.place = this.placeAt[y * WIDTH + x];
  }

  drag(start, _, shift) {
    const one = this.hemispheres.findLast((hemisphere) => hemisphere.left <= start[0]);
    one.around -= shift[0] / 100;
    one.above = clamped(one.above + shift[1] / 100, -Math.PI / 2, Math.PI / 2);
  }

  /** Go to a vertex or, if it is not drawn, to the nearest that is. */
  jump({ hemi, vertex, point }) {
    const one = this.hemispheres.find((hemisphere) => hemisphere.hemi === hemi);
    let found = one.vertices.indexOf(vertex);
    if (found < 0) {
      const distances = Array.from(one.vertices, (_, other) => Math.hypot(...minus(triple(one.points, other), point)));
      found = distances.indexOf(distances.reduce((a, b) => Math.min(a, b)));
    }
    this.place = one.first + found;
    one.face(found);
  }

  where() {
    const one = this.chosen;
    const vertex = this.place - one.first;
    return `${one.hemi} vertex ${one.vertices[vertex]} ${coordinates(triple(one.points, vertex))}`;
  }
}

/** Axial, coronal and sagittal slices through one voxel. The grid's axes point right, front and up. */
class Slices {
  constructor(scene) {
    Object.assign(this, scene);
    const lengths = this.size.map((count, axis) => count * this.voxelSize[axis]);
    const planes = [[0, 1, 2], [0, 2, 1], [1, 2, 0]];
    const scale = Math.min((WIDTH - 40) / (2 * lengths[0] + lengths[1]), (HEIGHT - 30) / Math.max(lengths[1], lengths[2]));
    const gap = (WIDTH - scale * (2 * lengths[0] + lengths[1])) / 4;
    let right = 0;
    this.panels = planes.map(([across, up, through]) => {
      const [width, height] = [scale * lengths[across], scale * lengths[up]];
      right += gap + width;
      return { across, up, through, left: right - width, top: 25 + (HEIGHT - 30 - height) / 2, width, height };
    });
    this.voxel = this.size.map((count) => Math.floor(count / 2));
  }

  placeOf([x, y, z]) {
    return x + this.size[0] * (y + this.size[1] * z);
  }

  get place() {
    return this.placeOf(this.voxel);
  }

  set place(place) {
    const [across, along] = this.size;
    this.voxel = [place % across, Math.floor(place / across) % along, Math.floor(place / across / along)];
  }

  draw(context, colourAt, _, opacityAt) {
    context.fillStyle = "#fff";
    context.fillRect(0, 0, WIDTH, HEIGHT);
    context.imageSmoothingEnabled = false;
    for (const { across, up, through, left, top, width, height } of this.panels) {
      const [columns, rows] = [this.size[across], this.size[up]];
      const image = new ImageData(columns, rows);
      const voxel = [...this.voxel];
      for (let pixel = 0; pixel < columns * rows; pixel++) {
        voxel[across] = pixel % columns;
        voxel[up] = rows - 1 - Math.floor(pixel / columns);
        const place = this.placeOf(voxel);
        const colour = colourAt(place);
        const opacity = colour ? opacityAt(place, this.opaqueFrom) : 0;
        const mixed = [0, 1, 2].map((part) => (colour?.[part] ?? 0) * opacity + this.greys[place] * (1 - opacity));
        image.data.set([...mixed, 255], 4 * pixel);
      }
      const small = Object.assign(document.createElement("canvas"), { width: columns, height: rows });
      small.getContext("2d").putImageData(image, 0, 0);
      context.drawImage(small, left, top, width, height);

      const x = left + ((this.voxel[across] + 0.5) / columns) * width;
      const y = top + (1 - (this.voxel[up] + 0.5) / rows) * height;
      Object.assign(context, { strokeStyle: MARKER, lineWidth: 1 });
      context.stroke(new Path2D(`M${left},${y}H${x - 6}M${x + 6},${y}H${left + width}`));
      context.stroke(new Path2D(`M${x},${top}V${y - 6}M${x},${y + 6}V${top + height}`));
      const [first, last] = through === 0 ? "PA" : "LR";
      const level = Math.round(transformed(this.affine, this.voxel)[through]) || 0;
      label(context, first, left, 16, "left");
      label(context, `${"xyz"[through]} = ${level}`, left + width / 2, 16, "center");
      label(context, last, left + width, 16, "right");
    }
  }

  click(x, y) {
    this.drag([x, y], [x, y]);
  }

  drag(start, [x, y]) {
    const panel = this.panels.findLast((one) => one.left <= start[0]) ?? this.panels[0];
    const index = (share, axis) => clamped(Math.floor(share * this.size[axis]), 0, this.size[axis] - 1);
    this.voxel[panel.across] = index((x + 0.5 - panel.left) / panel.width, panel.across);
    this.voxel[panel.up] = index(1 - (y + 0.5 - panel.top) / panel.height, panel.up);
  }

  jump({ point }) {
    this.voxel = transformed(this.inverse, point).map((index, axis) => clamped(Math.round(index), 0, this.size[axis] - 1));
  }

  where() {
    return coordinates(transformed(this.affine, this.voxel));
  }
}

/** The controls, and the scene and layer that they have chosen. */
class Viewer {
  constructor(root, data) {
    Object.assign(this, data, { root, views: new Map() });
    this.part = (name) => root.querySelector(`[data-part="${name}"]`);
    this.canvas = Object.assign(this.part("picture"), { width: WIDTH, height: HEIGHT });
    this.layers.forEach((layer, position) => this.part("map").add(new Option(layer.title, position)));
    this.part("level").textContent = this.significant;
    this.listen();
    this.choose(0);
    root.hidden = false;
  }

  listen() {
    this.part("map").onchange = (event) => this.choose(Number(event.target.value));
    this.part("threshold").oninput = this.part("only").onchange = () => this.draw();
    for (const button of this.part("sides").children) {
      button.onclick = () => {
        for (const one of this.view.hemispheres) one.show(button.value);
        this.draw();
      };
    }
    for (const button of document.querySelectorAll("button[data-jump]")) {
      const jump = JSON.parse(button.dataset.jump);
      const position = this.layers.findIndex((one) => ["name", "pair", "source"].every((key) => one[key] === jump[key]));
      const scene = this.scenes.find((one) => one.source === jump.source);
      // The subcortex of a CIFTI file is not drawn.
      button.hidden = position < 0 || Boolean(scene.sheets && jump.vertex === null);
      button.onclick = () => {
        this.choose(position, jump);
        this.root.scrollIntoView({ block: "center" });
      };
    }
    this.followPointer();
  }

  followPointer() {
    const pixelOf = (event) => {
      const box = this.canvas.getBoundingClientRect();
      const x = ((event.clientX - box.left) / box.width) * WIDTH;
      const y = ((event.clientY - box.top) / box.height) * HEIGHT;
      return [clamped(Math.floor(x), 0, WIDTH - 1), clamped(Math.floor(y), 0, HEIGHT - 1)];
    };
    let start = null, last, hasMoved;
    this.canvas.onpointerdown = (event) => {
      start = last = pixelOf(event);
      hasMoved = false;
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointermove = (event) => {
      const now = pixelOf(event);
      if (!start || !(hasMoved ||= Math.hypot(now[0] - start[0], now[1] - start[1]) > 3)) return;
      this.view.drag(start, now, [now[0] - last[0], now[1] - last[1]]);
      last = now;
      this.draw();
    };
    this.canvas.onpointerup = () => {
      if (start && !hasMoved) this.view.click(...start);
      start = null;
      this.draw();
    };
  }

  choose(position, jump) {
    const layer = this.layers[position];
    this.scene = this.scenes.find((one) => one.source === layer.source);
    const sizes = layer.values.map((value) => Math.abs(value - layer.centre) || 0);
    const largest = sizes.reduce((a, b) => Math.max(a, b));
    if (!this.views.has(this.scene)) {
      const view = this.scene.sheets ? new Surfaces(this.scene) : new Slices(this.scene);
      if (!this.scene.sheets) view.place = sizes.indexOf(largest);
      this.views.set(this.scene, view);
    }
    this.view = this.views.get(this.scene);
    if (layer !== this.layer) this.part("threshold").value = 0;
    Object.assign(this, { layer, largest });
    if (jump) this.view.jump(jump);
    this.part("map").value = position;
    this.part("only").parentElement.hidden = !layer.significant;
    this.part("sides").hidden = !this.scene.sheets;
    this.part("note").textContent = this.scene.note;
    this.draw();
  }

  draw() {
    const { values, centre, limit, significant } = this.layer;
    const threshold = this.part("threshold").value * this.largest;
    const isRestricted = Boolean(significant) && this.part("only").checked;
    // This is null outside the mask.
    const isShown = (place) =>
      Number.isNaN(values[place]) ? null : Math.abs(values[place] - centre) >= threshold && (!isRestricted || significant[place] > 0);
    const share = (place) => clamped((values[place] - centre) / limit, -1, 1);
    const colourAt = (place) => (isShown(place) ? triple(this.palette, Math.round(127 + 127 * share(place))) : null);
    const opacityAt = (place, opaqueFrom) => (threshold || isRestricted ? 1 : Math.min(Math.abs(share(place)) / opaqueFrom, 1));
    this.view.draw(this.canvas.getContext("2d"), colourAt, isShown, opacityAt);
    this.drawScale(threshold);
    this.part("value").textContent = this.view.place < 0 ? "Click on the brain for its value there." : this.reading();
  }

  drawScale(threshold) {
    const { centre, limit } = this.layer;
    const context = this.part("scale").getContext("2d");
    for (let step = 0; step < 255; step++) {
      const isShown = (Math.abs(step - 127) / 127) * limit >= threshold;
      context.fillStyle = `rgb(${isShown ? triple(this.palette, step) : BELOW_THRESHOLD})`;
      context.fillRect(step, 0, 1, 1);
    }
    const short = (value) => String(Number(value.toPrecision(3)));
    this.part("lowest").textContent = `${this.layer.label}: ${short(centre - limit)}`;
    this.part("highest").textContent = short(centre + limit);
    this.part("cut").textContent = `${centre || ""} \u00b1 ${short(threshold)}`;
  }

  reading() {
    const { place } = this.view;
    const { values, p } = this.layer;
    const parts = ["Outside the mask"];
    if (!Number.isNaN(values[place])) {
      parts[0] = `${this.layer.label} = ${rounded(values[place])}`;
      if (p) parts.push(`corrected p = ${rounded(p[place])}`);
    }
    parts.push(this.view.where(), this.scene.regionNames?.[this.scene.regions[place] - 1]);
    return parts.filter(Boolean).join("; ");
  }
}

const root = document.getElementById("viewer");
unpacked(JSON.parse(document.getElementById("viewer-data").textContent)).then((data) => new Viewer(root, data));
