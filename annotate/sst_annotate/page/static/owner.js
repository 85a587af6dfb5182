import { badge, byId, call, counted, describe, element, pagePath, pause, showMessage } from "./common.js";

const REFRESH_MS = 10_000;
const MOST_JUDGES = 200;
const FILTER_FROM = 12;
const NONE = "–";

let progress = null;

const address = (path) => (progress.public_url ? progress.public_url + path : new URL(`..${path}`, location.href).href);
const text = (content, className = "") => element("td", { className: `text ${className}` }, element("bdi", {}, content));
const number = (content) => element("td", { className: "number" }, content?.toLocaleString() ?? NONE);
const percent = (share) => (share === null ? null : `${Math.round(100 * share)}%`);
const money = (amount) => amount?.toLocaleString(undefined, { minimumFractionDigits: 2, maximumFractionDigits: 2 });
const row = (...cells) => element("tr", {}, ...cells);

function tell(id, message, isWarning = false) {
  showMessage(id, message);
  byId(id).classList.toggle("warning", isWarning);
  byId(id).scrollIntoView({ block: "nearest" });
}

/** Change something, say under `id` what came of it, and return whether it was done. */
async function change(id, route, body, describeReply) {
  tell(id, "Working…");
  const reply = await call(route, body, { patient: true });
  await refresh();
  tell(id, reply.error ?? describeReply(reply), Boolean(reply.error));
  return !reply.error;
}

function button(caption, name, onclick) {
  return element("button", { type: "button", onclick, ariaLabel: `${caption}: ${name}` }, caption);
}

/** The link is shown too, as only a page on HTTPS or on this machine may use the clipboard. */
function copyButton(id, name, path) {
  return button("Copy link", name, async () => {
    const isCopied = await navigator.clipboard?.writeText(address(path)).then(() => true, () => false);
    tell(id, `${isCopied ? "Copied the link" : "The link"} for ${name}: ${address(path)}`);
  });
}

function judgeActions({ id, name, path, study, stopped }) {
  const act = (route, describeReply) => change("judge-message", `judges/${id}/${route}`, {}, describeReply);
  const relabelled = (reply) => `${counted(reply.labels_changed, "label")} changed.`;
  const renew = () =>
    confirm(`End the present link of ${name}, and make a new one?`) &&
    act("renew", (reply) => `The old link has ended. The new link for ${name}: ${address(reply.path)}`);
  return element(
    "td",
    { className: "actions" },
    ...(study ? [] : [element("a", { href: address(path), target: "_blank" }, "Open")]),
    copyButton("judge-message", name, path),
    button("Renew", name, renew),
    stopped
      ? button("Reinstate", name, () => act("reinstate", (reply) => `${name} counts again. ${relabelled(reply)}`))
      : button("Stop", name, () => act("stop", (reply) => `${name} is stopped. ${relabelled(reply)}`)),
  );
}

function standing({ study, stopped, finished, last_vote: last }) {
  const { name, code } = progress.studies.find(({ id }) => id === study) ?? {};
  const when = last && new Date(1000 * last).toLocaleString(undefined, { dateStyle: "short", timeStyle: "short" });
  const status = stopped ? "stopped" : finished ? "finished" : when ? `last answer ${when}` : "not begun";
  return study ? `${status}, in ${name || code}` : status;
}

const JUDGE_COLUMNS = {
  Name: (judge) => text(judge.name),
  Answers: (judge) => number(judge.quota ? `${judge.votes} of ${judge.quota}` : judge.votes),
  Agreement: (judge) => number(percent(judge.agreement)),
  Bias: (judge) => number(judge.bias?.toLocaleString(undefined, { signDisplay: "exceptZero", maximumFractionDigits: 1 })),
  "Gold right": (judge) => number(percent(judge.gold_accuracy)),
  "Median time": (judge) => number(judge.median_seconds === null ? null : `${judge.median_seconds.toFixed(1)} s`),
  Flags: (judge) => text(judge.flags.join(", "), "flags"),
  Status: (judge) => text(standing(judge), "standing"),
  "": judgeActions,
};

function studyActions({ id, name, code, path, open }) {
  const title = name || code;
  const outcome = open ? "takes no new participants. Those who joined can finish." : "is open.";
  const toggle = () => change("study-message", `studies/${id}`, { open: !open }, () => `The study ${title} ${outcome}`);
  const buttons = [copyButton("study-message", title, path), button(open ? "Close" : "Reopen", title, toggle)];
  return element("td", { className: "actions" }, ...buttons);
}

const STUDY_COLUMNS = {
  Name: (study) => text(study.name || "(no name)"),
  Code: (study) => text(study.code, "code"),
  Quota: (study) => number(study.quota),
  Joined: (study) => number(study.joined),
  Finished: (study) => number(study.finished),
  Link: (study) => text(study.open ? address(study.path) : "closed", "study-link"),
  "": studyActions,
};

