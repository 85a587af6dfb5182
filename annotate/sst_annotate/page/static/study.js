import { byId, call, showMessage } from "./common.js";

const query = new URLSearchParams(location.search);
// An unfilled placeholder, such as {{%STUDY_ID%}}, names no study.
const platformStudy = /^[\w-]{1,100}$/.exec(query.get("STUDY_ID") ?? "")?.[0];

async function join() {
  const reply = await call("join", { participant: byId("participant").value, study_id: platformStudy });
  showMessage("notice", reply.error);
  if (reply.path) location.replace(`..${reply.path}`);
}

byId("join").onsubmit = (event) => {
  event.preventDefault();
  join();
};

const given = query.get("PROLIFIC_PID") ?? query.get("participant");
if (given) {
  byId("participant").value = given;
  join();
}
