// The URL holds the whole state: ?q=TEXT, or ?item=ID&level=X.
// Data enters the page only as text nodes; the Content-Security-Policy forbids HTML strings.

const MAX_LIST_LENGTH = 50;
const REQUEST_TIMEOUT_MILLISECONDS = 15_000;
const MIN_RETRY_DELAY_MILLISECONDS = 500;
const MAX_RETRY_DELAY_MILLISECONDS = 8000;
const pageParameters = new URLSearchParams(location.search);
const getElement = (id) => document.getElementById(id);
const getDisplayName = (summary) => summary.title ?? summary.item;
const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

async function fetchJson(route, parameters) {
  const signal = AbortSignal.timeout(REQUEST_TIMEOUT_MILLISECONDS);
  const response = await fetch(`api/${route}?${new URLSearchParams(parameters)}`, { signal });
  const body = await response.json();
  if (!response.ok) throw Object.assign(new Error(body.error), { status: response.status });
  return body;
}

function createElement(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

function createItemLink(summary) {
  const href = `?${new URLSearchParams({ item: summary.item })}`;
  const { author } = summary;
  const authorLabels = author ? [" ", createElement("span", { className: "author" }, author)] : [];
  return createElement("a", { href, dir: "auto" }, getDisplayName(summary), ...authorLabels);
}

// Returns an array with the link to the item's URL, or an empty one unless that is HTTP or HTTPS.
function createRecordLinks(summary, text) {
  if (!/^https?:\/\//i.test(summary.url ?? "")) return [];
  const ariaLabel = `${text}: ${getDisplayName(summary)}`;
  return [createElement("a", { href: summary.url, className: "record", ariaLabel }, text)];
}

function renderItemList(listId, summaries, isAdded = () => false) {
  const createEntry = (summary) =>
    createElement(
      "li",
      {},
      createItemLink(summary),
      ...(isAdded(summary) ? [createElement("mark", {}, "Added")] : []),
      ...createRecordLinks(summary, "Record"),
    );
  getElement(listId).replaceChildren(...summaries.map(createEntry));
}

function renderSidebarList(listId, entries) {
  const list = getElement(listId);
  list.replaceChildren(...entries.map((entry) => createElement("li", {}, entry)));
  list.parentElement.hidden = !entries.length;
}

function renderHeading(heading, ...subheadingNodes) {
  document.title = `${heading} – Readers also used`;
  getElement("heading").textContent = heading;
  getElement("subheading").replaceChildren(...subheadingNodes);
}

// Marks the entries that `previousList`, if given, does not have.
function renderRecommendations(list, previousList = list) {
  const previousIds = new Set(previousList.map((summary) => summary.item));
  const isAdded = (summary) => !previousIds.has(summary.item);
  const addedCount = list.filter(isAdded).length;
  const lengthText = formatCount(list.length, "hit");
  renderItemList("recommendations", list, isAdded);
  getElement("list-length").value = lengthText;
  getElement("level").ariaValueText = lengthText + (addedCount ? `, ${addedCount} added` : "");
}

// Returns NaN unless `text` is a number or a fraction, such as 0.6 or 2/3.
function parseLevel(text) {
  const [numerator, denominator = 1] = (text || "all").split("/");
  return numerator / denominator;
}

// Each stop is a level at which the list grows. The last, "all", has no cutoff and replaces any
// level that gives as many entries. Levels are rounded down for the URL.
function computeStops(levels, fullLength) {
  const countEntries = (cutoff) => levels.filter((level) => level >= cutoff).length;
  const cutoffs = new Set(levels.map((level) => Math.floor(level * 1e4) / 1e4));
  const stops = [...cutoffs].map((level) => ({ level, length: countEntries(level) }));
  return [...stops.filter((stop) => stop.length < fullLength), { level: "all", length: Infinity }];
}

// Without a level in the URL, the slider starts at "all", whose list the snippet shows too.
function findInitialStop(stops, levels) {
  const cutoff = parseLevel(pageParameters.get("level"));
  const length = cutoff >= 0 ? levels.filter((level) => level >= cutoff).length : Infinity;
  return stops.findIndex((stop) => stop.length >= length);
}

async function renderSlider(item, levels, fullList) {
  const stops = computeStops(levels, fullList.length);
  const slider = getElement("level");
  slider.max = stops.length - 1;
  slider.value = findInitialStop(stops, levels);
  getElement("slider").hidden = stops.length < 2;
  let latestRequestNumber = 0;
  let shownList;

  async function fetchList() {
    const { level } = stops[slider.value];
    if (level === "all") return fullList;
    return (await fetchJson("recommend", { item, level, n: MAX_LIST_LENGTH })).recommendations;
  }

  // After a failure the list stays, and the request is repeated until the slider moves again.
  async function updateList() {
    const requestNumber = ++latestRequestNumber;
    const isLatest = () => requestNumber === latestRequestNumber;
    for (let delay = MIN_RETRY_DELAY_MILLISECONDS; isLatest(); delay *= 2) {
      const result = await fetchList().catch((error) => error);
      if (!isLatest()) return;
      if (result.status === 404) return renderError(result);
      const hasFailed = !Array.isArray(result);
      getElement("list-note").textContent = hasFailed ? "No connection. Trying again…" : "";
      if (!hasFailed) {
        renderRecommendations(result, shownList);
        shownList = result;
        return;
      }
      await new Promise((wake) => setTimeout(wake, Math.min(delay, MAX_RETRY_DELAY_MILLISECONDS)));
    }
  }

  shownList = await fetchList();
  renderRecommendations(shownList);
  slider.addEventListener("input", updateList);
  slider.addEventListener("change", () => {
    pageParameters.set("level", stops[slider.value].level);
    history.replaceState(history.state, "", `?${pageParameters}`);
  });
}

// Explains a list that does not come from what readers used.
function renderListOrigin(list) {
  if (!list.length) {
    getElement("list-note").textContent = "There are none for this item yet.";
  } else if (list.every((entry) => entry.evidence)) {
    getElement("list-heading").textContent = "Similar titles";
    getElement("list-note").textContent = "Chosen by title and keywords, not by what readers used.";
  }
}

async function renderItemPage(item) {
  const [summary, { members }, { keywords }, { recommendations }] = await Promise.all([
    ...["item", "cluster", "keywords"].map((route) => fetchJson(route, { item })),
    fetchJson("recommend", { item, n: MAX_LIST_LENGTH }),
  ]);
  await renderSlider(item, summary.levels, recommendations);
  renderListOrigin(recommendations);
  renderHeading(
    getDisplayName(summary),
    createElement("bdi", {}, summary.author ?? summary.item),
    ...createRecordLinks(summary, "Catalogue record"),
  );
  renderSidebarList("keywords", keywords);
  renderSidebarList("cluster", members.map(createItemLink));
  getElement("item").hidden = false;
}

function formatResultCount(count) {
  if (count === 0) return "Nothing found. Try other words.";
  return count === MAX_LIST_LENGTH ? `The first ${count} items` : formatCount(count, "item");
}

async function renderSearchPage(queryText) {
  getElement("q").value = queryText;
  const { results } = await fetchJson("search", { q: queryText, n: MAX_LIST_LENGTH });
  renderHeading(`Search for “${queryText}”`, formatResultCount(results.length));
  renderItemList("results", results);
}

function renderHomePage() {
  renderHeading(
    "Find your next read",
    "Search for something you know, to see what its readers also used.",
  );
  getElement("q").focus();
}

function renderError({ status, message }) {
  getElement("item").hidden = true;
  if (status === 404) {
    renderHeading("No recommendations", "There are none for this item. Try a search.");
  } else {
    const reason = status ? message : "The service cannot be reached. Reload to try again.";
    renderHeading("That did not work", reason);
  }
}

async function renderPage() {
  const item = pageParameters.get("item");
  const queryText = pageParameters.get("q")?.trim();
  if (item) await renderItemPage(item);
  else if (queryText) await renderSearchPage(queryText);
  else renderHomePage();
}

// The browser restores the scroll position before the lists arrive, so the page does it again.
function restoreScrollPosition() {
  if (history.state?.scrollY) scrollTo(0, history.state.scrollY);
  for (const eventName of ["scrollend", "click", "beforeunload"]) {
    addEventListener(eventName, () => history.replaceState({ scrollY }, ""));
  }
}

await renderPage().catch(renderError);
restoreScrollPosition();
document.querySelector("main").ariaBusy = "false";
