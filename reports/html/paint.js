// Draws the part of the chart that is in sight, and notes where each thing is for the pointer.
// Nothing rests on colour alone: faults are hatched and numbered, and their jobs are outlined.
import { AXIS_HEIGHT, laneLabel, layTicks, typeLabel } from "./layout.js";
import { clusterMarks, data, extent } from "./model.js";
import { clamp, counted, jobLabel } from "./words.js";

const COLOURS = [
  "card",
  "band",
  "rule",
  "ink",
  "muted",
  "accent",
  "hold",
  "hold-other",
  "party",
  "party-edge",
  "lease",
  "fault",
  "doubt",
  "good",
  "restart",
];

function hatching(pen, colour, rising) {
  const tile = Object.assign(document.createElement("canvas"), { width: 7, height: 7 });
  const tilePen = tile.getContext("2d");
  tilePen.fillStyle = colour;
  for (let i = 0; i < 7; i++) tilePen.fillRect(i, rising ? 6 - i : i, 1, 1);
  return pen.createPattern(tile, "repeat");
}

export function readPalette(pen, around) {
  const style = getComputedStyle(around);
  const palette = Object.fromEntries(COLOURS.map((name) => [name, style.getPropertyValue(`--${name}`).trim()]));
  return {
    ...palette,
    font: style.fontFamily,
    proven: hatching(pen, palette.fault, true),
    suspected: hatching(pen, palette.doubt, true),
    unhealthy: hatching(pen, palette.muted, false),
  };
}

// The words beside a panel's title, and their colour. Only what was checked and found sound is green.
function verdictOf(side) {
  if (side.name === "recorded") {
    const count = data.proven + data.suspected;
    if (count) return [counted(count, "finding"), data.proven ? "fault" : "doubt"];
    return data.check.verdict === "clean" ? ["no finding", "good"] : ["unknown", "doubt"];
  }
  const { outcome, replayed } = data.replay;
  const count = Object.values(replayed.findings).reduce((a, b) => a + b, 0);
  if (count) return [counted(count, "finding"), "fault"];
  return {
    pass: ["no finding", "good"],
    fail: ["fail", "fault"],
    unknown: ["unknown", "doubt"],
    "not replayed": ["findings not replayed", "muted"],
  }[outcome];
}

export class Painter {
  // `view` has from, to, scroll, width and height, and may have chosen, matches and spared.
  constructor(pen, palette, view) {
    Object.assign(this, { pen, palette, view, targets: [] });
  }

  x(time) {
    const { from, to } = this.view;
    return this.panel.left + ((time - from) / (to - from)) * this.panel.width;
  }

  // The box of a span in the current panel, or null if it is out of sight.
  box(start, end, top, height) {
    if (end < this.view.from || start > this.view.to) return null;
    const left = Math.max(this.x(start), this.panel.left - 2);
    const right = Math.min(this.x(end), this.panel.left + this.panel.width + 2);
    return [left, top, Math.max(right - left, 1), height];
  }

  fill(style, box) {
    this.pen.fillStyle = style;
    this.pen.fillRect(...box);
  }

  outline(style, [left, top, width, height], weight) {
    Object.assign(this.pen, { strokeStyle: style, lineWidth: weight });
    this.pen.strokeRect(left + weight / 2, top + weight / 2, Math.max(width - weight, 0), height - weight);
  }

  shape(style, ...corners) {
    this.pen.fillStyle = style;
    this.pen.beginPath();
    for (const corner of corners) this.pen.lineTo(...corner);
    this.pen.fill();
  }

  font(size, bold) {
    this.pen.font = `${bold ? 700 : 400} ${size}px ${this.palette.font}`;
  }

  measure(words) {
    return this.pen.measureText(words).width;
  }

  write(words, x, y, style, align = "left") {
    Object.assign(this.pen, { fillStyle: style, textAlign: align, textBaseline: "middle" });
    this.pen.fillText(words, x, y);
  }

