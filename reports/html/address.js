// Keeps what is in view in the page's address, so that a link, a reload or Back leads to it again.

// Browsers stop following a page that rewrites its address many times a second.
const PAUSE = 350;
let timer = 0;
let waiting = null;

const hashOf = (state) => `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;

export const readAddress = () => Object.fromEntries(new URLSearchParams(location.hash.slice(1)));

function writeWaiting() {
  clearTimeout(timer);
  timer = waiting ? setTimeout(writeWaiting, PAUSE) : 0;
  if (waiting) history.replaceState(null, "", hashOf(waiting));
  waiting = null;
}

// This is for a step that Back should not stop at, such as a zoom.
export function amendAddress(state) {
  waiting = state;
  if (!timer) writeWaiting();
}

export function advanceAddress(state) {
  writeWaiting();
  if (hashOf(state) !== location.hash) history.pushState(null, "", hashOf(state));
}

export function followAddress(restore) {
  addEventListener("popstate", () => {
    waiting = null;
    restore(readAddress());
  });
}
