import { follow } from "./live.js";

const form = document.getElementById("filters");
if (form) {
  follow(form, ["results"], (fields, signal) => {
    history.replaceState(null, "", `?${fields}`);
    return fetch(location.href, { signal });
  });
}
