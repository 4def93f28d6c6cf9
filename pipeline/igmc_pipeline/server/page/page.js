// The visitor's choices stay in this page, and go with each request as a history.
const byId = (id) => document.getElementById(id);
const chosen = new Map(); // item -> {item, title, rating}
let token = "";
let model;

async function ask(path, body) {
  const headers = { "Content-Type": "application/json" };
  if (token) headers.Authorization = `Bearer ${token}`;
  const method = body ? "POST" : "GET";
  const response = await fetch(path, { method, headers, body: JSON.stringify(body) });
  byId("login").hidden = response.status !== 401;
  const answer = await response.json();
  if (response.status === 401) throw new Error(token ? "That is not the token." : "");
  if (!response.ok) throw new Error(`The server says: ${answer.detail}.`);
  return answer;
}

// Answers may arrive out of order, and only that to the latest question is shown.
function latest(question, show) {
  let turns = 0;
  return async () => {
    const turn = ++turns;
    try {
      const answer = await question();
      if (turn !== turns) return;
      byId("problem").textContent = "";
      show(answer);
    } catch (error) {
      const isOffline = error instanceof TypeError;
      byId("problem").textContent = isOffline ? "The server cannot be reached." : error.message;
    }
  };
}

// Text only ever enters the page here, and as text.
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const nameOf = (entry) => entry.title ?? entry.item;
const hasRatings = () => model.feedback === "ratings";
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const rounded = (number, digits) => Number(number.toPrecision(digits));

function levels() {
  if (!hasRatings()) return [1];
  const { low, high } = model;
  const span = high - low;
  if (Number.isInteger(span) && span < 7) return Array.from({ length: span + 1 }, (_, n) => low + n);
  if (high === 5 && low >= 0 && low < 1) return [1, 2, 3, 4, 5];
  return [0, 1, 2, 3, 4].map((step) => rounded(low + (span * step) / 4, 3));
}

function row(entry, note) {
  const buttons = levels().map((rating) => {
    const onclick = () => choose(entry, rating);
    const button = element("button", { onclick }, hasRatings() ? `${rating}` : "I have this");
    Object.assign(button.dataset, { item: entry.item, rating });
    return button;
  });
  const name = element("div", {}, element("bdi", {}, nameOf(entry)), element("small", {}, note));
  const group = element("div", { role: "group", ariaLabel: nameOf(entry) }, ...buttons);
  return element("li", {}, name, group);
}

// Someone at the keyboard keeps their place when the rows around it are replaced.
function fill(id, rows) {
  const buttons = () => [...byId(id).querySelectorAll("button")];
  const place = buttons().indexOf(document.activeElement);
  byId(id).replaceChildren(...rows);
  if (place >= 0) (buttons()[place] ?? byId(`${id}-label`) ?? byId("search")).focus();
  for (const button of document.querySelectorAll("button[data-item]")) {
    button.ariaPressed = chosen.get(button.dataset.item)?.rating === Number(button.dataset.rating);
  }
}

function reason(entry) {
  const own = entry.because_titles ?? entry.because;
  const why = own.length
    ? `Because you ${hasRatings() ? "liked" : "have"} ${own.join(" · ")}`
    : entry.support
      ? `${hasRatings() ? "Rated" : "Chosen"} by ${counted(entry.support, "user")}`
      : "New, and like others that suit you";
  return "prediction" in entry ? `Predicted ${rounded(entry.prediction, 2)}. ${why}` : why;
}

const history = () => [...chosen.values()].map(({ item, rating }) => ({ item, rating }));

const recommend = latest(
  () => ask("recommend", { history: history(), reasons: true }),
  ({ items }) => {
    const basis = chosen.size ? `From your ${counted(chosen.size, "choice")}.` : "For anyone, so far.";
    byId("list-note").textContent = items.length ? basis : "Nothing is left to recommend.";
    fill("list", items.map((entry) => row(entry, reason(entry))));
  },
);

const search = latest(
  () => ask(`items?${new URLSearchParams({ q: byId("search").value, n: 5 })}`),
  ({ items }) => {
    const note = byId("search").value.trim() ? "The best known matches." : "The best known.";
    byId("found-note").textContent = items.length ? note : "No title matches.";
    fill("found", items.map((entry) => row(entry, counted(entry.support, "user"))));
  },
);

function showChoices() {
  const hint = chosen.size ? "Press a choice again to take it back." : "None yet.";
  byId("mine-note").textContent = hint;
  fill("mine", [...chosen.values()].reverse().map((entry) => row(entry, "")));
  recommend();
}

function choose({ item, title }, rating) {
  if (chosen.get(item)?.rating === rating) chosen.delete(item);
  else chosen.set(item, { item, title, rating });
  showChoices();
}

const start = latest(
  () => ask("model"),
  (about) => {
    model = about;
    document.querySelector("main").hidden = false;
    search();
    showChoices();
  },
);

byId("search").addEventListener("input", search);
byId("login").addEventListener("submit", async (event) => {
  event.preventDefault();
  token = byId("token").value.trim();
  await start();
  byId("search").focus();
});
start();
