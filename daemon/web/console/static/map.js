// Draws each <figure class="map">. Leaflet moves the view. All else is one canvas, on which 20,000 dots take a few frames.

const EQUATOR_KM = 40075;
const SHAPES = {
  area: { fill: 0.05, width: 2 },
  territory: { fill: 0.02, width: 1.5, dash: [6, 4] },
  searched: { fill: 0.1, width: 1, each: true },
  unsearched: { fill: 0.55, hatched: true },
};
const MOST_IN_A_POPUP = 5;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// As a background request, so that it does not use up the page's message.
async function load(href) {
  const response = await fetch(href, { headers: { "X-Refresh": "1" }, signal: AbortSignal.timeout(30000) });
  if (!response.ok) throw new Error(`Status ${response.status}`);
  return response;
}

// Positions are kept as pixels at zoom 0, so that drawing only multiplies.
const flat = (latitude, longitude) => L.CRS.EPSG3857.latLngToPoint(L.latLng(latitude, longitude), 0);
const flatRing = (ring) => ring.map(([longitude, latitude]) => flat(latitude, longitude));
const flatLabel = ([latitude, longitude, text, people]) => ({ ...flat(latitude, longitude), text, people });

// Outer rings all turn one way and holes the other, so that shapes which overlap are filled as one.
function turned(ring, outer) {
  const twice = ring.reduce((sum, at, index) => sum + at.x * ring.at(index - 1).y - ring.at(index - 1).x * at.y, 0);
  return twice < 0 === outer ? ring : ring.reverse();
}

function flatLayer(layer) {
  return {
    ...layer,
    without: layer.without && flatLayer(layer.without),
    rings: layer.polygons.flatMap((polygon) => polygon.map((ring, index) => turned(flatRing(ring), !index))),
    circles: layer.circles.map(([latitude, longitude, km, text]) => {
      const radius = (256 * km) / EQUATOR_KM / Math.cos((latitude * Math.PI) / 180);
      return { ...flat(latitude, longitude), radius, text };
    }),
    dots: layer.dots.map(([latitude, longitude, about]) => ({ ...flat(latitude, longitude), about })),
  };
}

function extentOf(layers) {
  const points = layers.flatMap(({ rings, circles, dots }) => [
    ...rings.flat(),
    ...dots,
    ...circles.flatMap(({ x, y, radius }) => [-radius, radius].map((step) => ({ x: x + step, y: y + step }))),
  ]);
  // Alaska's last islands lie beyond the date line, and would put the whole world in view.
  const west = points.filter(({ x }) => x < 128), east = points.filter(({ x }) => x >= 128);
  const split = west.some(({ x }) => x < 12) && east.some(({ x }) => x > 244);
  const kept = split ? (west.length > east.length ? west : east) : points;
  return kept.length ? L.bounds(kept.map(({ x, y }) => [x, y])) : null;
}

class Painter {
  constructor(figure) {
    this.canvas = element("canvas");
    this.scratch = element("canvas");
    this.probe = figure.appendChild(element("i", { hidden: true }));
  }

  colour(look) {
    this.probe.className = `look-${look}`;
    return getComputedStyle(this.probe).color;
  }

  begin(map) {
    this.size = map.getSize();
    this.zoom = map.getZoom();
    this.scale = 2 ** this.zoom;
    this.origin = map.getPixelBounds().min;
    // Where the zoom buttons and the scale are.
    this.taken = [20, 50, 80, 100].map((y) => ({ x: 20, y, half: 20 })).concat({ x: 55, y: this.size.y - 24, half: 50 });
    L.DomUtil.setPosition(this.canvas, map.containerPointToLayerPoint([0, 0]));
    Object.assign(this.canvas.style, { width: `${this.size.x}px`, height: `${this.size.y}px` });
    this.pen = this.cleared(this.canvas);
  }

  cleared(canvas) {
    Object.assign(canvas, { width: this.size.x * devicePixelRatio, height: this.size.y * devicePixelRatio });
    const pen = Object.assign(canvas.getContext("2d"), { lineJoin: "round", textAlign: "center", textBaseline: "middle" });
    pen.scale(devicePixelRatio, devicePixelRatio);
    return pen;
  }

  // Those of the points that are in view, in pixels.
  *seen(points, margin = 8) {
    for (const point of points) {
      const x = point.x * this.scale - this.origin.x, y = point.y * this.scale - this.origin.y;
      const radius = (point.radius ?? 0) * this.scale, reach = radius + margin;
      if (x > -reach && y > -reach && x < this.size.x + reach && y < this.size.y + reach) yield [x, y, point, radius];
    }
  }

