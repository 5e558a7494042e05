// The charts of the last minute.
import {LINE, MUTED, colorAt, fill, find, labelled, startDrawing} from './dom.js';

/** @typedef {import('./api.js').Status} Status */
/** @typedef {{label: string, values: number[]}} Series A value for each step of the history. */

export const HISTORY_SECONDS = 60;

/**
 * A counter's rise a second, in each step of the history.
 * @type {(history: Status[], counter: (status: Status) => number) => number[]}
 */
export const rates = (history, counter) => history.slice(1).map((now, i) =>
  (counter(now) - counter(history[i])) / (now.uptime_seconds - history[i].uptime_seconds));

/** @type {(highest: number) => number} */
const roundTop = (highest) => {
  const decade = 10 ** Math.floor(Math.log10(highest));
  return decade * ([1, 2, 4, 6, 8].find((step) => step * decade >= highest) || 10);
};

/** @type {(id: string, history: Status[], series: Series[], leastTop: number) => void} */
const drawChart = (id, history, series, leastTop) => {
  fill(`${id}-legend`, ...series.map(({label}, i) => labelled({color: colorAt(i), label})));
  const canvas = find(id, HTMLCanvasElement);
  const context = startDrawing(canvas);
  const [left, right, top, bottom] = [38, canvas.clientWidth - 2, 6, canvas.clientHeight - 18];
  const highest = roundTop(Math.max(leastTop, ...series.flatMap(({values}) => values.filter(isFinite))));
  /** @type {(value: number) => number} */
  const yOf = (value) => bottom - (bottom - top) * value / highest;
  /** @type {(step: number) => number} */
  const xOf = (step) => right - (right - left) / HISTORY_SECONDS *
      (history[history.length - 1].uptime_seconds - history[step + 1].uptime_seconds);

  context.fillStyle = MUTED;
  context.fillText(`${HISTORY_SECONDS} s ago`, left, bottom + 15);
  context.textAlign = 'right';
  context.fillText('now', right, bottom + 15);
  for (const value of [0, highest / 2, highest]) {
    context.fillStyle = MUTED;
    context.fillText(value.toLocaleString('en', {notation: 'compact'}), left - 6, yOf(value) + 4);
    context.fillStyle = LINE;
    context.fillRect(left, Math.round(yOf(value)), right - left, 1);
  }
  context.lineWidth = 1.5;
  context.lineJoin = 'round';
  // The first series is drawn last, on top.
  for (const [i, {values}] of [...series.entries()].reverse()) {
    const line = new Path2D();
    const area = new Path2D();
    for (let step = 1; step < values.length; ++step) {
      if (!isFinite(values[step - 1] + values[step])) continue;
      for (const path of [line, area]) {
        path.moveTo(xOf(step - 1), yOf(values[step - 1]));
        path.lineTo(xOf(step), yOf(values[step]));
      }
      area.lineTo(xOf(step), bottom);
      area.lineTo(xOf(step - 1), bottom);
    }
    context.fillStyle = `${colorAt(i)}18`;
    context.fill(area);
    context.strokeStyle = colorAt(i);
    context.stroke(line);
  }
};

/** @type {(history: Status[]) => void} */
export const drawCharts = (history) => {
  drawChart('throughput', history, [
    {label: 'uploads', values: rates(history, (status) => status.uploads)},
    {label: 'evictions', values: rates(history, (status) => status.evictions)},
    {label: 're-uploads', values: rates(history, (status) => status.reuploads)},
  ], 10);

  const requests = rates(history, (status) => status.hits + status.misses);
  const shares = rates(history, (status) => status.hits).map((hits, i) => 100 * (hits / requests[i]));
  drawChart('hits', history, [{label: 'of requests', values: shares}], 100);

  const {results} = history[history.length - 1];
  const outcomes = Object.keys(results).filter(
      (name) => name === 'Committed' || (name !== 'UploadQueued' && results[name] > 0));
  drawChart('outcomes', history, outcomes.map(
      (label) => ({label, values: rates(history, (status) => status.results[label])})), 10);
};
