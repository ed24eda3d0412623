// Where things are on the chart: a band for each node's heading and each lane, and a panel a side.
import { lanes } from "./model.js";
import { clamp, DAY, gpuLabel, HOUR, MINUTE, SECOND, stamp } from "./words.js";

export const AXIS_HEIGHT = 44;
const HEADING_HEIGHT = 19;
const PANEL_GAP = 14;

const isEmpty = (track) => !track.holds.length && !track.findings.length && !track.summary;

// A pile of holds elsewhere in the history must not make the lane tall here.
function rowsInSight(track, { from, to }) {
  if (track.rows === 1) return 1;
  return track.holds.reduce(
    (rows, hold) => (hold.end >= from && hold.start <= to ? Math.max(rows, hold.row + 1) : rows),
    1,
  );
}

function laneBand(lane, shownSides, view) {
  const tracks = shownSides.map((side) => side.tracks[lane.index]);
  const rows = Math.max(...tracks.map((track) => rowsInSight(track, view)));
  const rowHeight = tracks.every(isEmpty) ? 11 : clamp(Math.floor(130 / rows), 2, 16);
  const leaseHeight = tracks.some((track) => track.leases.length) ? 4 : 0;
  return { lane, rowHeight, height: rows * rowHeight + leaseHeight + 5 };
}

// A replay gives names such as #1 to GPUs that the record only counts; those lanes are its own.
function isWanted(lane, shownSides) {
  return !lane.gpu.startsWith("#") || shownSides.some((side) => side.name === "replayed");
}

export function layBands(shownSides, view) {
  const bands = [];
  let node = "";
  for (const lane of lanes.filter((each) => isWanted(each, shownSides))) {
    if (lane.node !== node) bands.push({ node: lane.node, height: HEADING_HEIGHT });
    node = lane.node;
    bands.push(laneBand(lane, shownSides, view));
  }
  let top = AXIS_HEIGHT;
  for (const band of bands) {
    band.top = top;
    top += band.height;
  }
  return { bands, height: top + 2 };
}

export const laneLabel = (lane) => (lane.gpu ? gpuLabel(lane.gpu) : "unnamed");
export const typeLabel = (lane) => lane.type.replace(/^(NVIDIA|Tesla|AMD) /, "");

const LONGEST_LABEL = lanes.reduce(
  (most, lane) => Math.max(most, laneLabel(lane).length + Math.min(typeLabel(lane).length, 10)),
  0,
);
const WIDEST_GUTTER = clamp(LONGEST_LABEL * 6.6 + 30, 100, 190);

export function layPanels(shownSides, width) {
  const count = shownSides.length;
  const gutter = Math.min(WIDEST_GUTTER, Math.round(width * 0.3));
  const each = Math.max((width - gutter - PANEL_GAP * (count - 1)) / count, 1);
  return shownSides.map((side, index) => ({ side, left: gutter + index * (each + PANEL_GAP), width: each }));
}

const STEPS = [
  ...[1, 2, 5, 10, 20, 50, 100, 200, 500],
  ...[1, 2, 5, 10, 15, 30].map((count) => count * SECOND),
  ...[1, 2, 5, 10, 15, 30].map((count) => count * MINUTE),
  ...[1, 2, 3, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14, 28, 91, 182, 364].map((count) => count * DAY),
];

function tickLabel(time, step) {
  if (step < SECOND) return new Date(time).toISOString().slice(14, 23);
  if (step >= DAY) return stamp(time).slice(0, 10);
  if (time % DAY === 0) return stamp(time).slice(5, 10);
  return stamp(time).slice(11, step < MINUTE ? 19 : 16);
}

export function layTicks(from, to, width) {
  const wanted = ((to - from) * 84) / width;
  const step = STEPS.find((each) => each >= wanted) ?? Math.ceil(wanted / DAY) * DAY;
  const ticks = [];
  for (let time = Math.ceil(from / step) * step; time <= to; time += step) {
    ticks.push({ time, label: tickLabel(time, step) });
  }
  return ticks;
}