  shorten(words, room) {
    let kept = words.slice(0, 120);
    while (kept.length > 1 && this.measure(kept) > room) kept = `${kept.slice(0, -2)}…`;
    return kept;
  }

  // An id is told from others by its number, as 702.server is, or else by its two ends.
  shortenId(id, room) {
    const number = id.match(/^[\d[\]]+(?=\.\D)/)?.[0];
    if (number) return `${number}…`;
    for (let kept = Math.min(id.length - 2, Math.floor(room / 5)); kept >= 3; kept--) {
      const head = kept < 9 ? 0 : Math.floor(kept / 3);
      const tail = id.slice(head - kept);
      const shortened = `${id.slice(0, head)}…${head ? tail : tail.replace(/^\D+(?=\d+$)/, "")}`;
      if (this.measure(shortened) < room) return shortened;
    }
    return id;
  }

  isFaded(hold) {
    const { matches, spared } = this.view;
    return matches && !matches.has(hold) && !spared.includes(hold);
  }

  within(panel, top, draw) {
    this.panel = panel;
    this.pen.save();
    this.pen.beginPath();
    this.pen.rect(panel.left, top, panel.width, this.view.height);
    this.pen.clip();
    draw();
    this.pen.restore();
  }

  holdBox(hold, band, top) {
    return this.box(hold.start, hold.end, top + 2 + hold.row * band.rowHeight, band.rowHeight - 1);
  }

  hold(hold, box) {
    const { palette, view } = this;
    const [left, top, width, height] = box;
    const match = view.matches?.has(hold);
    this.pen.globalAlpha = this.isFaded(hold) ? 0.25 : 1;
    const colour = hold.findings ? palette.party : hold.shade ? palette.hold : palette["hold-other"];
    const drawn = [left, top, width > 3 ? width - 1 : width, height];
    if (hold.adminAccess) this.outline(palette.muted, drawn, 1);
    else this.fill(colour, drawn);
    if (hold.findings) this.outline(palette["party-edge"], box, 1);
    if (match) this.outline(palette.accent, box, 2);
    if (hold.endedBy === "preempt" && width > 4) {
      const right = left + width;
      this.shape(palette.ink, [right, top], [right, top + height], [right - Math.min(6, width / 2), top + height / 2]);
    }
    this.pen.globalAlpha = 1;
    this.targets.push({ box, hold });
  }

  holdLabel(hold, [left, top, width, height], pins) {
    if (width < 14 || height < 11 || this.isFaded(hold)) return;
    const flags = hold.row === 0 ? pins.map((pin) => pin.box).filter(Boolean) : [];
    const covered = flags.find(([at, , span]) => at <= left + 8 && at + span > left);
    const x = Math.max(covered ? covered[0] + covered[2] : left, this.panel.left) + 5;
    const right = Math.min(left + width - 3, ...flags.map(([at]) => at).filter((at) => at > x));
    const job = jobLabel(hold.job);
    this.font(11, hold.findings);
    const room = right - x - 2;
    const fits = (choice) => this.measure(choice) < room;
    const choices = [[job, hold.user].filter(Boolean).join("  ·  "), job, hold.job];
    const words = choices.find(fits) ?? this.shortenId(hold.job, room);
    if (!fits(words)) return;
    if (hold.findings) this.fill(this.palette.party, [x - 2, top + 2, this.measure(words) + 4, height - 4]);
    this.write(words, x, top + height / 2 + 0.5, this.palette.ink);
  }

  summary(digits, top, height) {
    const step = (extent.to - extent.from) / digits.length;
    for (let i = 0; i < digits.length; i++) {
      const box = digits[i] !== "0" && this.box(extent.from + i * step, extent.from + (i + 1) * step, top, height);
      if (!box) continue;
      this.pen.globalAlpha = 0.04 + digits[i] * 0.022;
      const left = Math.round(box[0]);
      const right = Math.round(Math.min(this.x(extent.from + (i + 1) * step), box[0] + box[2]));
      this.fill(this.palette.muted, [left, top, right - left, height]);
      this.targets.push({ box, summary: true });
    }
    this.pen.globalAlpha = 1;
  }

