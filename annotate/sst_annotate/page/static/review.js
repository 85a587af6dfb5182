import { badge, byId, call, counted, element, pagePath, showMessage } from "./common.js";
import { reviewQueue } from "./review-queue.js";
import { isDraft, layoutOf, renderContext, renderMarks, renderNode, renderTree, revealChosen, shownClass } from "./review-tree.js";

const DIGIT_KEYS = 9;

const about = await call("about", null, { patient: true });
const queue = reviewQueue(about, (entry) => request({ route: `sentence?id=${encodeURIComponent(entry.sentence)}`, focus: entry.phrase_id }));

// The open sentence. One that was typed has no `id`, and keeps its text and its other sentences in `typed`.
let view = null;
let chosen = null;
let [marked, anchor] = [null, null];
// Requests go out in order, one at a time. A label shows at once, while other changes wait for their reply.
const outbox = [];
// For each change, the request that reverses it.
const undoing = [];

const labelled = () => [...view.nodes, ...(view.document ? [view.document] : [])];
const canEdit = () => Boolean(view?.id) && outbox.every(({ isShown }) => isShown);

function request(next) {
  const last = outbox.length > 1 && outbox.at(-1);
  if (last?.isShown && next.isShown && last.body.sentence === next.body.sentence) Object.assign(last.body.labels, next.body.labels);
  else if (outbox.push(next) === 1) sendAll();
  renderStatus();
}

async function sendAll() {
  showMessage("notice", "");
  while (outbox.length) {
    const { route, body, focus, words, typed } = outbox[0];
    const reply = await call(route, body, { patient: true });
    outbox.shift();
    if (reply.error) {
      showMessage("notice", reply.error);
      if (body?.sentence) {
        undoing.length = 0;
        outbox.push({ route: `sentence?id=${encodeURIComponent(body.sentence)}` });
      }
    } else if (!outbox.length) {
      if (typed) openTyped({ text: body.text, trees: reply.trees }, 0);
      else open(reply, focus, words);
    }
    if (body?.sentence || route === "add") byId("saving").dataset.last = reply.error ? "Not saved" : "All changes are saved";
  }
  renderStatus();
}

function renderStatus() {
  const isSaving = outbox.some(({ route, body }) => body?.sentence || route === "add");
  byId("saving").textContent = isSaving ? "Saving…" : (byId("saving").dataset.last ?? "");
  byId("sentence").ariaBusy = outbox.some(({ isShown }) => !isShown);
  byId("undo").disabled = !undoing.length;
}

/** Chooses the node over `words`, or the phrase in `focus`, or what was chosen before. */
function open(next, focus, words) {
  const isSame = Boolean(next.id) && next.id === view?.id;
  const wanted = focus ?? (isSame && chosen.phrase_id);
  const span = words ?? (isSame && !focus ? [chosen.start, chosen.end] : []);
  view = next;
  const root = view.nodes.at(-1);
  chosen = view.nodes.find(({ start, end }) => start === span[0] && end === span[1]);
  chosen ??= labelled().find((node) => node.phrase_id === wanted) ?? root;
  // A whole tree is labelled from its words up.
  if (!isSame && view.id && chosen === root && root.origin !== "correction" && (isDraft(root) || !root.votes.length)) {
    chosen = view.nodes.find(isDraft) ?? root;
  }
  if (!isSame || words) marked = null;
  byId("sentence").hidden = false;
  render();
  revealChosen();
  if (!document.activeElement.matches("input") || focus) byId("tree").focus({ preventScroll: true });
}

function openTyped(typed, index) {
  open({ ...typed.trees[index], typed, index });
}

