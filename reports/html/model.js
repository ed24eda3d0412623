// Unpacks what page_data.c and page_timeline.c wrote. Times become milliseconds since 1970.
import { byId } from "./words.js";

export const data = JSON.parse(byId("incident").textContent);

// Every command that the page shows can be run as it stands.
export const commandLine = (words) => `leasetrace ${words} ${data.inputs}`;

const stringAt = (index) => data.strings[index];
const timeAt = (offset) => (offset === null ? null : data.origin + offset);
const parseTime = (text) => (text === null ? null : Date.parse(text));
const placeKey = (node, gpu) => `${node ?? ""}\n${gpu ?? ""}`;

export const lanes = data.lanes.map(([node, gpu, type], index) => ({
  index,
  node: stringAt(node),
  gpu: stringAt(gpu),
  type: stringAt(type),
  unhealthy: [],
  marks: [],
}));
const laneByPlace = new Map(lanes.map((lane) => [placeKey(lane.node, lane.gpu), lane]));

function groupBy(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    if (!groups.has(keyOf(item))) groups.set(keyOf(item), []);
    groups.get(keyOf(item)).push(item);
  }
  return groups;
}

const lanesByNode = groupBy(lanes, (lane) => lane.node);

function readHold(fields, last) {
  const [lane, row, start, end, job, run, user, name, endedBy, status, by, amount, booking, admin, ...bounds] = fields;
  return {
    lane: lanes[lane],
    row,
    run,
    amount,
    start: timeAt(start),
    end: timeAt(end) ?? last,
    open: end === null,
    job: stringAt(job),
    user: stringAt(user),
    name: stringAt(name),
    shade: job % 2,
    endedBy: stringAt(endedBy),
    status: stringAt(status),
    preemptor: stringAt(by),
    booking: stringAt(booking),
    adminAccess: admin === 1,
    startBound: stringAt(bounds[0]),
    endBound: stringAt(bounds[1]),
    findings: null,
  };
}

function readSide(name, findings) {
  const packed = data[name];
  const last = timeAt(packed.last);
  const holds = packed.holds.map((fields) => readHold(fields, last));
  const tracks = lanes.map(({ index }) => ({
    holds: [],
    leases: [],
    findings: [],
    rows: 1,
    summary: packed.summary?.[index],
  }));
  for (const hold of holds) {
    const track = tracks[hold.lane.index];
    track.holds.push(hold);
    track.rows = Math.max(track.rows, hold.row + 1);
  }
  for (const [lane, start, end, job, expires] of packed.leases) {
    tracks[lane].leases.push({
      start: timeAt(start),
      end: timeAt(end) ?? last,
      job: stringAt(job),
      expires: timeAt(expires),
      word: packed.lease_word,
    });
  }
  const side = { name, last, holds, tracks, findings, holdsByJob: groupBy(holds, (hold) => hold.job) };
  for (const finding of findings) locate(finding, side);
  return side;
}

const touches = (hold, time) => hold.start <= time + 1000 && hold.end >= time - 1000;

// The holds of a finding's jobs that it is about: by run where that is known, or else by time.
function holdsOf(finding, side) {
  return finding.jobs.flatMap((job, index) => {
    const run = finding.runs[index];
    const all = side.holdsByJob.get(job) ?? [];
    const ofRun = all.filter((hold) => (run ? hold.run === run : touches(hold, finding.start)));
    const here = ofRun.filter(
      ({ lane }) => (!finding.node || lane.node === finding.node) && (!finding.gpu || lane.gpu === finding.gpu),
    );
    return here.length ? here : ofRun;
  });
}

function locate(finding, side) {
  finding.side = side;
  finding.start = parseTime(finding.start);
  finding.end = parseTime(finding.end);
  finding.holds = holdsOf(finding, side);
  for (const hold of finding.holds) hold.findings = [...(hold.findings ?? []), finding];
  const named = finding.gpu && laneByPlace.get(placeKey(finding.node, finding.gpu));
  finding.lane = named || finding.holds[0]?.lane || lanesByNode.get(finding.node)?.[0];
  if (finding.lane) side.tracks[finding.lane.index].findings.push(finding);
}

export const findings = data.groups.flatMap((group) =>
  group.findings.map((finding) => Object.assign(finding, { fix: group.fix })),
);
for (const [index, finding] of findings.entries()) Object.assign(finding, data.backgrounds[index]);
export const sides = { recorded: readSide("recorded", findings) };
if (data.replayed) sides.replayed = readSide("replayed", data.replay.findings);

export const extent = {
  from: data.origin,
  to: Math.max(data.origin + 1, ...Object.values(sides).map((side) => side.last)),
};

function lanesOfMark(mark) {
  if (mark.gpu) return [laneByPlace.get(placeKey(mark.node, mark.gpu))].filter(Boolean);
  const ofNode = (mark.node && lanesByNode.get(mark.node)) || [];
  if (!mark.job) return mark.kind === "note" ? ofNode.slice(0, 1) : ofNode;
  const holds = sides.recorded.holdsByJob.get(mark.job) ?? [];
  return holds.filter((hold) => touches(hold, mark.start)).map((hold) => hold.lane);
}

export const marks = data.marks;
for (const mark of marks) {
  mark.start = parseTime(mark.start);
  mark.end = parseTime(mark.end);
  mark.lanes = lanesOfMark(mark);
  for (const lane of mark.lanes) (mark.kind === "unhealthy" ? lane.unhealthy : lane.marks).push(mark);
}
export const clusterMarks = marks.filter((mark) => !mark.lanes.length && !mark.job && !mark.node);
