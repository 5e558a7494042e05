// One texture's residency map, and the state of the pages at a place in it. tessera-ctl draws the
// region in view; until that arrives, the last picture is moved and scaled.
import {explain, getMap} from './api.js';
import {LINE, duration, element, fill, find, row, startDrawing} from './dom.js';

/** @typedef {import('./api.js').Page} Page */
/** @typedef {import('./api.js').Region} Region */
/** @typedef {import('./api.js').Texture} Texture */
/** @typedef {{u: number, v: number}} Place */

const DRAG_PIXELS = 4;
const MAX_PAGE_PIXELS = 160;

const canvas = find('map', HTMLCanvasElement);
const mip = find('mip', HTMLSelectElement);

/** @type {(page: Page) => HTMLElement} */
const pageRow = (page) => {
  const [first] = page.slots;
  const made = row('td', [
    String(page.mip),
    `${page.x}, ${page.y}`,
    element('span', page.state, page.state.toLowerCase().replace('_', ' ')),
    first ? `${first.atlas}:${first.slot}` : '',
    first ? String(first.generation) : '',
    first ? duration(page.age_seconds) : '',
  ]);
  made.title = [`Request ${page.request}`, ...page.wanted_by.map((name) => `Wanted by ${name}`)].join('\n');
  return made;
};

export class TextureMap {
  /** @param {Texture} texture */
  constructor(texture) {
    this.texture = texture;
    /** @type {Place} */
    this.centre = {u: 0.5, v: 0.5};
    this.zoom = 1;
    /** @type {{bitmap: ImageBitmap, region: Region} | undefined} */
    this.picture = undefined;
    /** @type {Place | undefined} */
    this.place = undefined;
    /** @type {Page | undefined} */
    this.page = undefined;
    /** @type {Promise<void> | undefined} */
    this.loading = undefined;
    this.stale = false;
    this.closed = false;

    mip.append(...Array.from({length: texture.mips}, (_, i) => new Option(`Mip ${i}`, String(i))));
    fill('answer', 'Click a page in the map. Scroll to zoom, and drag to move.');
    this.listen();
  }

  static clear() {
    mip.replaceChildren(new Option('All mips', ''));
    for (const id of ['place', 'answer', 'pages']) fill(id);
    startDrawing(canvas);
  }

  close() {
    this.closed = true;
    TextureMap.clear();
  }

