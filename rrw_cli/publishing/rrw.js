// Shows "Readers also used" in each element that names an item:
//
//   <div data-rrw-item="ID"></div>
//   <script src="https://example.org/rrw.js" async></script>
//
// The element may also have data-n="5", data-heading="See also", data-similar-heading="Related"
// and data-link="/record/{id}".
(() => {
  "use strict";
  // rrw fills in the source, "service" or "files", and the length of its longest possible list.
  const source = "$SOURCE";
  const maxListLength = Number("$MAX_LIST_LENGTH");
  const scriptElementUrl = document.currentScript?.src;

  // jQuery fetches a script of the same site and runs its text, so the element has no URL.
  function getScriptUrl() {
    const isSnippet = ({ name }) => /\/rrw\.js(\?|$)/.test(name);
    return scriptElementUrl || performance.getEntriesByType("resource").findLast(isSnippet).name;
  }

  function crc32(text) {
    let crc = -1;
    for (const byte of new TextEncoder().encode(text)) {
      crc ^= byte;
      for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
    }
    return ~crc;
  }

  async function fetchJson(path) {
    const options = { cache: "no-cache", credentials: "omit", referrerPolicy: "no-referrer" };
    const response = await fetch(new URL(path, getScriptUrl()), options);
    return response.ok ? response.json() : {};
  }

  async function fetchList(item, n) {
    if (source === "service") {
      const body = await fetchJson(`api/recommend?${new URLSearchParams({ item, n })}`);
      return body.recommendations ?? [];
    }
    const shardName = (crc32(item) & 0xfff).toString(16).padStart(3, "0");
    const shard = await fetchJson(`lists/${shardName}.json`);
    return Object.hasOwn(shard, item) ? shard[item].slice(0, n) : [];
  }

  function parseListLength(text) {
    const length = text >= 1 ? Math.floor(text) : 5;
    if (text > maxListLength) {
      const remedy = source === "files" ? ` Run rrw publish with -n ${length}.` : "";
      console.warn(`rrw: data-n is ${length}, but lists have at most ${maxListLength}.${remedy}`);
    }
    return Math.min(length, maxListLength);
  }

  function createElement(tag, ...children) {
    const element = document.createElement(tag);
    element.append(...children);
    return element;
  }

  // Returns the entry's text, as a link if it has an HTTP or HTTPS target.
  function createLink({ item, title, url }, template) {
    const id = encodeURIComponent(item);
    const pageUrl = source === "service" ? new URL(`./?item=${id}`, getScriptUrl()).href : null;
    const href = template ? template.replaceAll("{id}", id) : (url ?? pageUrl);
    const anchor = Object.assign(createElement("a", title ?? item), href && { href });
    return /^https?:$/.test(anchor.protocol) ? anchor : (title ?? item);
  }

  function getHeading(container, list) {
    const { heading = "Readers also used", similarHeading = "Similar titles" } = container.dataset;
    return list.every((entry) => entry.evidence) ? similarHeading : heading;
  }

  async function renderList(container) {
    const { rrwItem, n, link } = container.dataset;
    const item = rrwItem.trim().normalize("NFC");
    const list = item ? await fetchList(item, parseListLength(n)) : [];
    if (!list.length) return;
    const entries = list.map((summary) =>
      createElement("li", createLink(summary, link), summary.author ? ` / ${summary.author}` : ""),
    );
    const heading = getHeading(container, list);
    container.replaceChildren(createElement("ol", ...entries));
    if (heading) container.prepend(createElement("h3", heading));
    container.hidden = false;
  }

  function renderAllLists() {
    for (const container of document.querySelectorAll("[data-rrw-item]")) {
      renderList(container).catch(console.warn);
    }
  }

  if (document.readyState === "loading") {
    document.addEventListener("DOMContentLoaded", renderAllLists);
  } else {
    setTimeout(renderAllLists); // A synchronous request for this script is recorded only later.
  }
})();
