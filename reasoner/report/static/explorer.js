// The three tabs (predictions, suggestions and verdicts), the selected fact's evidence, and the keyboard shortcuts.

import { NameCombobox } from "./combobox.js";
import { createElement, createLatestRequestSender, getElement, sendRequest, showError } from "./page.js";

const ROLES = ["head", "relation", "tail"];
const VERDICTS = ["accepted", "rejected"];
const PREDICTION_COUNT = 20;
const POLL_INTERVAL_MS = 400;
const SEARCH_GROWTH_FACTOR = 4;

const comboboxes = Object.fromEntries(ROLES.map((role) => [role, new NameCombobox(role)]));
const tabs = Object.fromEntries(
  ["ask", "review", "verdicts"].map((name) => [name, { rows: [], notes: [], selectedIndex: 0 }]),
);
const fetchPredictions = createLatestRequestSender();
const fetchSuggestions = createLatestRequestSender();
const fetchEvidence = createLatestRequestSender();
const fetchScores = createLatestRequestSender();
const undoStack = [];
let activeTab = tabs.ask;
let verdictRows = new Map(); // by `getKey`
let verdictQueue = Promise.resolve();
let lastMaxQueries = 0; // 0 until the first search
let pollTimer;

const getTriple = (row) => Object.fromEntries(ROLES.map((role) => [role, row[role]]));
const getKey = (row) => JSON.stringify(getTriple(row));
const getVerdict = (row) => verdictRows.get(getKey(row))?.verdict ?? null;
const getBadgeText = (row) => getVerdict(row) ?? ["known", "mirror"].find((column) => row[column]) ?? "";
const getSelectedRow = () => activeTab.rows[activeTab.selectedIndex];
const buildJsonOptions = (method, body) => ({
  method,
  body: JSON.stringify(body),
  headers: { "Content-Type": "application/json" },
});

/** Returns an event listener that clears the previous error, runs `action`, and displays any error that it throws. */
const createListener = (action) => async (event) => {
  event?.preventDefault();
  showError(null);
  try {
    await action(event);
  } catch (error) {
    showError(error);
  }
};

function setTabContent(tab, { rows, notes }, displayedRoles = ROLES) {
  Object.assign(tab, { rows, notes, displayedRoles, selectedIndex: 0 });
  if (tab === activeTab) renderActiveTab();
}

function renderActiveTab() {
  getElement("rows").replaceChildren(...activeTab.rows.map(renderRow));
  getElement("notes").replaceChildren(...activeTab.notes.map((note) => createElement("p", "", note)));
  getElement("start").hidden = activeTab !== tabs.ask || activeTab.rows.length > 0;
  selectRow(activeTab.selectedIndex);
}

function renderRow(row, index) {
  const roles = activeTab.displayedRoles;
  const labels = roles.map((role) => createElement("span", role === "relation" ? role : "entity", row[`${role}_label`]));
  const fact = createElement("span", roles.length > 1 ? "fact" : "", ...labels.flatMap((label) => [label, " "]));
  const item = createElement("li", "", createElement("span", "rank", `${index + 1}`), fact, createElement("span", "badge"));
  if ("probability" in row) {
    const probability = createElement("span", "row-probability");
    showProbability(probability, row);
    probability.title = "Probability";
    item.append(probability);
  }
  item.id = `row-${index}`;
  item.role = "option";
  item.addEventListener("click", createListener(() => selectRow(index)));
  return item;
}

function showProbability(element, { probability }) {
  element.textContent = Math.min(probability, 0.99).toFixed(2);
  element.style.setProperty("--fraction", `${100 * probability}%`);
}

function selectRow(index) {
  activeTab.selectedIndex = Math.max(Math.min(index, activeTab.rows.length - 1), 0);
  renderRowStates();
  getElement("rows").children[activeTab.selectedIndex]?.scrollIntoView({ block: "nearest" });
  getElement("rows").setAttribute("aria-activedescendant", getSelectedRow() ? `row-${activeTab.selectedIndex}` : "");
  showEvidence(getSelectedRow()).catch(showError);
}

const moveSelection = (offset) => selectRow(activeTab.selectedIndex + offset);

