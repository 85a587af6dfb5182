// Drawing the open sentence, and the facts of its chosen node.
import { badge, byId, describe, element, showMessage } from "./common.js";
import { layOut, make, nodeShape, treePicture } from "./tree.js";

const RING_RADIUS = 18;
// The height of the words, the node's facts and the buttons, which should stay in view with the tree.
const AROUND_THE_TREE = 440;
const SIDE_ROOM = 60;
const ORIGINS = { correction: "your correction", votes: "from the votes", source: "from the source", model: "a model's draft" };

export const isDraft = (node) => node.label < 0 || node.origin === "model";

/** The class that a node shows: its label, or else the model's. */
export const shownClass = (node) => (node.label < 0 ? (node.model?.label ?? -1) : node.label);

export const layoutOf = ({ tokens, nodes }) => layOut(tokens, nodes.map(({ start, end }) => end - start), innerHeight - AROUND_THE_TREE);

/** `marked` is a range of words or null, and `on` has the handlers `node(index)` and `word(event, index)`. */
export function renderTree({ styles }, view, chosen, marked, on) {
  const layout = layoutOf(view);
  const shapes = view.nodes.map((node, index) => {
    const modelStyle = node.model && node.model.label !== shownClass(node) ? styles[node.model.label] : null;
    const origin = isDraft(node) && shownClass(node) >= 0 ? "model" : node.origin;
    const shape = nodeShape(layout.placed[index], styles.at(shownClass(node)), { modelStyle, origin });
    shape.onclick = () => on.node(index);
    return shape;
  });
  const picture = treePicture(layout, shapes);
  const boxes = layout.placed.filter((place) => !place.left).map(({ x, width, start }) => {
    const box = make("svg:rect", { class: "word-box", x: x - width / 2, y: layout.baseline - 18, width, height: 27 });
    box.onpointerdown = box.onpointerenter = box.onclick = (event) => on.word(event, start);
    return box;
  });
  const place = layout.placed[view.nodes.indexOf(chosen)];
  picture.prepend(...boxes, place ? make("svg:circle", { class: "ring", cx: place.x, cy: place.y, r: RING_RADIUS }) : "");
  const { scrollLeft } = byId("tree");
  byId("tree").replaceChildren(picture);
  byId("tree").scrollLeft = scrollLeft;
  renderMarks(chosen, marked);
}

export function renderMarks(chosen, marked) {
  byId("tree").querySelectorAll(".word-box").forEach((box, word) => {
    box.classList.toggle("under", chosen.start <= word && word < chosen.end);
    box.classList.toggle("marked", Boolean(marked) && marked[0] <= word && word < marked[1]);
  });
  byId("group").disabled = !marked || marked[1] - marked[0] < 2;
}

/** Scrolls the tree's own box, and never the page. */
export function revealChosen() {
  const ring = byId("tree").querySelector(".ring")?.getBoundingClientRect();
  const box = byId("tree").getBoundingClientRect();
  if (ring) byId("tree").scrollLeft += Math.min(0, ring.left - box.left - SIDE_ROOM) + Math.max(0, ring.right - box.right + SIDE_ROOM);
}

export function renderNode({ scheme, styles, has_model: hasModel }, node) {
  const named = (label) => [badge(styles.at(label)), " ", styles.at(label).name];
  const aside = (words) => element("small", {}, ` ${words}`);
  const vote = ({ value, judge }) => element("span", {}, describe(scheme, value), judge ? aside(judge) : "");
  const counts = (node.counts ?? []).flatMap((count, label) => (count ? [element("span", {}, ...named(label), ` ×${count}`)] : []));
  const votes = counts.length ? counts : node.votes.map(vote);
  byId("phrase").textContent = node.sentences ? "The whole document" : node.display;
  byId("label").replaceChildren(...named(node.label), node.origin ? aside(`· ${ORIGINS[node.origin]}`) : "");
  byId("votes").replaceChildren(...(votes.length ? votes : ["none"]));
  byId("model").replaceChildren(...(node.model ? [...named(node.model.label), aside(`· ${node.model.percent}%`)] : ["–"]));
  byId("model").hidden = byId("model-heading").hidden = !hasModel;
  [...byId("classes").children].forEach((button, label) => (button.ariaPressed = label === node.label));
  byId("lift").disabled = node.origin !== "correction";
}

/** A sentence's document, or the other sentences of a typed text. `choices` are the buttons below it. */
export function renderContext(text, choices) {
  byId("document").hidden = !choices.length;
  showMessage("document-text", text);
  byId("siblings").replaceChildren(
    ...choices.map(({ caption, isCurrent, onclick }) => element("button", { type: "button", ariaPressed: isCurrent, onclick }, caption)),
  );
}
