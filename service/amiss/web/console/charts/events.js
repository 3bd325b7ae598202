// Events, such as deploys, as dashed lines over a chart.

import { colour } from "./colours.js";
import { isWithin } from "./ranges.js";

/** The room above a chart that names them. */
export const NAME_PIXELS = 20;
const FEWEST_LETTERS = 7;

/** `events` are in order. Each name has the room up to the next event, or else back to the name before it. */
export function drawEvents(chart, events, withNames) {
  const { ctx, bbox: box, scales } = chart;
  const [unit, ink] = [uPlot.pxRatio, colour("event")];
  const shown = events.filter(({ x }) => isWithin([scales.x.min, scales.x.max], x));
  const places = shown.map(({ x }) => chart.valToPos(x, "x", true));
  const [top, gap] = [withNames ? 2 * unit : box.top, 5 * unit];
  let taken = 0;
  ctx.save();
  Object.assign(ctx, {
    fillStyle: ink,
    strokeStyle: ink,
    lineWidth: 1.5 * unit,
    textAlign: "left",
    textBaseline: "top",
  });
  ctx.font = `600 ${11 * unit}px ${getComputedStyle(document.body).fontFamily}`;
  ctx.setLineDash([4 * unit, 3 * unit]);
  places.forEach((place, at) => {
    ctx.stroke(new Path2D(`M${place} ${top}V${box.top + box.height}`));
    const [before, after] = [place - taken, (places[at + 1] ?? ctx.canvas.width) - place].map((room) => room - 2 * gap);
    const goesAfter = after >= Math.min(before, ctx.measureText(shown[at].text).width);
    const text = withNames ? shortened(ctx, shown[at].text, goesAfter ? after : before) : "";
    const { width } = ctx.measureText(text);
    ctx.fillText(text, goesAfter ? place + gap : place - gap - width, top + unit);
    taken = goesAfter ? place + gap + width : place;
  });
  ctx.restore();
}

/** As much of the text as fits in `width`, unless that is too little to tell anything. */
function shortened(ctx, text, width) {
  const fitting = Math.floor((text.length * width) / ctx.measureText(text).width);
  return fitting >= text.length ? text : fitting < FEWEST_LETTERS ? "" : `${text.slice(0, fitting - 2)}…`;
}
