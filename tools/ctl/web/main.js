// Asks for the daemon's state once a second, while the page is in sight.
import {getLegend, getSlots, getStatus} from './api.js';
import {drawAtlases} from './atlases.js';
import {HISTORY_SECONDS, drawCharts, rates} from './charts.js';
import {bytes, colorAt, count, duration, element, fill, find, labelled, percent, row} from './dom.js';
import {updateTextures} from './textures.js';

/** @typedef {import('./api.js').Status} Status */

const INTERVAL_MS = 1000;

/** @type {Status[]} */
let history = [];

/** @type {(status: Status) => void} */
const remember = (status) => {
  history = history.filter(({pid, uptime_seconds: then}) =>
    pid === status.pid && then < status.uptime_seconds && then >= status.uptime_seconds - HISTORY_SECONDS);
  history.push(status);
};

/** @type {(status: Status) => void} */
const showFigures = (status) => {
  /** @type {(counter: (of: Status) => number) => number} */
  const rate = (counter) => rates(history.slice(-2), counter)[0] || 0;
  const requests = rate((of) => of.hits + of.misses);
  fill('figures', ...[
    ['Pool', bytes(status.pool_bytes), `of a budget of ${bytes(status.budget_bytes)}`],
    ['Resident pages', count(status.resident_pages), `open textures: ${count(status.textures)}`],
    ['Whole textures', count(status.whole_textures), bytes(status.whole_texture_bytes)],
    ['Uploads', `${count(rate((of) => of.uploads))}/s`, `${bytes(rate((of) => of.uploaded_bytes))}/s`],
    ['Hit rate', percent(rate((of) => of.hits), requests), `of ${count(requests)} requests/s`],
    ['Saved by sharing', bytes(status.saved_bytes), 'against a pool for each client'],
    ['Identical pages', bytes(status.merged_bytes), 'that needed no upload'],
  ].map(([title, figure, note]) => element('div', 'card',
      element('span', 'muted', title), element('strong', '', figure), element('span', 'muted', note))));
};

/** @type {(client: import('./api.js').Client, budget: number) => HTMLElement} */
const clientRow = (client, budget) => {
  const color = colorAt(client.id);
  const share = element('span', '');
  Object.assign(share.style, {background: color, width: `${Math.min(100, 100 * client.charged_bytes / budget)}%`});
  return row('td', [
    labelled({color, label: client.label}),
    String(client.pid),
    element('span', '', element('span', 'bar', share), percent(client.charged_bytes, budget).padStart(6, '\u2007')),
    String(client.weight),
    bytes(client.waiting_bytes),
    element('span', client.mip_bias ? 'warn' : '', String(client.mip_bias)),
    percent(client.hits, client.hits + client.misses),
    duration(client.latency.median_seconds),
    duration(client.latency.p99_seconds),
  ]);
};

const update = async () => {
  const [status, slots, legend] = await Promise.all([getStatus(), getSlots(), getLegend()]);
  remember(status);
  fill('about', `${status.device} · tesserad ${status.version} · policy ${status.policy} · ` +
      `up ${duration(status.uptime_seconds)}`);
  fill('advice', ...status.advice.map((advice) => element('li', '', advice)));
  showFigures(status);
  drawCharts(history);
  const rows = status.clients.map((client) => clientRow(client, status.budget_bytes));
  fill('clients', ...(rows.length ? rows : [row('td', ['No clients.'])]));
  drawAtlases(status, slots);
  find('atlas-mode', HTMLSelectElement).onchange = () => drawAtlases(status, slots);
  fill('map-legend', ...legend.map(labelled));
  await updateTextures(status.textures);
};

const poll = async () => {
  if (!document.hidden) {
    // fetch() throws a TypeError if nothing answers.
    const problem = await update().then(
        () => '', (error) => (error instanceof TypeError ? 'tessera-ctl web does not answer' : error.message));
    document.body.classList.toggle('offline', problem !== '');
    fill('connection', problem || 'Live');
  }
  setTimeout(poll, INTERVAL_MS);
};

poll();
