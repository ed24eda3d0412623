// The chart's state, and how the pointer and the keyboard change it.
import { AXIS_HEIGHT, layBands, layPanels } from "./layout.js";
import { extent, sides } from "./model.js";
import { Painter, readPalette } from "./paint.js";
import { byId, clamp, counted, duration, fineStamp, jobLabel, periodOf, placeOf, SECOND } from "./words.js";

const SHORTEST_VIEW = 20;
const BOUNDS = { "at-least": " or later", "at-most": " or earlier", estimate: " (estimate)" };

function describeHold(hold) {
  const amount = hold.lane.gpu
    ? hold.amount > 0 && counted(hold.amount, "share")
    : hold.amount > 0
      ? counted(hold.amount, "unnamed GPU")
      : "an unknown number of GPUs";
  const ending = hold.preemptor ? `preempted by ${jobLabel(hold.preemptor)}` : hold.status || hold.endedBy;
  return [
    [jobLabel(hold.job), `run ${hold.run}`, hold.user, hold.name].filter(Boolean).join(" · "),
    [placeOf(hold.lane), amount].filter(Boolean).join(", "),
    hold.adminAccess && "with admin access, so it takes the GPU from no job",
    hold.booking && `under booking ${hold.booking}, whose jobs may share the GPU`,
    `from ${fineStamp(hold.start)}${BOUNDS[hold.startBound] ?? ""}`,
    hold.open ? "still running when the logs end" : `to ${fineStamp(hold.end)}${BOUNDS[hold.endBound] ?? ""}`,
    !hold.open && `${duration(hold.end - hold.start)}, ${ending}`,
    ...(hold.findings ?? []).slice(0, 5).map((finding) => `#${finding.id} ${finding.check}`),
  ];
}

function describe({ hold, lease, mark, finding }) {
  if (hold) return describeHold(hold);
  if (finding) return [`#${finding.id} ${finding.check} (${finding.confidence})`, finding.message];
  if (mark) return [`${mark.kind} at ${fineStamp(mark.start)}`, mark.text];
  if (!lease) return ["Summarised", "Holds far from any finding. Darker is busier."];
  return [
    `${lease.word} of ${lease.job ? jobLabel(lease.job) : "an unknown job"}`,
    periodOf(lease.start, lease.end),
    lease.expires && `expiry ${fineStamp(lease.expires)}`,
  ];
}

export class Chart {
  // `onMove` is called when the reader has panned or zoomed in the chart itself.
  constructor(onChoose, onMove) {
    this.frame = byId("chart");
    this.canvas = this.frame.querySelector("canvas");
    this.pen = this.canvas.getContext("2d");
    this.view = { ...extent, chosen: null, matches: null, spared: [] };
    this.onChoose = onChoose;
    this.onMove = onMove;
    this.targets = [];
    this.drag = { over: true };
    this.frame.addEventListener("scroll", () => this.scroll());
    this.frame.addEventListener("keydown", (event) => this.press(event));
    this.frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    this.canvas.addEventListener("pointerdown", (event) => this.grab(event));
    this.canvas.addEventListener("pointermove", (event) => this.move(event));
    this.canvas.addEventListener("lostpointercapture", () => {
      this.drag.over = true;
    });
    this.canvas.addEventListener("pointerleave", () => this.showTip(null));
    this.canvas.addEventListener("click", (event) => this.click(event));
    this.canvas.addEventListener("dblclick", (event) => this.doubleClick(event));
    for (const kind of ["pointerdown", "scroll"]) document.addEventListener(kind, () => this.hideTappedTip());
    new ResizeObserver(() => this.redraw()).observe(this.frame);
  }

  showSides(names) {
    this.sides = names.map((name) => sides[name]);
    this.layOut();
  }

