// The stylesheet's colours, for drawing on a canvas.

export const GROUP_COLOURS = 8;

export const darkScheme = matchMedia("(prefers-color-scheme: dark)");

export const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** A function from a group to its colour. Reading the stylesheet is too slow to do for each dot. */
export function groupColours() {
  const colours = Array.from({ length: GROUP_COLOURS }, (_, index) => colour(`group-${index}`));
  return (group) => colours[group % GROUP_COLOURS];
}

export const groupSwatch = (group) => `dot.group-${group % GROUP_COLOURS}`;
