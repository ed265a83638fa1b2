// Lets a person choose among many topics by typing part of a name.

const normalise = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase().trim();

/** Returns the numbers of the names that hold every typed word, the closest first. */
export function matches(names, typed) {
  const query = normalise(typed);
  function rank(name) {
    if (name === query) return 0;
    if (name.startsWith(query)) return 1;
    return ` ${name} `.includes(` ${query} `) ? 2 : 3;
  }
  return names
    .map((name, number) => ({ name: normalise(name), number }))
    .filter(({ name }) => query.split(/\s+/).every((word) => name.includes(word)))
    .sort((a, b) => rank(a.name) - rank(b.name))
    .map(({ number }) => number);
}

/** Makes a combo box of a `.picker`. `choose(number, byKey)` is called with the topic that is picked. */
export function picker(node, names, id, choose) {
  const [input, list, none] = ["input", "[role=listbox]", ".none"].map((part) => node.querySelector(part));
  let found = [];
  let active = -1;

  function open() {
    found = matches(names, input.value);
    list.replaceChildren(...found.map(option));
    list.hidden = !found.length;
    none.hidden = found.length > 0;
    input.setAttribute("aria-expanded", found.length > 0);
    activate(input.value.trim() ? 0 : -1);
  }

  function close() {
    list.hidden = none.hidden = true;
    input.setAttribute("aria-expanded", false);
    input.removeAttribute("aria-activedescendant");
  }

  function activate(place) {
    active = Math.min(place, found.length - 1);
    [...list.children].forEach((item, other) => item.setAttribute("aria-selected", other === active));
    input.setAttribute("aria-activedescendant", list.children[active]?.id ?? "");
    list.children[active]?.scrollIntoView({ block: "nearest" });
  }

  function pick(number, byKey) {
    input.value = "";
    input.blur();
    choose(number, byKey);
  }

  function option(number) {
    const item = document.createElement("li");
    Object.assign(item, { id: `${id}-${number}`, dir: "auto", textContent: names[number] });
    item.setAttribute("role", "option");
    item.addEventListener("click", () => pick(number, false));
    return item;
  }

  list.id = id;
  input.setAttribute("aria-controls", id);
  input.addEventListener("focus", open);
  input.addEventListener("input", open);
  input.addEventListener("blur", close);
  list.addEventListener("mousedown", (event) => event.preventDefault()); // The box keeps the focus, and the list stays.
  input.addEventListener("keydown", (event) => {
    if (event.key === "ArrowDown") activate(active + 1);
    else if (event.key === "ArrowUp") activate(Math.max(active - 1, 0));
    else if (event.key === "Enter" && active >= 0) pick(found[active], true);
    else return;
    if (!event.ctrlKey && !event.metaKey) event.preventDefault();
  });
}