async function showEvidence(row) {
  const panel = getElement("evidence");
  panel.ariaBusy = Boolean(row);
  if (!row) return panel.replaceChildren();
  const html = await fetchEvidence("/evidence", { ...getTriple(row), at: row.time ?? "" }).catch((error) => {
    panel.replaceChildren();
    throw error;
  });
  if (html === null || row !== getSelectedRow()) return;
  panel.innerHTML = html; // the server's template has escaped every name
  panel.scrollTop = 0;
  panel.ariaBusy = false;
}

function renderRowStates() {
  [...getElement("rows").children].forEach((item, index) => {
    const row = activeTab.rows[index];
    item.ariaSelected = index === activeTab.selectedIndex;
    item.dataset.state = item.querySelector(".badge").textContent = getBadgeText(row);
  });
  const selectedRow = getSelectedRow();
  getElement("verdict-controls").hidden = !selectedRow;
  for (const verdict of VERDICTS) {
    getElement(verdict).ariaPressed = Boolean(selectedRow) && getVerdict(selectedRow) === verdict;
  }
}

function updateVerdicts({ rows }) {
  verdictRows = new Map(rows.map((row) => [getKey(row), row]));
  const acceptedCount = rows.filter((row) => row.verdict === "accepted").length;
  getElement("verdict-counts").textContent = `${acceptedCount} accepted, ${rows.length - acceptedCount} rejected`;
  renderRowStates();
}

/** Runs `task` after all earlier ones, so that verdicts from rapid key presses are saved in order. */
function enqueueVerdictTask(task) {
  const result = verdictQueue.then(task);
  verdictQueue = result.catch(() => {});
  return result;
}

/** The page displays a verdict only after the server has written it. */
async function saveVerdict(row, verdict) {
  updateVerdicts(await sendRequest("/api/verdicts", {}, buildJsonOptions("PUT", { ...getTriple(row), verdict })));
  refreshSuggestionProbabilities().catch(showError);
}

/** A verdict changes the probabilities of similar suggestions. The rows keep their order until the next search. */
async function refreshSuggestionProbabilities() {
  const { rows } = tabs.review;
  if (!rows.length) return;
  const response = await fetchScores("/api/score", {}, buildJsonOptions("POST", { facts: rows.map(getTriple) }));
  if (!response || rows !== tabs.review.rows) return;
  rows.forEach((row, index) => (row.probability = response.rows[index].probability));
  if (activeTab !== tabs.review) return;
  const elements = getElement("rows").querySelectorAll(".row-probability");
  elements.forEach((element, index) => showProbability(element, rows[index]));
  await showEvidence(getSelectedRow());
}

function setSelectedVerdict(verdict) {
  const row = getSelectedRow();
  if (!row) return;
  if (verdict) moveSelection(1);
  return enqueueVerdictTask(async () => {
    const previousVerdict = getVerdict(row);
    await saveVerdict(row, verdict).catch((error) => {
      throw new Error(`The verdict was not saved. ${error.message}`);
    });
    undoStack.push({ row, previousVerdict });
  });
}

function undoVerdict() {
  return enqueueVerdictTask(async () => {
    if (!undoStack.length) return;
    const { row, previousVerdict } = undoStack.at(-1);
    await saveVerdict(row, previousVerdict);
    undoStack.pop();
    const index = activeTab.rows.findIndex((other) => getKey(other) === getKey(row));
    if (index >= 0) selectRow(index);
  });
}

async function runQuery() {
  const query = Object.fromEntries(ROLES.map((role) => [role, comboboxes[role].name]));
  const emptyRoles = ROLES.filter((role) => !query[role]);
  if (emptyRoles.length > 1) return getElement(emptyRoles[0]).focus();
  query.at = getElement("at").value.trim();
  const options = { top: PREDICTION_COUNT, include_known: getElement("include-known").checked };
  const response = await (emptyRoles.length
    ? fetchPredictions("/api/predict", { ...query, ...options })
    : fetchPredictions("/api/explain", query));
  if (!response) return;
  for (const row of response.rows) row.time = query.at;
  if (!response.rows.length) response.notes.push("No other answer is left.");
  setTabContent(tabs.ask, response, emptyRoles.length ? emptyRoles : ROLES);
  getElement("rows").focus();
}

