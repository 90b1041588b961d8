// The page's address, which holds the section in view and the state of the list of cases, as in
// `#cases?change=broken&search=refund`. It all lies in the fragment, which a page from a file may change.

function readAddress(hash = location.hash) {
  const [, section, query] = hash.match(/^#?([^?]*)\??(.*)$/s);
  return { section, state: new URLSearchParams(query) };
}

const addressOf = (section, state) => `#${section}${String(state) && "?"}${state}`;

// A step is something that Back undoes. An entry of the history is marked once the page has scrolled to it.
function writeAddress(section, state, { step }) {
  try {
    history[step ? "pushState" : "replaceState"]({ visited: true }, "", addressOf(section, state));
  } catch {
    // A sandboxed frame may refuse. The list still works, and only forgets.
  }
}

// Calls `show` with the state in the address: now, after Back and Forward, and after each link within the page.
// A link that names only a section keeps `currentState()`.
function followAddress(show, currentState) {
  function arrive({ section, state }, scroll) {
    show(state);
    const target = byId(section);
    if (!scroll || !target) return;
    target.tabIndex = -1;
    target.focus({ preventScroll: true });
    target.scrollIntoView();
  }

  // On a second visit, the browser itself goes back to where the reader was.
  function follow() {
    const address = readAddress();
    arrive(address, !history.state?.visited);
    if (location.hash) writeAddress(address.section, address.state, { step: false });
  }

  function targetOf(link) {
    const { section, state } = readAddress(link.hash);
    return { section, state: link.hash.includes("?") ? state : currentState() };
  }

  document.addEventListener("click", (event) => {
    const link = event.target.closest("a[href^='#']");
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    const address = targetOf(link);
    writeAddress(address.section, address.state, { step: addressOf(address.section, address.state) !== location.hash });
    arrive(address, true);
  });
  addEventListener("popstate", follow);
  follow();
}
