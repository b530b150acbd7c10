import { follow } from "./live.js";

follow(document.getElementById("draft"), ["evidence", "results"], (body, signal) =>
  fetch("/", { method: "POST", body, signal }),
);

// Pointing at a tag or a keyphrase leaves only its own words marked.
function light(target) {
  const owner = target?.closest("[data-lights]")?.dataset.lights;
  for (const mark of document.querySelectorAll("#evidence p mark")) {
    mark.classList.toggle("dimmed", Boolean(owner) && !mark.dataset.for.split(" ").includes(owner));
  }
}

for (const type of ["pointerover", "focusin"]) {
  document.addEventListener(type, (event) => light(event.target));
}