  toneOf(finding) {
    return finding.confidence === "proven" ? this.palette.fault : this.palette.doubt;
  }

  fault(finding, top, height) {
    // A finding about one decision, or a whole run, gets a pin without hatching.
    const { lasts, aboutLease } = data.checks[finding.check];
    const box = lasts && this.box(finding.start, finding.end ?? finding.start, top, height);
    if (!box) return;
    // Where holds stack, hatching is kept for the overlap, so that it stands out.
    if (!aboutLease || finding === this.view.chosen) {
      this.fill(this.palette[finding.confidence], box);
      this.outline(this.toneOf(finding), box, finding === this.view.chosen ? 2 : 1);
    }
  }

  // Numbered flags that end at their finding's moment. One that has no room is only a line.
  layPins(findings, top) {
    const { chosen, from, to } = this.view;
    const pins = [];
    const taken = [];
    const inSight = findings.filter((finding) => finding.start >= from && finding.start <= to);
    this.font(10, true);
    for (const finding of inSight.sort((a, b) => (b === chosen) - (a === chosen))) {
      const x = this.x(finding.start);
      const label = `#${finding.id}${finding.confidence === "proven" ? "" : "?"}`;
      const width = this.measure(label) + 8;
      const box = [Math.max(x - width, this.panel.left), top + 1, width, 14];
      const fits = !taken.some(([left, , span]) => left < box[0] + width && box[0] < left + span);
      if (fits) taken.push(box);
      pins.push({ finding, x, label, box: fits && box });
    }
    return pins;
  }

  pins(pins, top, height) {
    this.font(10, true);
    for (const { finding, x } of pins) this.fill(this.toneOf(finding), [x - 1, top, 2, height]);
    for (const { finding, label, box } of pins.filter((pin) => pin.box)) {
      this.fill(this.toneOf(finding), box);
      if (finding === this.view.chosen) this.outline(this.palette.ink, [box[0] - 1, top, box[2] + 2, 16], 1.5);
      this.write(label, box[0] + 4, top + 8.5, this.palette.card);
      this.targets.push({ box, finding });
    }
  }

  mark(mark, top, height) {
    if (mark.start < this.view.from || mark.start > this.view.to) return;
    const x = Math.round(this.x(mark.start));
    if (mark.kind === "restart" || mark.kind === "gap") {
      for (let y = top; y < top + height; y += 7)
        this.fill(this.palette.restart, [x, y, 1.5, Math.min(4, top + height - y)]);
    } else if (mark.kind !== "preemption") {
      this.shape(this.palette.ink, [x - 4, top], [x + 4, top], [x, top + 6]);
    }
    this.targets.push({ box: [x - 3, top, 7, height], mark });
  }

  spans(band, track, top) {
    for (const mark of band.lane.unhealthy) {
      const box = this.box(mark.start, mark.end ?? extent.to, top, band.height - 1);
      if (!box) continue;
      this.pen.globalAlpha = 0.55;
      this.fill(this.palette.unhealthy, box);
      this.pen.globalAlpha = 1;
      this.targets.push({ box, mark });
    }
    for (const lease of track.leases) {
      const box = this.box(lease.start, lease.end, top + band.height - 6, 2.5);
      if (!box) continue;
      this.fill(this.palette.lease, [box[0], box[1], Math.max(box[2] - 1, 1), box[3]]);
      this.targets.push({ box: [box[0], box[1] - 1, box[2], 6], lease });
    }
  }

