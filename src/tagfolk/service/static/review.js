import { checked } from "./live.js";

const STATES = { accept: "accepted", reject: "rejected", undo: "waiting" };
const LABELS = { accepted: "Accepted", rejected: "Rejected", waiting: "" };

const cards = [...document.querySelectorAll(".suggestion")];
const more = document.getElementById("more");
const decided = [];
let place = 0;
// Decisions go out one at a time, so that an undo cannot overtake what it undoes.
let sending = Promise.resolve();

// The place after the last card is the link to more.
function moveTo(next) {
  place = Math.max(0, Math.min(next, cards.length));
  const target = cards[place] ?? more;
  target.focus({ preventScroll: true });
  target.scrollIntoView({ block: "nearest" });
}

function count(state, change) {
  const tally = document.getElementById(state);
  tally.dataset.count = Number(tally.dataset.count) + change;
  tally.textContent = Number(tally.dataset.count).toLocaleString("en");
}

function show(card, state) {
  count(card.dataset.state, -1);
  count(state, 1);
  // Decided posts leave the queue, so the next page starts that much earlier.
  const url = new URL(more.href);
  const shift = (state === "waiting") - (card.dataset.state === "waiting");
  url.searchParams.set("start", Number(url.searchParams.get("start")) + shift);
  more.href = url;
  card.dataset.state = state;
}

async function send(card, decision) {
  const body = new URLSearchParams([...new FormData(card), ["decision", decision]]);
  const failure = card.querySelector(".failure");
  try {
    await checked(fetch("/review", { method: "POST", body }));
    show(card, STATES[decision]);
    failure.textContent = "";
  } catch (error) {
    failure.textContent = `Not stored: ${error.message}`;
    moveTo(cards.indexOf(card));
  }
  card.querySelector("output").value = LABELS[card.dataset.state];
}

function decide(card, decision) {
  if (!card) return;
  if (decided.includes(card)) decided.splice(decided.indexOf(card), 1);
  if (decision !== "undo") decided.push(card);
  sending = sending.then(() => send(card, decision));
  moveTo(cards.indexOf(card) + (decision === "undo" ? 0 : 1));
}

const KEYS = {
  a: () => decide(cards[place], "accept"),
  r: () => decide(cards[place], "reject"),
  u: () => decide(decided.includes(cards[place]) ? cards[place] : decided.at(-1), "undo"),
  j: () => moveTo(place + 1),
  k: () => moveTo(place - 1),
};

if (cards.length) {
  for (const card of cards) {
    card.addEventListener("focusin", () => (place = cards.indexOf(card)));
    card.addEventListener("submit", (event) => {
      event.preventDefault();
      decide(card, event.submitter.value);
    });
  }
  more.addEventListener("click", (event) => {
    event.preventDefault();
    sending.then(() => location.assign(more.href));
  });
  document.addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    // A key held down moves on, but decides only once.
    if (event.ctrlKey || event.metaKey || event.altKey || (event.repeat && "aru".includes(key))) return;
    KEYS[key]?.();
  });
  cards[0].focus({ preventScroll: true });
}