function setProgressVisible(isVisible) {
  const bar = getElement("progress");
  const updateBar = ({ asked: completedCount, questions: queryCount }) => {
    if (queryCount) bar.value = completedCount / queryCount;
  };
  clearInterval(pollTimer);
  bar.hidden = !isVisible;
  bar.value = 0;
  if (isVisible) pollTimer = setInterval(() => sendRequest("/api/progress").then(updateBar, () => {}), POLL_INTERVAL_MS);
}

async function searchSuggestions(maxQueries = Number(getElement("review-form").dataset.maxQueries)) {
  lastMaxQueries = maxQueries;
  getElement("search-further").hidden = true;
  setTabContent(tabs.review, { rows: [], notes: ["Searching for missing facts…"] });
  setProgressVisible(true);
  await verdictQueue;
  const parameters = { relation: getElement("relation-filter").value, max_queries: maxQueries, paths: 1 };
  const response = await fetchSuggestions("/api/suggestions", parameters).catch((error) => {
    showError(error);
    return { rows: [], notes: ["The search did not finish."] };
  });
  if (!response) return;
  setProgressVisible(false);
  const { rows, notes, truncation } = response;
  getElement("search-further").hidden = !truncation;
  if (truncation) notes[truncation.note_index] = `${truncation.summary} Search further, or choose one relation.`;
  setTabContent(tabs.review, { rows, notes: rows.length || notes.length ? notes : ["No suggestions are left."] });
  if (activeTab === tabs.review) getElement("rows").focus();
}

async function openTab() {
  const tabName = Object.keys(tabs).find((name) => location.hash === `#${name}`) ?? "ask";
  activeTab = tabs[tabName];
  for (const form of document.forms) form.hidden = form.dataset.tab !== tabName;
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash === `#${tabName}` ? "page" : null;
  renderActiveTab();
  getElement(activeTab === tabs.ask && !activeTab.rows.length ? "head" : "rows").focus();
  await enqueueVerdictTask(async () => updateVerdicts(await sendRequest("/api/verdicts")));
  if (tabName === "review" && !lastMaxQueries) await searchSuggestions();
  if (tabName === "verdicts") {
    const rows = [...verdictRows.values()].reverse();
    setTabContent(tabs.verdicts, { rows, notes: rows.length ? [] : ["No verdicts yet."] });
  }
}

function runExample(row) {
  for (const role of ROLES) {
    comboboxes[role].selectOption(role === "tail" ? null : { name: row[role], label: row[`${role}_label`] });
  }
  getElement("include-known").checked = true; // an example's answer is known
  return runQuery();
}

const SHORTCUTS = {
  arrowdown: () => moveSelection(1),
  arrowup: () => moveSelection(-1),
  j: () => moveSelection(1),
  k: () => moveSelection(-1),
  a: (event) => event.repeat || setSelectedVerdict("accepted"),
  r: (event) => event.repeat || setSelectedVerdict("rejected"),
  u: (event) => event.repeat || undoVerdict(),
  "/": () => {
    location.hash = "ask";
    setTimeout(() => getElement("head").select());
  },
};

document.addEventListener("keydown", (event) => {
  const action = SHORTCUTS[event.key?.toLowerCase()];
  const isTyping = event.target.matches("input:not([type=checkbox]), select");
  if (action && !isTyping && !event.ctrlKey && !event.metaKey && !event.altKey) createListener(action)(event);
});
for (const verdict of VERDICTS) {
  const toggleVerdict = () => setSelectedVerdict(getVerdict(getSelectedRow()) === verdict ? null : verdict);
  getElement(verdict).addEventListener("click", createListener(toggleVerdict));
}
for (const button of document.querySelectorAll(".example")) {
  button.addEventListener("click", createListener(() => runExample(JSON.parse(button.dataset.row))));
}
getElement("ask-form").addEventListener("submit", createListener(runQuery));
getElement("include-known").addEventListener("change", createListener(runQuery));
getElement("review-form").addEventListener("submit", createListener(() => searchSuggestions(lastMaxQueries)));
getElement("relation-filter").addEventListener("change", createListener(() => searchSuggestions()));
getElement("search-further").addEventListener(
  "click",
  createListener(() => searchSuggestions(SEARCH_GROWTH_FACTOR * lastMaxQueries)),
);
window.addEventListener("hashchange", createListener(openTab));
createListener(openTab)();