  // Lanes change height with the period in sight; the one at the top stays where it is.
  layOut() {
    const { scrollTop } = this.frame;
    const anchor = this.bands?.find((band) => band.lane && band.top >= scrollTop + AXIS_HEIGHT);
    const { bands, height } = layBands(this.sides, this.view);
    const moved = anchor && bands.find((band) => band.lane === anchor.lane);
    this.bands = bands;
    byId("extent").style.height = `${height}px`;
    if (moved) this.scrollTo(scrollTop + moved.top - anchor.top);
    this.redraw();
  }

  scrollTo(top) {
    this.frame.scrollTop = top;
    this.ownScroll = this.frame.scrollTop;
  }

  // The event also follows scrollTo, which is no move of the reader's.
  scroll() {
    this.redraw();
    if (this.frame.scrollTop !== this.ownScroll) this.onMove();
    this.ownScroll = this.frame.scrollTop;
  }

  restyle() {
    this.palette = readPalette(this.pen, this.frame);
    this.redraw();
  }

  redraw() {
    this.pending ||= requestAnimationFrame(() => {
      this.pending = 0;
      this.draw();
    });
  }

  draw() {
    const { clientWidth: width, clientHeight: height, scrollTop: scroll } = this.frame;
    Object.assign(this.view, { width, height, scroll });
    Object.assign(this.canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(this.canvas.style, { width: `${width}px`, height: `${height}px` });
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    this.panels = layPanels(this.sides, width);
    this.targets = new Painter(this.pen, this.palette, this.view).paint(this.panels, this.bands);
  }

  setRange(from, to) {
    const margin = Math.max((extent.to - extent.from) * 0.01, SHORTEST_VIEW);
    const span = clamp(to - from, SHORTEST_VIEW, extent.to - extent.from + 2 * margin);
    this.view.from = clamp((from + to - span) / 2, extent.from - margin, extent.to + margin - span);
    this.view.to = this.view.from + span;
    byId("range").textContent = `${periodOf(this.view.from, this.view.to)}.`;
    this.layOut();
  }

  showView({ from, to, top }) {
    this.setRange(from, to);
    this.scrollTo(top);
  }

  showAll() {
    this.setRange(extent.from - SECOND - (extent.to - extent.from), extent.to + SECOND);
  }

  zoom(factor, fraction = 0.5) {
    const { from, to } = this.view;
    const pivot = from + (to - from) * fraction;
    this.setRange(pivot - (pivot - from) * factor, pivot + (to - pivot) * factor);
  }

  pan(fraction) {
    const shift = (this.view.to - this.view.from) * fraction;
    this.setRange(this.view.from + shift, this.view.to + shift);
  }

  // Brings a span, with some time around it, and its lane into sight.
  reveal(start, end, lane) {
    const margin = Math.max((end - start) * 0.2, 2 * SECOND);
    this.setRange(start - margin, end + margin);
    this.revealLane(lane);
  }

  revealLane(lane) {
    const band = lane && this.bands.find((each) => each.lane === lane);
    const { scrollTop, clientHeight } = this.frame;
    if (band && (band.top < scrollTop + AXIS_HEIGHT || band.top + band.height > scrollTop + clientHeight)) {
      this.scrollTo(band.top - (clientHeight + AXIS_HEIGHT - band.height) / 2);
    }
  }

  // Shows the whole of its holds, unless the fault itself would then be too small to see.
  choose(finding) {
    Object.assign(this.view, { chosen: finding, spared: finding.holds });
    const end = finding.end ?? finding.start;
    const reach = end > finding.start ? (end - finding.start) * 6 : Number.POSITIVE_INFINITY;
    const from = finding.holds.reduce((time, hold) => Math.min(time, hold.start), finding.start);
    const to = finding.holds.reduce((time, hold) => Math.max(time, hold.end), end);
    this.reveal(Math.max(from, finding.start - reach), Math.min(to, end + reach), finding.lane);
  }

  // The other holds fade, except those of a finding that is chosen afterwards.
  highlight(holds) {
    Object.assign(this.view, { matches: holds && new Set(holds), spared: [] });
    this.redraw();
  }

  fractionAt({ offsetX }) {
    const panel = this.panels.findLast((each) => each.left <= offsetX) ?? this.panels[0];
    return clamp((offsetX - panel.left) / panel.width, 0, 1);
  }

  targetAt({ offsetX: x, offsetY: y }) {
    const inside = ({ box: [left, top, width, height] }) =>
      x >= left - 1 && x <= left + width + 1 && y >= top && y <= top + height;
    return y > AXIS_HEIGHT ? this.targets.findLast(inside) : undefined;
  }

  showTip(lines, x, y) {
    const tooltip = byId("tooltip");
    tooltip.hidden = !lines;
    if (!lines) return;
    tooltip.textContent = lines.filter(Boolean).join("\n");
    tooltip.style.left = "0";
    tooltip.style.left = `${clamp(x + 14, 0, innerWidth - tooltip.offsetWidth - 20)}px`;
    tooltip.style.top = `${clamp(y + 16, 0, innerHeight - tooltip.offsetHeight - 6)}px`;
  }

  // This shows what hovering would, for those who come to a hold by the keyboard.
  showHoldTip(hold) {
    const { right, top } = this.frame.getBoundingClientRect();
    this.showTip(hold && describeHold(hold), right - 300, top + AXIS_HEIGHT);
  }

  // A finger cannot hover, so what it taps is told of until the next touch or scroll.
  hideTappedTip() {
    if (this.drag.byFinger) this.showTip(null);
  }

  grab(event) {
    this.drag = { x: event.clientX, y: event.clientY, travelled: 0, byFinger: event.pointerType === "touch" };
    this.canvas.setPointerCapture(event.pointerId);
  }

  move(event) {
    const target = this.drag.over && this.targetAt(event);
    this.showTip(target && describe(target), event.clientX, event.clientY);
    if (this.drag.over) return;
    const across = this.drag.x - event.clientX;
    const down = this.drag.y - event.clientY;
    const travelled = this.drag.travelled + Math.hypot(across, down);
    Object.assign(this.drag, { x: event.clientX, y: event.clientY, travelled });
    this.pan(across / this.panels[0].width);
    this.scrollTo(this.frame.scrollTop + down);
    this.onMove();
  }

  click(event) {
    const { travelled, byFinger } = this.drag;
    if (event.detail > 1) return;
    this.beforeClick = { ...this.view, top: this.frame.scrollTop };
    const target = travelled < (byFinger ? 12 : 4) && this.targetAt(event);
    if (!target) return;
    if (byFinger) this.showTip(describe(target), event.clientX, event.clientY);
    const finding = target.finding ?? (!byFinger && target.hold?.findings?.[0]);
    if (finding) this.onChoose(finding);
  }

  // Its first click may have gone to a finding, so the zoom starts from the view before that.
  doubleClick(event) {
    if (this.beforeClick) this.showView(this.beforeClick);
    this.zoom(0.4, this.fractionAt(event));
    this.onMove();
  }

  wheel(event) {
    const across = event.shiftKey ? event.deltaX || event.deltaY : event.deltaX;
    if (event.ctrlKey || event.metaKey) {
      this.zoom(Math.exp(clamp(event.deltaY, -60, 60) / 150), this.fractionAt(event));
    } else if (event.shiftKey || Math.abs(across) > Math.abs(event.deltaY)) {
      this.pan(across / this.panels[0].width);
    } else {
      return;
    }
    event.preventDefault();
    this.onMove();
  }

  press(event) {
    const action = {
      ArrowLeft: () => this.pan(-0.15),
      ArrowRight: () => this.pan(0.15),
      "+": () => this.zoom(0.5),
      "=": () => this.zoom(0.5),
      "-": () => this.zoom(2),
      0: () => this.showAll(),
    }[event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    this.showTip(null);
    action();
    this.onMove();
  }
}
