// Runs before a page's own scripts, to tell when they have done their work.
(() => {
  const SOON = 2500; // a timer that is further off than this is not waited for
  const QUIET = 40; // milliseconds with no change, after which the page is done
  const CHECK_EVERY = 15;
  // The browser's own functions, from before they are wrapped below.
  const { setTimeout: later, setInterval: every, clearTimeout: clear, fetch: get } = window;
  const timers = new Set();
  const opened = [];
  let requests = 0;
  let changedAt = 0;

  window.setTimeout = (work, wait, ...rest) => {
    if (typeof work !== "function" || wait > SOON) return later(work, wait, ...rest);
    const id = later(() => { timers.delete(id); changedAt = performance.now(); work(...rest); }, wait);
    timers.add(id);
    return id;
  };
  window.setInterval = (work, wait, ...rest) => {
    const id = every(work, wait, ...rest);
    if (!(wait > SOON)) timers.add(id);
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => { timers.delete(id); clear(id); };

  const ended = () => { requests--; changedAt = performance.now(); };
  window.fetch = (...given) => { requests++; return get(...given).finally(ended); };
  const send = XMLHttpRequest.prototype.send;
  XMLHttpRequest.prototype.send = function (...given) {
    requests++;
    this.addEventListener("loadend", ended, { once: true });
    return send.apply(this, given);
  };
  new MutationObserver(() => { changedAt = performance.now(); }).observe(document, { childList: true, subtree: true });

  // A popup or a move to another page is only a link to us, and peer connections would go round the guard.
  window.navigation?.addEventListener("navigate", (event) => {
    if (event.destination.sameDocument || !event.destination.url.startsWith("http")) return;
    if (!event.formData) opened.push(event.destination.url);
    event.preventDefault();
  });
  window.open = (url) => { opened.push(new URL(url, document.baseURI).href); return null; };
  window.RTCPeerConnection = window.webkitRTCPeerConnection = undefined;

  // Stops all timers, so that the tab costs nothing while it waits for its next page.
  Object.defineProperty(window, "squicrawlStop", {
    value: () => {
      window.setTimeout = window.setInterval = window.requestAnimationFrame = () => 0;
      for (let id = later(() => {}); id > 0; id--) clear(id);
    },
  });
  // Resolves, with the URLs that the page tried to open, once it is quiet or `patience` milliseconds have passed.
  Object.defineProperty(window, "squicrawlQuiet", {
    value: (patience) => new Promise((resolve) => {
      const began = performance.now();
      const check = () => {
        const now = performance.now();
        const isBlank = !opened.length && !document.querySelector("a[href]") && !document.body?.innerText.trim();
        const isQuiet = !timers.size && !requests && !isBlank && now - Math.max(changedAt, began) > QUIET;
        if (isQuiet || now - began > patience) resolve(opened);
        else later(check, CHECK_EVERY);
      };
      check();
    }),
  });
})();