  listen() {
    canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoomBy(Math.exp(-event.deltaY / 400), this.placeOf(event));
    };
    canvas.onpointerdown = (down) => {
      const grabbed = this.placeOf(down);
      let dragged = false;
      canvas.setPointerCapture(down.pointerId);
      canvas.onpointermove = (event) => {
        dragged = dragged || Math.hypot(event.x - down.x, event.y - down.y) > DRAG_PIXELS;
        if (!dragged) return;
        const {u, v} = this.placeOf(event);
        this.moveTo(this.centre.u + grabbed.u - u, this.centre.v + grabbed.v - v);
      };
      canvas.onpointerup = canvas.onpointercancel = (event) => {
        canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = null;
        const inside = Math.min(grabbed.u, grabbed.v) >= 0 && Math.max(grabbed.u, grabbed.v) <= 1;
        if (dragged || !inside || event.type !== 'pointerup') return;
        this.place = grabbed;
        this.refresh();
      };
    };
    find('zoom-in', HTMLElement).onclick = () => this.zoomBy(2, this.place || this.centre);
    find('zoom-out', HTMLElement).onclick = () => this.zoomBy(0.5, this.centre);
    find('fit', HTMLElement).onclick = () => {
      this.zoom = 1;
      this.moveTo(0.5, 0.5);
    };
    mip.onchange = () => this.refresh();
  }

  /** @returns {number} Pixels for each texel, when the texture fits. */
  fitScale() {
    return Math.min(canvas.clientWidth / this.texture.width, canvas.clientHeight / this.texture.height);
  }

  /** @returns {Region} */
  region() {
    const scale = this.fitScale() * this.zoom;
    const du = canvas.clientWidth / scale / this.texture.width / 2;
    const dv = canvas.clientHeight / scale / this.texture.height / 2;
    const {u, v} = this.centre;
    return {u0: u - du, v0: v - dv, u1: u + du, v1: v + dv};
  }

  /**
   * @param {MouseEvent} event
   * @returns {Place}
   */
  placeOf(event) {
    const {u0, v0, u1, v1} = this.region();
    return {
      u: u0 + (u1 - u0) * event.offsetX / canvas.clientWidth,
      v: v0 + (v1 - v0) * event.offsetY / canvas.clientHeight,
    };
  }

  /**
   * @param {number} factor
   * @param {Place} fixed Stays where it is on the screen.
   */
  zoomBy(factor, fixed) {
    const closest = MAX_PAGE_PIXELS / this.texture.page_size / this.fitScale();
    const before = this.zoom;
    this.zoom = Math.max(1, Math.min(closest, before * factor));
    const kept = before / this.zoom;
    this.moveTo(fixed.u + (this.centre.u - fixed.u) * kept, fixed.v + (this.centre.v - fixed.v) * kept);
  }

  /**
   * @param {number} u
   * @param {number} v
   */
  moveTo(u, v) {
    this.centre = {u: Math.max(0, Math.min(1, u)), v: Math.max(0, Math.min(1, v))};
    this.draw();
    this.refresh();
  }

  draw() {
    if (this.closed) return;
    const context = startDrawing(canvas);
    const view = this.region();
    const perU = canvas.clientWidth / (view.u1 - view.u0);
    const perV = canvas.clientHeight / (view.v1 - view.v0);
    /** @type {(region: Region) => [number, number, number, number]} */
    const box = ({u0, v0, u1, v1}) =>
      [(u0 - view.u0) * perU, (v0 - view.v0) * perV, (u1 - u0) * perU, (v1 - v0) * perV];
    context.imageSmoothingEnabled = false;
    if (this.picture) context.drawImage(this.picture.bitmap, ...box(this.picture.region));
    context.strokeStyle = LINE;
    context.strokeRect(...box({u0: 0, v0: 0, u1: 1, v1: 1}));
    if (!this.page) return;
    const {x, y} = this.page;
    const du = this.texture.page_size / Math.max(1, this.texture.width >> this.page.mip);
    const dv = this.texture.page_size / Math.max(1, this.texture.height >> this.page.mip);
    context.strokeStyle = 'white';
    context.lineWidth = 2;
    context.strokeRect(
        ...box({u0: x * du, v0: y * dv, u1: Math.min(1, x * du + du), v1: Math.min(1, y * dv + dv)}));
  }

  /**
   * Loads what is in view, one request at a time.
   * @returns {Promise<void>}
   */
  refresh() {
    this.stale = true;
    const loadAll = async () => {
      while (this.stale && !this.closed) {
        this.stale = false;
        await this.load().catch((error) => this.closed || fill('answer', error.message));
      }
    };
    if (!this.loading) this.loading = loadAll().finally(() => (this.loading = undefined));
    return this.loading;
  }

  async load() {
    const {place, texture} = this;
    const region = this.region();
    const size = {width: canvas.clientWidth, height: canvas.clientHeight};
    const [bitmap, explanation] = await Promise.all([
      getMap({texture: texture.id, mip: mip.value, ...size, ...region}),
      place && explain(texture.id, place),
    ]);
    if (this.picture) this.picture.bitmap.close();
    this.picture = {bitmap, region};
    if (place && explanation && !this.closed) {
      const {answer, pages} = explanation;
      this.page = mip.value ? pages[Number(mip.value)] : pages.find(({state}) => state !== 'UNREQUESTED');
      fill('place', `u ${place.u.toFixed(4)}, v ${place.v.toFixed(4)}`);
      fill('answer', answer);
      fill('pages', row('th', ['Mip', 'Page', 'State', 'Slot', 'Generation', 'Age']), ...pages.map(pageRow));
    }
    this.draw();
  }
}
