// Building the page. A string only ever becomes a text node or an attribute's value.

export const byId = (id) => document.getElementById(id);

/** `h("p.muted", { title }, "text", [child, maybe && child])`. The attributes may be left out. */
export const h = builder("http://www.w3.org/1999/xhtml");
export const svg = builder("http://www.w3.org/2000/svg");

function builder(namespace) {
  return (selector, ...children) => {
    const [tag, ...classes] = selector.split(".");
    const element = document.createElementNS(namespace, tag);
    const attributes = children[0]?.constructor === Object ? children.shift() : {};
    for (const [name, value] of Object.entries(attributes)) {
      if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
      else if (value != null) element.setAttribute(name, value);
    }
    element.classList.add(...classes);
    return fill(element, children);
  };
}

/** Replaces the element's children, leaving out null, undefined, false and "". */
export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) {
    if (child || child === 0) element.append(child);
  }
  return element;
}

export const section = (title, aside, ...children) =>
  h("section", { "aria-label": title }, h("header.row", h("h3", title), aside), children);

export const notice = (kind, ...children) =>
  h(`p.notice.${kind}`, { role: kind === "error" ? "alert" : null }, children);

export function announce(text) {
  byId("announcer").textContent = text;
}

/**
 * A button for slow work: it runs once at a time, keeps the focus, and shows what goes wrong.
 * The second click of a double-click is not its own: it was aimed at the button that stood here.
 */
export function action(selector, label, problems, work) {
  const button = h(selector, { type: "button", onclick }, label);
  async function onclick({ detail: clicks }) {
    if (button.ariaDisabled || clicks > 1) return;
    button.ariaDisabled = "true";
    fill(problems);
    try {
      await work();
    } catch (error) {
      report(problems, error);
    } finally {
      button.ariaDisabled = null;
    }
  }
  return button;
}

export function report(place, error) {
  if (error.name !== "AbortError") fill(place, notice("error", error.message));
}

/** Each call aborts the signal of the call before, so that a late reply cannot replace a newer. */
export function latest() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