  path(rings, circles = []) {
    const path = new Path2D();
    for (const ring of rings) {
      [...ring, ring[0], ring[1]].forEach(({ x, y }, index) => path[index ? "lineTo" : "moveTo"](x * this.scale - this.origin.x, y * this.scale - this.origin.y));
    }
    for (const [x, y, , radius] of this.seen(circles)) {
      path.moveTo(x + Math.max(radius, 1.5), y);
      path.arc(x, y, Math.max(radius, 1.5), 0, 2 * Math.PI);
    }
    return path;
  }

  ground({ states, counties }) {
    const { pen, size, origin } = this, land = this.path(states);
    pen.fillStyle = this.colour("land");
    // Outlines may be 3 km out, which from close by would put a harbour's shops in the sea.
    if (this.zoom > 9 || !states.length) pen.fillRect(0, 0, size.x, size.y);
    else pen.fill(land);
    pen.fillStyle = this.colour("grid");
    for (let x = -origin.x % 64; x < size.x; x += 64) pen.fillRect(x, 0, 1, size.y);
    for (let y = -origin.y % 64; y < size.y; y += 64) pen.fillRect(0, y, size.x, 1);
    Object.assign(pen, { strokeStyle: this.colour("county"), lineWidth: 1 }).stroke(this.path(counties));
    Object.assign(pen, { strokeStyle: this.colour("state"), lineWidth: 1.25 }).stroke(land);
  }

  // One path of thousands of shapes takes seconds to fill.
  paths({ rings, circles, look }) {
    const inTwenties = (shapes) => Array.from({ length: Math.ceil(shapes.length / 20) }, (_, at) => shapes.slice(20 * at, 20 * at + 20));
    const ringSets = SHAPES[look].each ? inTwenties(rings) : [rings];
    return [...ringSets.map((some) => this.path(some)), ...inTwenties(circles).map((some) => this.path([], some))];
  }

  shapes(layer) {
    if (!layer.rings.length && !layer.circles.length) return;
    const { fill, width, dash = [], each, hatched } = SHAPES[layer.look];
    const colour = this.colour(layer.look), pen = this.cleared(this.scratch), paths = this.paths(layer), { x: right, y: bottom } = this.size;
    const all = (verb, style, some = paths) => some.forEach((path) => Object.assign(pen, style)[verb](path));
    const lay = (globalAlpha) => {
      Object.assign(this.pen, { globalAlpha }).drawImage(this.scratch, 0, 0, right, bottom);
      this.pen.globalAlpha = 1;
    };
    const erasing = { globalCompositeOperation: "destination-out" };
    all("fill", { fillStyle: colour });
    if (layer.without) all("fill", erasing, this.paths(layer.without));
    if (hatched) {
      const gaps = new Path2D();
      for (let x = -8; x < right + bottom; x += 9) gaps.addPath(new Path2D(`M${x + 8} -8L${x - bottom - 8} ${bottom + 8}`));
      all("stroke", { ...erasing, lineWidth: 5.2 }, [gaps]);
      return lay(fill);
    }
    lay(fill);
    pen.clearRect(0, 0, right, bottom);
    pen.setLineDash(dash);
    all("stroke", { strokeStyle: colour, lineWidth: each ? width : 2 * width });
    // What is left of the lines is the edge of the whole.
    if (!each) all("fill", erasing);
    lay(each ? 0.3 : 1);
  }

  dots({ dots, look }, crowd) {
    const radius = (crowd > 5000 ? 2 : crowd > 1000 ? 3 : crowd > 200 ? 4 : 5) * (look === "lead" ? 1 : 0.75);
    const half = Math.ceil(radius) + 2, stamp = element("canvas", { width: 4 * half, height: 4 * half }), pen = stamp.getContext("2d");
    const [inner, outer] = look === "lead" ? [look, "land"] : ["land", look];
    pen.scale(2, 2);
    pen.arc(half, half, radius, 0, 2 * Math.PI);
    Object.assign(pen, { fillStyle: this.colour(inner), strokeStyle: this.colour(outer), lineWidth: radius / (look === "lead" ? 5 : 2.2) });
    pen.fill();
    pen.stroke();
    const stamped = new Set();
    for (const [x, y] of this.seen(dots)) {
      const cell = Math.round(x / 2) * 8192 + Math.round(y / 2);
      if (!stamped.has(cell)) this.pen.drawImage(stamp, x - half, y - half, 2 * half, 2 * half);
      stamped.add(cell);
    }
  }

