// Contour lines by marching squares.

// A square's corners in order round it, as steps from its first.
const CORNERS = [
  [0, 0],
  [1, 0],
  [1, 1],
  [0, 1],
];

/** Strokes where `heights`, which run along `xs` for each of `ys` in turn, cross `level`. */
export function strokeContour({ ctx, x, y }, xs, ys, heights, level) {
  const corner = (column, row) => [x(xs[column]), y(ys[row]), heights[row * xs.length + column] - level];
  ctx.beginPath();
  for (let row = 0; row < ys.length - 1; row++) {
    for (let column = 0; column < xs.length - 1; column++) {
      const corners = CORNERS.map(([across, up]) => corner(column + across, row + up));
      let crossings = 0;
      corners.forEach(([fromX, fromY, from], side) => {
        const [toX, toY, to] = corners[(side + 1) % 4];
        if (from < 0 === to < 0) return;
        const share = from / (from - to);
        ctx[crossings++ % 2 ? "lineTo" : "moveTo"](fromX + share * (toX - fromX), fromY + share * (toY - fromY));
      });
    }
  }
  ctx.stroke();
}
