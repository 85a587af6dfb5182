// Drawing a tree as SVG, for the report and for the review screen.
const [RADIUS, WORD_GAP, MARGIN, SMALLEST_SCALE] = [13, 14, 24, 0.7];
const [LEVEL, LEAST_LEVEL] = [32, 19];
const WORD_FONT = "15px system-ui, sans-serif";
const RIM_COLOUR = "#666";
const RIMS = { model: { "stroke-width": 2.5, "stroke-dasharray": "3 3" }, correction: { stroke: "#1f9d55", "stroke-width": 3.5 } };

/** Strings among the children become text nodes, so nothing is ever read as HTML. */
export function make(tag, attributes = {}, ...children) {
  const node = tag.startsWith("svg:")
    ? document.createElementNS("http://www.w3.org/2000/svg", tag.slice(4))
    : document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}

const ruler = Object.assign(make("canvas").getContext("2d"), { font: WORD_FONT });

/**
 * The place of each node, from their lengths in post-order. A parent follows its children, so a stack finds them.
 * The levels move closer together if they would be higher than `room`.
 */
export function layOut(words, lengths, room = Infinity) {
  const [placed, stack] = [[], []];
  let [word, edge] = [0, MARGIN];
  lengths.forEach((length, index) => {
    if (length === 1) {
      const width = Math.max(ruler.measureText(words[word]).width, 2 * RADIUS) + WORD_GAP;
      placed.push({ index, start: word, end: ++word, x: edge + width / 2, width, level: 0 });
      edge += width;
    } else {
      const [left, right] = stack.splice(-2);
      const level = 1 + Math.max(left.level, right.level);
      placed.push({ index, start: left.start, end: right.end, x: (left.x + right.x) / 2, level, left, right });
      left.parent = right.parent = placed.at(-1);
    }
    stack.push(placed.at(-1));
  });
  const step = Math.max(LEAST_LEVEL, Math.min(LEVEL, room / (stack[0].level + 1)));
  for (const place of placed) place.y = MARGIN + (stack[0].level - place.level) * step;
  return { words, placed, width: edge + MARGIN, baseline: placed[0].y + RADIUS + 20 };
}

/** A node in its class's style. A small square gives the model's class, and a dashed rim marks a model's label. */
export function nodeShape({ x, y }, style, { modelStyle, origin }) {
  const rim = RIMS[origin];
  const shape = make(
    "svg:g",
    { class: "node", transform: `translate(${x} ${y})`, "aria-label": style.name },
    make("svg:circle", { r: RADIUS, fill: style.fill, stroke: RIM_COLOUR, ...rim }),
    make("svg:text", { fill: style.ink }, style.mark),
  );
  if (modelStyle) {
    shape.append(
      make("svg:rect", { x: 6, y: -21, width: 20, height: 15, rx: 2, fill: modelStyle.fill, stroke: RIM_COLOUR }),
      make("svg:text", { x: 16, y: -13.5, class: "small", fill: modelStyle.ink }, modelStyle.mark),
    );
  }
  return shape;
}

/** The edges and words of a layout, with a shape for each node. */
export function treePicture({ words, placed, width, baseline }, shapes) {
  const edges = placed.map(({ left, right, y }) => (left ? `M${left.x} ${left.y}V${y}H${right.x}V${right.y}` : ""));
  const picture = make("svg:svg", { viewBox: `0 0 ${width} ${baseline + 12}` }, make("svg:path", { d: edges.join("") }));
  Object.assign(picture.style, { maxWidth: `${width}px`, minWidth: `${width * SMALLEST_SCALE}px` });
  for (const place of placed) {
    picture.append(shapes[place.index]);
    if (!place.left) picture.append(make("svg:text", { class: "word", x: place.x, y: baseline }, words[place.start]));
  }
  return picture;
}
