// Translates a script's strings into the participant's language. The page holds those that are not the English ones.

const texts = new Map(Object.entries(JSON.parse(document.getElementById("strings").textContent)));
const { lang, dir } = document.documentElement;

/** Returns the translation of `text`, which is a literal with a `{name}` for each of the values. */
export function _(text, values = {}) {
  return fill(texts.get(text) ?? text, values);
}

/** Returns the plural form for `count`, which fills in `{count}`. */
export function ngettext(singular, plural, count) {
  const text = texts.get(plural) ?? (count === 1 ? singular : plural);
  return fill(typeof text === "string" ? text : (text[formOf(count)] ?? text.other), { count });
}

let plurals;
const formOf = (count) => (plurals ??= new Intl.PluralRules(lang.split("-")[0])).select(count);

function fill(text, values) {
  const show = (value) => (dir === "rtl" && typeof value === "string" ? `\u2068${value}\u2069` : value);
  return text.replace(/\{(\w+)\}/g, (whole, name) => show(values[name]) ?? whole);
}
