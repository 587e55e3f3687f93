// Building elements. A string only ever becomes a text node or an attribute, never markup.

export const byId = (id) => document.getElementById(id);

export const html = (tag, attributes, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const classes = (...names) => names.filter(Boolean).join(" ");

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// Joins names as a sentence does.
export const listed = (names) => new Intl.ListFormat("en-GB").format(names);

// Sets an element's children. It changes only what differs, so that focus, scrolling, open lists and clicks
// survive each refresh.
export function show(parent, ...children) {
  patch(parent, nodesOf(children));
}

function nodesOf(children) {
  return children
    .flat(Infinity)
    .filter(Boolean)
    .map((child) => (child instanceof Node ? child : new Text(child)));
}

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...nodesOf(children));
  return element;
}

function patch(parent, wanted) {
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
  wanted.forEach((fresh, index) => {
    const old = parent.childNodes[index];
    if (!old) parent.append(fresh);
    else if (old.isEqualNode(fresh)) return;
    else if (old.nodeName !== fresh.nodeName || fresh instanceof Text) old.replaceWith(fresh);
    else {
      const kept = (name) => fresh.hasAttribute(name) || name === "open";
      for (const name of old.getAttributeNames()) if (!kept(name)) old.removeAttribute(name);
      for (const { name, value } of fresh.attributes) old.setAttribute(name, value);
      patch(old, [...fresh.childNodes]);
    }
  });
}

// Sets the options of a <select>, and keeps the user's choice if it is still among them.
export function offer(select, values) {
  const chosen = select.value;
  show(select, values.map((value) => html("option", { value }, value)));
  select.value = values.includes(chosen) ? chosen : (values[0] ?? "");
}