function render() {
  byId("about").textContent = view.id
    ? [view.id, view.split, ...(view.rebracketed ? ["re-bracketed"] : [])].join(" · ")
    : "The model's labels for a text that is not in the treebank";
  byId("text").textContent = view.display;
  renderTree(about, view, chosen, marked, { node: (index) => choose(view.nodes[index]), word: onWord });
  renderNode(about, chosen);
  renderContext(view.document?.sentences.length > 1 ? view.document.display : "", contextChoices());
  for (const id of ["classes", "group", "lift", "undo", "onward"]) byId(id).hidden = !view.id;
  byId("add").hidden = Boolean(view.id);
  byId("restore").hidden = !view.rebracketed;
  byId("accept").hidden = !view.id || !about.has_model;
  byId("accept").disabled = !acceptable().length;
  queue.mark(labelled());
}

function contextChoices() {
  const numbered = (all, isCurrent, onclick) =>
    all.length < 2 ? [] : all.map((each, index) => ({ caption: `Sentence ${index + 1}`, isCurrent: isCurrent(each, index), onclick: () => onclick(each, index) }));
  if (view.typed) return numbered(view.typed.trees, (_, index) => index === view.index, (_, index) => openTyped(view.typed, index));
  const whole = view.document;
  if (!whole || whole.phrase_id === view.nodes.at(-1).phrase_id) return [];
  return [
    { caption: `Document: ${about.styles.at(whole.label).name}`, isCurrent: chosen === whole, onclick: () => choose(whole) },
    ...numbered(whole.sentences, (id) => id === view.id && chosen !== whole, (id) => request({ route: `sentence?id=${encodeURIComponent(id)}` })),
  ];
}

function choose(node) {
  if (!node) return;
  [chosen, marked] = [node, null];
  render();
  revealChosen();
}

/** A mouse drags over words. A finger, which would scroll, taps the first and the last. */
function onWord(event, word) {
  const isMouse = event.pointerType === "mouse";
  if (event.type === "pointerdown") {
    const goesOn = marked && (event.shiftKey || (!isMouse && marked[1] - marked[0] === 1));
    anchor = goesOn ? marked[0] : word;
    if (!isMouse) return;
  } else if (event.type === "pointerenter" ? !(isMouse && event.buttons && anchor !== null) : isMouse) return;
  marked = [Math.min(anchor, word), Math.max(anchor, word) + 1];
  renderMarks(chosen, marked);
}

function markFurther(by) {
  const [start, end] = marked ?? [chosen.start, chosen.end];
  if (start === undefined) return;
  marked = by < 0 ? [Math.max(start - 1, 0), end] : [start, Math.min(end + 1, view.tokens.length)];
  renderMarks(chosen, marked);
}

/** `labels` gives phrase ids their class, or null to lift the correction. */
function setLabels(labels) {
  const nodes = labelled().filter((node) => node.phrase_id in labels);
  const before = Object.fromEntries(nodes.map((node) => [node.phrase_id, node.origin === "correction" ? node.label : null]));
  undoing.push({ route: "labels", body: { sentence: view.id, labels: before }, focus: chosen.phrase_id });
  const isShown = !Object.values(labels).includes(null);
  if (isShown) for (const node of nodes) Object.assign(node, { label: labels[node.phrase_id], origin: "correction" });
  request({ route: "labels", body: { sentence: view.id, labels }, isShown });
}

function setClass(label) {
  if (!canEdit() || !(label >= 0 && label < about.scheme.classes.length)) return;
  const wasDraft = isDraft(chosen);
  setLabels({ [chosen.phrase_id]: label });
  const later = view.nodes.slice(view.nodes.indexOf(chosen));
  choose((wasDraft && [...later, ...view.nodes].find(isDraft)) || chosen);
}

const acceptable = () => view.nodes.filter((node) => isDraft(node) && shownClass(node) >= 0);

function acceptDraft() {
  if (!canEdit() || !acceptable().length) return;
  setLabels(Object.fromEntries(acceptable().map((node) => [node.phrase_id, shownClass(node)])));
  render();
}

function lift() {
  if (canEdit() && chosen.origin === "correction") setLabels({ [chosen.phrase_id]: null });
}

