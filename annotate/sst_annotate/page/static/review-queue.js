// The list beside the tree: one of the queues, narrowed by the search.
import { badge, byId, call, counted, element, showMessage } from "./common.js";

const TYPING_MS = 250;
// Of about a second each. A slow model's first doubts should not wait for all the rest.
const READING_ROUNDS = 8;
const EXPLANATIONS = {
  disputed: ["label", "in dispute, the widest first", "The judges disagree on no label."],
  doubted: ["label", "that the model doubts", "The model doubts no label"],
  drafts: ["sentence", "with nodes to label", "People have labelled every node."],
  corrected: ["correction", "of labels and trees", "Nothing has been corrected."],
  all: ["sentence", "found", "No sentence matches."],
};

/** `open(entry)` is called for the entry that is chosen. */
export function reviewQueue({ styles, has_model: hasModel }, open) {
  const kinds = [...byId("kinds").children];
  let [kind, entries, current, loads, typing] = ["all", [], -1, 0, null];

  function entryButton(entry, index) {
    const differs = entry.model && entry.model.label !== entry.label;
    const model = differs ? [element("small", {}, "model"), badge(styles[entry.model.label])] : [];
    const properties = { type: "button", className: entry.isDone ? "done" : "", ariaCurrent: index === current, title: entry.display };
    const parts = [badge(styles.at(entry.label)), element("bdi", {}, entry.display), ...model];
    return element("button", { ...properties, onclick: () => choose(index) }, ...parts);
  }

  const render = () => byId("entries").replaceChildren(...entries.map(entryButton));

  function choose(index) {
    current = index;
    render();
    const [list, shown] = [byId("list"), byId("entries").children[index]];
    const below = shown.getBoundingClientRect().bottom - list.getBoundingClientRect().bottom;
    list.scrollTop += Math.max(below, Math.min(0, shown.getBoundingClientRect().top - list.getBoundingClientRect().top));
    open(entries[index]);
  }

  /** Entries that were dealt with have left their queue on the server, so they do not count towards the offset. */
  async function load(chosenKind, { more = false } = {}) {
    const [turn, query] = [++loads, byId("query").value];
    const kept = more ? entries : [];
    const offset = kept.filter((entry) => !entry.isDone || ["all", "corrected"].includes(kind)).length;
    kind = chosenKind;
    for (const button of kinds) button.ariaPressed = button.value === kind;
    for (let round = 1; ; round++) {
      const reply = await call(`queue?${new URLSearchParams({ kind, query, offset })}`, null, { patient: true });
      if (turn !== loads) return;
      if (reply.error) return showMessage("notice", reply.error);
      if (reply.unread && round < READING_ROUNDS) {
        byId("total").textContent = `The model is reading. Sentences to go: ${reply.unread.toLocaleString()}`;
        continue;
      }
      const isNew = (entry) => !kept.some((old) => old.sentence === entry.sentence && old.phrase_id === entry.phrase_id);
      [entries, current] = [[...kept, ...reply.entries.filter(isNew)], more ? current : -1];
      const [noun, some, none] = EXPLANATIONS[kind];
      const nothing = query.trim() && kind !== "all" ? "Nothing in this queue matches. Try All." : none;
      byId("total").textContent = reply.total ? `${counted(reply.total, noun)} ${some}` : nothing;
      if (reply.unread) byId("total").append(` so far. Choose Doubted again to read more of the other ${counted(reply.unread, "sentence")}.`);
      byId("more").hidden = offset + reply.entries.length >= reply.total;
      return render();
    }
  }

  async function show(chosenKind) {
    await load(chosenKind);
    if (entries.length && current < 0) choose(0);
    return entries.length > 0;
  }

  for (const button of kinds) button.onclick = () => show(button.value);
  kinds.find((button) => button.value === "doubted").hidden = !hasModel;
  byId("more").onclick = () => load(kind, { more: true });
  byId("query").oninput = () => {
    clearTimeout(typing);
    typing = setTimeout(() => load("all"), TYPING_MS);
  };
  byId("query").onkeydown = ({ key }) => {
    if (key !== "Enter") return;
    clearTimeout(typing);
    show("all");
  };

  return {
    /** Open the first queue that holds anything, unless the owner has begun to search. */
    async start() {
      for (const first of ["disputed", "drafts", "all"]) {
        const turn = loads + 1;
        if (byId("query").value || (await show(first)) || turn !== loads) return;
      }
    },
    async step(by) {
      if (current + by >= entries.length && !byId("more").hidden) await load(kind, { more: true });
      if (entries[current + by]) choose(current + by);
    },
    /** Show these nodes' labels in the entries that stand for them. */
    mark(nodes) {
      for (const entry of entries) {
        const node = nodes.find((each) => each.phrase_id === entry.phrase_id);
        if (node) Object.assign(entry, { label: node.label, isDone: kind !== "corrected" && node.origin === "correction" });
      }
      render();
    },
  };
}