/** The focus stays on the same button, so that a refresh does not interrupt someone at the keyboard. */
function fillTable(id, headingsId, columns, records) {
  const focused = byId(id).contains(document.activeElement) && document.activeElement.ariaLabel;
  const rows = records.map((record) => {
    const cells = Object.entries(columns).map(([heading, cellOf]) => {
      const cell = cellOf(record);
      cell.dataset.heading = heading;
      cell.classList.toggle("blank", ["", NONE].includes(cell.textContent));
      return cell;
    });
    return element("tr", { className: record.stopped ? "stopped" : "" }, ...cells);
  });
  const headings = [...(rows[0]?.cells ?? [])].map(({ dataset, classList }) =>
    element("th", { className: classList.contains("number") ? "number" : "" }, dataset.heading),
  );
  byId(headingsId).replaceChildren(...headings);
  byId(id).replaceChildren(...rows);
  if (focused) [...byId(id).querySelectorAll("button")].find((each) => each.ariaLabel === focused)?.focus({ preventScroll: true });
}

function renderJudges() {
  const typed = byId("judge-filter").value.trim().toLowerCase();
  const found = progress.judges.filter((judge) => judge.name.toLowerCase().includes(typed));
  if (found.length > MOST_JUDGES) found.sort((one, other) => other.flags.length - one.flags.length);
  fillTable("judges", "judge-headings", JUDGE_COLUMNS, found.slice(0, MOST_JUDGES));
  byId("judge-filter").hidden = progress.judges.length < FILTER_FROM;
  const cut = `These are ${MOST_JUDGES} of ${found.length.toLocaleString()}, the flagged first. Type a name to find another.`;
  showMessage("judge-count", found.length > MOST_JUDGES ? cut : "");
}

function renderSummary() {
  const { votes, missing, budget, budget_left: left } = progress;
  Object.assign(byId("progress"), { max: Math.max(votes + missing, 1), value: votes });
  const wanted = missing ? `${missing.toLocaleString()} more wanted for ${counted(progress.unfinished_phrases, "phrase")}` : "no more wanted";
  byId("summary").textContent = `${votes.toLocaleString()} ${votes === 1 ? "vote is" : "votes are"} in, with ${wanted}.`;
  const figures = {
    "to collect": progress.uncollected,
    "votes in all, with imports": progress.treebank_votes === votes ? null : progress.treebank_votes,
    "gold answers": progress.gold_answers || null,
    [`answers left of ${budget?.toLocaleString()}`]: left,
    "money spent": money(progress.spent),
    "money left": money(progress.money_left),
    "to pay, without stopped judges": progress.owed === progress.spent ? null : money(progress.owed),
  };
  const shown = Object.entries(figures).filter(([, figure]) => (figure ?? null) !== null);
  byId("figures").replaceChildren(
    ...shown.map(([caption, figure]) => element("div", {}, element("strong", {}, figure.toLocaleString()), caption)),
  );
  const spent = "The budget is spent, so judges get no more phrases. To go on, start the server again with a new one.";
  showMessage("budget", left === 0 ? spent : "");
}

function renderVotes() {
  const { scheme, styles, classes } = progress;
  const bar = (count) => element("td", {}, element("progress", { max: Math.max(...classes, 1), value: count }));
  const named = (index) => element("td", {}, badge(styles[index]), " ", scheme.classes[index]);
  byId("classes").replaceChildren(...classes.map((count, index) => row(named(index), number(count), bar(count))));
  showMessage("caption-note", progress.caption_note);
  const answer = (vote) => element("td", {}, badge(styles[vote.class]), " ", describe(scheme, vote.value));
  byId("latest").replaceChildren(...progress.latest.map((vote) => row(text(vote.display), answer(vote), text(vote.judge))));
}

async function refresh() {
  const reply = await call("progress", null, { patient: true });
  if (reply.error) return showMessage("problem", reply.error);
  progress = reply;
  byId("treebank").textContent = progress.treebank;
  renderSummary();
  renderJudges();
  fillTable("studies", "study-headings", STUDY_COLUMNS, progress.studies);
  renderVotes();
}

byId("review").href = `${pagePath}/review`;
byId("payments").href = `${pagePath}/payments.csv`;
byId("judge-filter").oninput = renderJudges;

byId("collect").onclick = () =>
  change("collect-message", "collect", {}, ({ added, withdrawn, votes }) => {
    const out = withdrawn ? ` and withdrew ${withdrawn.toLocaleString()}` : "";
    return `Added ${counted(added, "answer")}${out}. The treebank now holds ${votes.toLocaleString()}.`;
  });

byId("invite").onsubmit = async (event) => {
  event.preventDefault();
  const outcome = (reply) => `${reply.new ? `The link for ${reply.name}` : `${reply.name} has a link already`}: ${address(reply.path)}`;
  if (await change("invite-message", "judges", { name: byId("new-name").value }, outcome)) byId("new-name").value = "";
};

byId("study-form").onsubmit = async (event) => {
  event.preventDefault();
  const fields = Object.fromEntries(new FormData(event.target));
  const fewer = ({ practice }) => (practice < fields.practice ? ` The gold phrases allow a practice round of only ${practice}.` : "");
  const outcome = (reply) => `The study is open, with the code ${reply.code}.${fewer(reply)} Its link: ${address(reply.path)}`;
  if (!(await change("study-message", "studies", fields, outcome))) return;
  event.target.reset();
  byId("new-study").open = false;
};

for (;;) {
  if (!progress || !document.hidden) await refresh();
  await pause(REFRESH_MS);
}