  lane(band) {
    const { side } = this.panel;
    const top = band.top - this.view.scroll;
    const track = side.tracks[band.lane.index];
    if (track.summary) this.summary(track.summary, top + 2, band.height - 5);
    this.spans(band, track, top);
    const inSight = track.holds.map((hold) => [hold, this.holdBox(hold, band, top)]).filter(([, box]) => box);
    for (const [hold, box] of inSight) this.hold(hold, box);
    for (const finding of track.findings) this.fault(finding, top, band.height - 1);
    if (side.name === "recorded") for (const mark of band.lane.marks) this.mark(mark, top, band.height);
    const pins = this.layPins(track.findings, top);
    for (const [hold, box] of inSight) this.holdLabel(hold, box, pins);
    this.pins(pins, top, band.height - 1);
  }

  gutter(band, width) {
    const { palette, view } = this;
    const top = band.top - view.scroll;
    const middle = top + band.height / 2;
    this.font(band.lane ? 11 : 12, !band.lane || band.lane === view.chosen?.lane);
    if (!band.lane) {
      this.fill(palette.band, [0, top, view.width, band.height]);
      this.write(this.shorten(band.node, view.width / 2), 8, middle + 0.5, palette.ink);
      return;
    }
    this.fill(palette.band, [0, top + band.height - 1, view.width, 1]);
    if (band.lane === view.chosen?.lane) this.fill(palette.accent, [0, top, 4, band.height - 1]);
    const label = this.shorten(laneLabel(band.lane), width - 20);
    const room = width - 28 - this.measure(label);
    this.write(label, 16, middle, palette.ink);
    this.font(10, false);
    if (room > 20) this.write(this.shorten(typeLabel(band.lane), room), width - 6, middle, palette.muted, "right");
  }

  axis(ticks) {
    const { palette, panel } = this;
    const [verdict, tone] = verdictOf(panel.side);
    const allocator = data.replay?.allocator === "built-in" ? "a correct allocator" : "the allocator under test";
    const titles = panel.side.name === "recorded" ? ["Recorded"] : [`Replayed through ${allocator}`, "Replayed"];
    this.font(12, true);
    const title = titles.find((each) => this.measure(each + verdict) + 14 < panel.width);
    this.write(title ?? titles.at(-1), panel.left + 4, 13, palette[title ? "ink" : tone]);
    if (title) this.write(verdict, panel.left + this.measure(title) + 14, 13, palette[tone]);
    this.font(11, false);
    for (const { time, label } of ticks) {
      const half = this.measure(label) / 2;
      const x = this.x(time);
      if (clamp(x, panel.left + half, panel.left + panel.width - half) === x)
        this.write(label, x, 32, palette.muted, "center");
    }
  }

  paint(panels, allBands) {
    const { palette, view } = this;
    const bands = allBands.filter(
      ({ top, height }) => top + height > view.scroll + AXIS_HEIGHT && top < view.scroll + view.height,
    );
    const ticks = layTicks(view.from, view.to, panels[0].width);
    this.fill(palette.card, [0, 0, view.width, view.height]);
    for (const band of bands) this.gutter(band, panels[0].left);
    for (const panel of panels) {
      this.within(panel, AXIS_HEIGHT, () => {
        for (const { time } of ticks) this.fill(palette.band, [Math.round(this.x(time)), 0, 1, view.height]);
        for (const band of bands) if (band.lane) this.lane(band);
        if (panel.side.name === "recorded") for (const mark of clusterMarks) this.mark(mark, AXIS_HEIGHT, view.height);
      });
    }
    this.fill(palette.card, [0, 0, view.width, AXIS_HEIGHT]);
    this.fill(palette.rule, [0, AXIS_HEIGHT - 1, view.width, 1]);
    this.font(11, false);
    this.write("UTC", 8, 32, palette.muted);
    // The first lane's node is named here when its heading is out of sight.
    if (bands[0]?.lane) this.write(this.shorten(bands[0].lane.node, panels[0].left - 12), 8, 13, palette.ink);
    for (const panel of panels) {
      if (panel !== panels[0]) this.fill(palette.card, [panel.left - 14, 0, 14, view.height]);
      this.fill(palette.rule, [panel.left - 1, 0, 1, view.height]);
      this.within(panel, 0, () => this.axis(ticks));
    }
    return this.targets;
  }
}
