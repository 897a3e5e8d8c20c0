/** One chart, with a readout of its newest point or the one under the pointer. Only this file knows uPlot. */
/** @import { Child } from "../../shared/dom.js" */
import { h, loadStylesheet, update } from "../../shared/dom.js";
import { clamp } from "../../shared/number.js";
import uPlot from "../../vendor/uplot/uPlot.esm.js";
import { formatPercent } from "../format.js";
import { patch } from "../patch.js";
import { scaleFor } from "../scale.js";

/**
 * @typedef {{ x: number, values: number[], low?: number | null, high?: number | null, flagged?: boolean,
 *   text: string, detail?: Child, caption: string }} Point
 * @typedef {{ title: string, whole: boolean, min: number, max: number }} Span of the horizontal axis
 * @typedef {object} Look
 * @property {string} title
 * @property {string} [hint]
 * @property {string[]} colours a CSS variable for each of a point's values
 * @property {boolean} [stacked]
 * @property {boolean} [share] the values are from 0 to 1
 * @property {string} absent why there is no point
 */

await loadStylesheet("/vendor/uplot/uPlot.min.css");

const FONT = "11.5px system-ui, sans-serif";
const DIGIT_PX = 7.5;
const MOST_DOTS = 60;
const WHOLE_STEPS = [0, 1, 2, 3, 4, 5, 6, 7, 8].flatMap((power) => [1, 2, 5].map((digit) => digit * 10 ** power));
const FRACTION_STEPS = [...WHOLE_STEPS.slice(0, 12).map((step) => step / 1e4), ...WHOLE_STEPS];
const TICKS = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 4 });
const darkness = matchMedia("(prefers-color-scheme: dark)");

/**
 * @param {string} variable whose value is #rrggbb
 * @param {string} [alpha] two hexadecimal digits
 */
function colour(variable, alpha = "") {
  return getComputedStyle(document.documentElement).getPropertyValue(variable).trim() + alpha;
}

/** @param {Look} look */
export function createChart(look) {
  /** @type {Point[]} from left to right */
  let points = [];
  /** @type {Point | undefined} */
  let newest;
  /** @type {Span} */
  let span = { title: "", whole: true, min: 0, max: 1 };
  let formatTick = look.share ? formatPercent : TICKS.format;
  let drawn = "";

  const readout = h("div", { class: "readout" });
  const area = h("div", { class: "plot-area", role: "img" });
  const absent = h("p", { class: "absent muted" }, look.absent);
  const heading = h("h3", {}, look.title, " ", h("span", { class: "muted" }, look.hint));
  const element = h("figure", { class: "card chart", "aria-label": look.title }, heading, readout, area, absent);

  /** @param {Point | undefined} point */
  function showReadout(point) {
    patch(
      readout,
      h("b", {}, point?.text),
      h("span", { class: "detail" }, point?.detail),
      h("span", { class: "caption" }, point?.caption),
    );
  }

  /** @type {uPlot.Axis} */
  const axis = { font: FONT, stroke: () => colour("--muted"), ticks: { show: false }, gap: 4 };
  const plot = new uPlot(
    {
      width: 0,
      height: 0,
      padding: [8, 12, 0, 0],
      legend: { show: false },
      cursor: { y: false, drag: { x: false, y: false }, points: { show: false } },
      scales: {
        x: { time: false, range: () => horizontalRange(span) },
        y: { range: () => (look.share ? [0, 1] : verticalRange(points)) },
      },
      axes: [
        {
          ...axis,
          size: 22,
          space: 56,
          grid: { show: false },
          incrs: () => (span.whole ? WHOLE_STEPS : FRACTION_STEPS),
          values: (_, ticks) => ticks.map((tick) => (tick < 0 ? "" : TICKS.format(tick))),
        },
        {
          ...axis,
          size: (_, labels) => 12 + DIGIT_PX * Math.max(4, ...(labels ?? []).map(({ length }) => length)),
          space: 22,
          grid: { width: 1, stroke: () => colour("--border") },
          values: (_, ticks) => ticks.map((tick) => formatTick(tick)),
        },
      ],
      ...(look.stacked ? stackedSeries(look) : lineSeries(look)),
      hooks: {
        draw: [(self) => look.stacked || drawMarks(self, points, look.colours[0])],
        setCursor: [({ cursor }) => showReadout(points[cursor.idx ?? -1] ?? newest)],
      },
    },
    columns(look, []),
    area,
  );
  const sizes = new ResizeObserver(([{ contentRect }]) => contentRect.width && plot.setSize(contentRect));
  sizes.observe(area);
  const redraw = () => plot.redraw();
  darkness.addEventListener("change", redraw);

  return {
    element,

    /**
     * @param {Point[]} list the newest last
     * @param {Span} horizontal
     */
    show(list, horizontal) {
      [points, newest, span] = [list.toSorted((a, b) => a.x - b.x), list.at(-1), horizontal];
      area.hidden = readout.hidden = !newest;
      absent.hidden = Boolean(newest);
      element.classList.toggle("blank", !newest);
      showReadout(points[plot.cursor.idx ?? -1] ?? newest);
      const spoken = list.slice(-MOST_DOTS).map(({ caption, text }) => `${caption}: ${text}`);
      update(area, { "aria-label": `${look.title} against ${span.title.toLowerCase()}. ${spoken.join(". ")}` });
      const data = columns(look, points);
      const wanted = JSON.stringify([data, span, points.map(({ flagged }) => flagged)]);
      if (newest && wanted !== drawn) plot.setData(data);
      drawn = wanted;
    },

    /** @param {(value: number) => string} [format] */
    setTicks(format = TICKS.format) {
      formatTick = format;
    },

    close() {
      sizes.disconnect();
      darkness.removeEventListener("change", redraw);
      plot.destroy();
    },
  };
}