  // Each takes the first of its heights above or below its point that no earlier one is in the way of.
  labels(labels, look, room, heights = [0]) {
    const { pen } = this;
    Object.assign(pen, { fillStyle: this.colour(look), strokeStyle: this.colour("land"), lineWidth: 3 });
    for (const [x, level, { text, people }] of this.seen(labels, -20)) {
      const size = people >= 500000 ? 13 : people >= 5000 ? 12 : 11;
      pen.font = `${people >= 50000 || look === "area" ? 600 : 450} ${size}px Inter, sans-serif`;
      const half = pen.measureText(text).width / 2;
      const isFree = (y) => !this.taken.some((other) => Math.abs(other.x - x) < other.half + half + room && Math.abs(other.y - y) < 12 + room);
      const y = heights.map((height) => level + height).find(isFree);
      if (y === undefined || x < half || x + half > this.size.x) continue;
      this.taken.push({ x, y, half });
      pen.strokeText(text, x, y);
      pen.fillText(text, x, y);
      if (look === "town") pen.fillRect(x - 1.5, level - 1.5, 3, 3);
    }
  }
}

class MapFigure {
  layers = [];
  hidden = new Set();
  backdrop = { states: [], counties: [], towns: [], postcodes: [] };

  constructor(figure) {
    this.figure = figure;
    this.view = figure.querySelector(".map-view");
    this.painter = new Painter(figure);
    // Until it is clicked, the wheel and a finger scroll the page.
    const options = { zoomAnimation: false, fadeAnimation: false, zoomSnap: 0.25, minZoom: 2, maxZoom: 18, scrollWheelZoom: false, dragging: !L.Browser.mobile };
    const map = (this.map = L.map(this.view, options).setView([30, 0], 2));
    this.view.addEventListener("focus", () => [map.scrollWheelZoom, map.dragging].forEach((way) => way.enable()));
    this.view.addEventListener("blur", () => map.scrollWheelZoom.disable());
    map.getPane("overlayPane").append(this.painter.canvas);
    L.control.scale().addTo(map);
    const showAll = map.zoomControl.getContainer().appendChild(figure.querySelector("template").content.firstElementChild);
    L.DomEvent.disableClickPropagation(showAll).on(showAll, "click", () => this.frame());
    const { tiles, credit, href } = figure.dataset;
    map.attributionControl.setPrefix(false).addAttribution(tiles ? element("i", {}, credit ?? "").innerHTML : "Places: GeoNames");
    if (tiles) L.tileLayer(tiles, { referrerPolicy: "origin" }).addTo(map);
    else map.on("moveend", () => this.loadBackdrop());
    map.on("move zoom resize", () => this.paintSoon());
    map.on("click", (event) => this.explain(this.dotsAt(event)));
    document.addEventListener("click", ({ target }) => this.goTo(target.closest("[data-dot]")?.dataset.dot));
    map.on("mousemove", (event) => this.view.classList.toggle("pointing", this.dotsAt(event).length > 0));
    new ResizeObserver(() => this.resize()).observe(this.view);
    map.on("dragstart zoomstart keydown popupopen", () => (this.moved = true));
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.paint());
    document.fonts.ready.then(() => this.paintSoon());
    if (!href) return void this.show(JSON.parse(figure.dataset.drawing));
    this.reload();
    document.addEventListener("refreshed", () => this.reload());
  }

  get shown() {
    return this.layers.filter(({ name }) => !this.hidden.has(name));
  }

  resize() {
    this.map.invalidateSize();
    if (!this.moved) this.frame();
    this.paint();
  }

  async reload() {
    if (this.loading || performance.now() < this.restUntil) return;
    this.loading = true;
    const began = performance.now();
    const drawing = await load(this.figure.dataset.href).then((response) => response.json()).catch(() => null);
    this.loading = false;
    // The larger the order, the more rarely: watching it must not slow it.
    this.restUntil = performance.now() + 10 * (performance.now() - began);
    if (drawing) this.show(drawing);
    else this.figure.querySelector(".map-notes").textContent = "The map could not be loaded. Load the page again.";
  }

  show({ layers, notes, details }) {
    this.layers = layers.map(flatLayer).filter(({ rings, circles, dots }) => rings.length + circles.length + dots.length);
    this.details = details;
    this.figure.querySelector(".map-notes").textContent = notes.join(" ");
    const legend = this.figure.querySelector(".map-legend");
    const lines = new Map(this.layers.toReversed().map((layer) => [layer.name, this.legendLine(layer)]));
    if (!legend.querySelector(":focus-visible")) legend.replaceChildren(...lines.values());
    if (!this.moved) this.frame();
    this.paint();
  }

  legendLine({ name, look, count }) {
    const onchange = ({ target }) => {
      this.hidden[target.checked ? "delete" : "add"](name);
      this.paint();
    };
    const box = element("input", { type: "checkbox", checked: !this.hidden.has(name), onchange });
    const swatch = element("span", { className: `swatch look-${look}` });
    return element("label", {}, box, swatch, name, count === null ? "" : element("b", {}, ` ${count.toLocaleString("en")}`));
  }

  frame() {
    const extent = extentOf(this.shown.filter(({ framed }) => framed)) ?? extentOf(this.shown);
    if (extent) this.map.fitBounds([extent.min, extent.max].map((corner) => this.map.unproject(corner, 0)), { padding: [24, 24], maxZoom: 14, animate: false });
    this.moved = false;
  }

  // Its edges are rounded outwards, so that small moves ask for nothing new.
  async loadBackdrop() {
    const view = this.map.getBounds(), step = 2 ** Math.floor(Math.log2((view.getEast() - view.getWest()) / 4 || 1));
    const edge = (degrees, round, most) => Math.max(-most, Math.min(most, round(degrees / step) * step));
    const query = new URLSearchParams({
      west: edge(view.getWest(), Math.floor, 180), south: edge(view.getSouth(), Math.floor, 85),
      east: edge(view.getEast(), Math.ceil, 180), north: edge(view.getNorth(), Math.ceil, 85),
    });
    const href = `${this.figure.dataset.backdrop}?${query}`;
    if (this.asking || href === this.asked) return;
    [this.asking, this.asked] = [true, href];
    const found = await load(href).then((response) => response.json()).catch(() => null);
    this.asking = false;
    if (found) {
      const { states, counties, towns, postcodes } = found;
      this.backdrop = { states: states.map(flatRing), counties: counties.map(flatRing), towns: towns.map(flatLabel), postcodes: postcodes.map(flatLabel) };
    }
    this.loadBackdrop(); // It may have moved meanwhile.
    this.paint();
  }

  paintSoon() {
    this.pending ||= requestAnimationFrame(() => this.paint());
  }

  paint() {
    cancelAnimationFrame(this.pending);
    this.pending = 0;
    const { painter, shown, backdrop } = this;
    if (!this.view.clientWidth) return;
    painter.begin(this.map);
    if (!this.figure.dataset.tiles) painter.ground(backdrop);
    shown.forEach((layer) => painter.shapes(layer));
    const crowd = shown.reduce((sum, { dots }) => sum + [...painter.seen(dots)].length, 0);
    shown.forEach((layer) => layer.dots.length && painter.dots(layer, crowd));
    const ours = shown.filter(({ look }) => look === "area").flatMap(({ circles }) => circles);
    const towns = [...painter.seen(backdrop.towns, -20)].map(([, , town]) => town);
    if (!this.details && crowd < 30) painter.labels(shown.flatMap(({ dots }) => dots.map((dot) => ({ ...dot, text: dot.about }))), "area", 0, [-14, 14]);
    painter.labels(towns.slice(0, 2), "town", 2, [-10, 11]);
    painter.labels(ours.filter(({ text, radius }) => text && radius * painter.scale > 14), "area", 2, [0, -14, 14]);
    painter.labels(towns.slice(2), "town", 14, [-10]);
    painter.labels(backdrop.postcodes.filter(({ text }) => !ours.some((circle) => circle.text === text)), "postcode", 26);
    // For whoever waits to take its picture.
    this.figure.toggleAttribute("data-drawn", !this.asking && !this.loading);
  }

  dotsAt({ containerPoint }) {
    const near = [];
    for (const { dots } of this.painter.size ? this.shown : []) {
      for (const [x, y, dot] of this.painter.seen(dots)) {
        const away = Math.hypot(x - containerPoint.x, y - containerPoint.y);
        if (away < 10) near.push({ ...dot, away });
      }
    }
    near.sort((one, other) => one.away - other.away);
    return near.filter(({ away }) => away < near[0].away + 2);
  }

  // From any button with data-dot, which is also the keyboard's way to a dot.
  goTo(about) {
    const dot = about && this.layers.flatMap(({ dots }) => dots).find((one) => String(one.about) === about);
    if (!dot) return;
    this.moved = true;
    this.map.setView(this.map.unproject([dot.x, dot.y], 0), Math.max(this.map.getZoom(), 14), { animate: false });
    this.view.focus({ preventScroll: true });
    this.view.scrollIntoView({ block: "center" });
    this.explain([dot]);
  }

  async explain(dots) {
    if (!dots.length) return;
    const parts = await Promise.all(dots.slice(0, MOST_IN_A_POPUP).map(({ about }) => this.describe(about)));
    if (dots.length > parts.length) parts.push(element("p", { className: "muted" }, `And ${dots.length - parts.length} more here.`));
    // Leaflet would read a string as HTML.
    this.map.openPopup(element("div", {}, ...parts), this.map.unproject([dots[0].x, dots[0].y], 0), { minWidth: 180, maxWidth: 260 });
  }

  async describe(about) {
    if (!this.details) return element("p", {}, about);
    const html = await load(`${this.details}/${about}`).then((response) => response.text()).catch(() => "This could not be loaded.");
    return element("div", {}, ...new DOMParser().parseFromString(html, "text/html").body.childNodes);
  }
}

document.querySelectorAll("figure.map").forEach((figure) => new MapFigure(figure));
