// Elements from plain values. Text only ever becomes a text node, so no name can become markup.

/** `h("p.quiet", {onclick}, "text", child)`. Attributes are optional; false and null are left out. */
export function h(selector, ...contents) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  return filled(node, contents);
}

export function svg(tag, ...contents) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), contents);
}

function filled(node, contents) {
  const attributes = contents[0]?.constructor === Object ? contents.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(node.style, value);
    else if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return fill(node, contents);
}

export function fill(node, ...contents) {
  node.replaceChildren(...contents.flat(Infinity).filter((child) => child || child === 0));
  return node;
}

export const button = (label, onclick, attributes) =>
  h("button", { type: "button", onclick, ...attributes }, label);

/** Numbers are typed as text, since a browser's own number field drops a decimal comma. */
export const numberInput = (name, value, attributes) =>
  h("input.short", { inputmode: "decimal", autocomplete: "off", name, value, ...attributes });

export function field(label, control) {
  control.setAttribute("aria-label", label); // Else a list's options become part of its name.
  return h("label.field", h("span", label), control);
}

/** Each option is a value, or a value and its label. */
export function select(options, chosen, attributes = {}) {
  const pairs = options.map((option) => (Array.isArray(option) ? option : [option, option]));
  const option = ([value, label]) => h("option", { value, selected: value === chosen }, label);
  return h("select", attributes, pairs.map(option));
}

export const section = (title, ...contents) => h("section", h("h2", title), contents);

/** Pairs of a name and its value; a pair without a value is left out. */
export const facts = (pairs) =>
  h(
    "dl",
    pairs.filter((pair) => pair[1]).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );

export const badge = (severity) => h(`span.badge.${severity}`, severity);

export const waiting = (text) => h("p.empty.waiting", { role: "status" }, text);

export const problem = (error) => h("p.problem", { role: "alert" }, error.message);

/** Wraps a function that returns a promise, so that an answer overtaken by a later call is dropped. */
export function latest(ask) {
  let turn = 0;
  return (...given) => {
    const mine = ++turn;
    return new Promise((resolve, reject) =>
      Promise.resolve(ask(...given)).then(
        (answer) => mine === turn && resolve(answer),
        (error) => mine === turn && reject(error),
      ),
    );
  };
}