/**
 * @param {Span} span
 * @returns {uPlot.Range.MinMax}
 */
function horizontalRange({ min, max }) {
  const margin = max > min ? (max - min) * 0.03 : 1;
  return [min - margin, max + margin];
}

/**
 * @param {Point[]} points
 * @returns {uPlot.Range.MinMax}
 */
function verticalRange(points) {
  const totals = points.map(({ values }) => values.reduce((a, b) => a + b));
  const [bottom, top] = scaleFor(
    totals,
    points.flatMap(({ low, high }) => [low ?? 0, high ?? 0]),
  );
  return [bottom * 1.08, top * 1.08];
}

/**
 * The mean, then the interval's ends, which only bound the band.
 * @param {Look} look
 * @returns {Pick<uPlot.Options, "series" | "bands">}
 */
function lineSeries({ colours: [variable] }) {
  const end = { stroke: "transparent", spanGaps: true, points: { show: false } };
  return {
    series: [{}, { stroke: () => colour(variable), width: 2, points: { show: false } }, end, end],
    bands: [{ series: [3, 2], fill: () => colour(variable, "24") }],
  };
}

/**
 * Running totals, each filled down to the one before.
 * @param {Look} look
 * @returns {Pick<uPlot.Options, "series" | "bands">}
 */
function stackedSeries({ colours }) {
  const layers = colours.toReversed().map((variable) => ({
    stroke: () => colour(variable),
    fill: () => colour(variable, "66"),
    width: 0,
    points: { show: (/** @type {uPlot} */ plot) => plot.data[0].length === 1, size: 8, fill: () => colour(variable) },
  }));
  return { series: [{}, ...layers], bands: layers.slice(1).map((_, index) => ({ series: [index + 1, index + 2] })) };
}

/**
 * @param {Look} look
 * @param {Point[]} points
 * @returns {uPlot.AlignedData}
 */
function columns({ stacked, colours }, points) {
  const xs = points.map(({ x }) => x);
  if (!stacked)
    return [
      xs,
      points.map(({ values }) => values[0]),
      points.map(({ low }) => low ?? null),
      points.map(({ high }) => high ?? null),
    ];
  const totals = colours.map((_, layer) =>
    points.map(({ values }) => values.slice(0, layer + 1).reduce((a, b) => a + b)),
  );
  return [xs, ...totals.reverse()];
}

/**
 * A dot for each point, red for a flagged one, and a whisker for an interval that has no neighbour to make a band with.
 * @param {uPlot} plot
 * @param {Point[]} points
 * @param {string} variable
 */
function drawMarks(plot, points, variable) {
  const { ctx, bbox } = plot;
  const lone = new Set(points.filter(({ low }) => low != null).map(({ x }) => x)).size === 1;
  const top = (/** @type {number} */ value) => clamp(plot.valToPos(value, "y", true), bbox.top, bbox.top + bbox.height);
  ctx.save();
  ctx.lineWidth = 1.5 * devicePixelRatio;
  ctx.strokeStyle = colour("--surface");
  for (const { x, values, low, high, flagged } of points) {
    const left = plot.valToPos(x, "x", true);
    ctx.fillStyle = colour(variable, "40");
    if (lone && low != null && high != null)
      ctx.fillRect(left - 4 * devicePixelRatio, top(high), 8 * devicePixelRatio, top(low) - top(high));
    if (points.length > MOST_DOTS && !flagged) continue;
    ctx.fillStyle = colour(flagged ? "--bad" : variable);
    ctx.beginPath();
    ctx.arc(left, top(values[0]), (flagged ? 5.5 : 4) * devicePixelRatio, 0, 2 * Math.PI);
    ctx.fill();
    ctx.stroke();
  }
  ctx.restore();
}