function changeTree(route, body) {
  if (!canEdit()) return;
  const spans = view.nodes.map(({ start, end }) => [start, end]);
  undoing.push({ route: "tree", body: { sentence: view.id, spans }, words: [chosen.start, chosen.end] });
  request({ route, body: { sentence: view.id, ...body }, words: body.words });
}

function group() {
  if (!byId("group").disabled) changeTree("group", { words: marked });
}

function undo() {
  if (undoing.length) request(undoing.pop());
}

function move(key) {
  const index = view.nodes.indexOf(chosen);
  const place = layoutOf(view).placed.at(index);
  const targets = { ArrowLeft: index - 1, ArrowRight: index + 1, ArrowUp: place.parent?.index, ArrowDown: place.left?.index };
  choose(view.nodes[index < 0 ? view.nodes.length - 1 : targets[key]]);
}

const KEYS = {
  a: acceptDraft,
  g: group,
  u: undo,
  n: () => queue.step(1),
  p: () => queue.step(-1),
  "/": () => byId("query").select(),
  Delete: lift,
  Backspace: lift,
  Escape: () => choose(chosen),
  Enter: () => setClass(shownClass(chosen)),
};

function onKey(event) {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  const command = event.ctrlKey || event.metaKey;
  if (!view || event.altKey || (command && key !== "z") || event.target.matches("input")) return;
  if (key === "Enter" && event.target.closest("button, a, summary")) return;
  const digit = key === "/" ? null : (/^Digit([1-9])$/.exec(event.code)?.[1] ?? /^[1-9]$/.exec(key)?.[0]);
  if (event.shiftKey && ["ArrowLeft", "ArrowRight"].includes(key)) markFurther(key === "ArrowLeft" ? -1 : 1);
  else if (key.startsWith("Arrow")) move(key);
  else if (digit) event.repeat || setClass(digit - 1);
  else if (command || key in KEYS) event.repeat || (command ? undo : KEYS[key])();
  else return;
  event.preventDefault();
}

async function offerToCollect() {
  const { uncollected } = await call("../progress", null, { patient: true });
  byId("uncollected").hidden = !uncollected;
  byId("uncollected").firstChild.textContent = `This screen lacks ${counted(uncollected ?? 0, "answer")} from the judges' page.`;
}

byId("treebank").textContent = about.treebank;
byId("back").href = pagePath.replace(/\/review$/, "");
showMessage("caption-note", about.caption_note);
byId("classes").append(
  ...about.scheme.classes.map((name, label) => {
    const key = label < DIGIT_KEYS ? element("kbd", { ariaHidden: "true" }, label + 1) : "";
    return element("button", { type: "button", ariaLabel: name, onclick: () => setClass(label) }, badge(about.styles[label]), " ", name, " ", key);
  }),
);
const TOOLS = {
  accept: acceptDraft,
  group,
  lift,
  undo,
  restore: () => changeTree("tree", { spans: null }),
  onward: () => queue.step(1),
  add: () => outbox.length || request({ route: "add", body: { text: view.typed.text } }),
  collect: () => call("../collect", {}, { patient: true }).then((reply) => (reply.error ? showMessage("notice", reply.error) : location.reload())),
};
for (const [id, act] of Object.entries(TOOLS)) byId(id).onclick = act;
// The keys go on acting on the tree after a click.
for (const id of ["classes", "tools"]) byId(id).addEventListener("click", (event) => event.detail && byId("tree").focus({ preventScroll: true }));
byId("typed").hidden = !about.can_type;
byId("typed").onsubmit = (event) => {
  event.preventDefault();
  request({ route: "draft", body: { text: byId("typed-text").value }, typed: true });
};
addEventListener("keydown", onKey);
addEventListener("beforeunload", (event) => outbox.some(({ body }) => body?.sentence) && event.preventDefault());
renderStatus();
await queue.start();
offerToCollect();
