// Loading pictures once, and drawing the marks that go on them.

import { request } from "./server.js";

const loads = new Map();

/** `{ready}` at first; once that promise settles, also `{value}` or `{error}`. */
function once(url, decode) {
  if (!loads.has(url)) {
    const load = {};
    load.ready = request(url).then(decode).then(
      (value) => (load.value = value),
      (error) => (load.error = error.message),
    );
    loads.set(url, load);
  }
  return loads.get(url);
}

/** Its value is `{image, square, aligned}`, where `square` is the left, top and side in the lesions' pixels. */
export const picture = (url) =>
  once(url, async (response) => {
    const image = new Image();
    await new Promise((resolve, reject) => {
      image.onload = resolve;
      image.onerror = () => reject(new Error("The picture is damaged."));
      response.blob().then((blob) => (image.src = URL.createObjectURL(blob)), reject);
    });
    return { image, ...JSON.parse(response.headers.get("X-Placing")) };
  });

export const json = (url) => once(url, (response) => response.json());

/** A spot as shares of a square's side. */
export const within = ([left, top, side], { x, y }) => ({ x: (x - left) / side, y: (y - top) / side });

/** Where a spot of a photograph lies in the mosaic, between the nodes of that photograph's grid. */
export function throughGrid({ square, rows }, spot) {
  const cells = rows.length - 1;
  const [[column, across], [row, down]] = Object.values(within(square, spot)).map((share) => {
    const cell = Math.max(0, Math.min(cells - 1, Math.floor(share * cells)));
    return [cell, share * cells - cell];
  });
  const mix = (from, to, share) => from.map((value, axis) => value + (to[axis] - value) * share);
  const along = (nodes) => mix(nodes[column], nodes[column + 1], across);
  const [x, y] = mix(along(rows[row]), along(rows[row + 1]), down);
  return { x, y };
}

export function drawMark(context, { outline, colour, edge }, x, y, radius, width) {
  context.beginPath();
  for (const stroke of outline) {
    stroke.forEach(([dx, dy], index) => context[index ? "lineTo" : "moveTo"](x + dx * radius, y + dy * radius));
    context.closePath();
  }
  context.lineCap = context.lineJoin = "round";
  for (const [style, extra] of [[edge, 2], [colour, 0]]) {
    context.strokeStyle = style;
    context.lineWidth = width + extra;
    context.stroke();
  }
}
