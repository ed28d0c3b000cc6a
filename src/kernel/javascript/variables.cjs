// The cells' variables: declaring, listing and describing them.
"use strict";

const { inspect, types } = require("node:util");
const vm = require("node:vm");

const NAMES_TOLD = 30;
const PREVIEW_CHARS = [80, 40, 0];
const PREVIEW = { depth: 1, maxArrayLength: 20, maxStringLength: 100, breakLength: Infinity, compact: true };
// Nobody has asked to run a class's own code, which may never return.
const INERT = { customInspect: false, showProxy: true };

const builtIn = new Set(Object.getOwnPropertyNames(globalThis));
const declared = new Set();
/** The variables that are named like a global. Libraries, and the kernel, must not see them. */
const namesakes = Object.create(null);
Object.defineProperty(globalThis, "$namesakes", { value: namesakes });
/** @type {Map<string, {cell: number, isImported: boolean}>} */
const origins = new Map();
/** @type {string[]} Its keys in order, since a map cannot be read from its end. */
const firstSet = [];

/** @param {string[]} names */
function declare(names) {
  for (const name of names.filter((it) => !declared.has(it))) {
    if (builtIn.has(name)) {
      namesakes[name] = globalThis[name];
    } else {
      vm.runInThisContext(`let ${name} = globalThis.${name}`, { displayErrors: false });
    }
    declared.add(name);
  }
}

/**
 * @param {string} script
 * @returns {string} One that sees any namesakes. `with` is slow, so only if it may name one.
 */
function inScope(script) {
  const isNeeded = Object.keys(namesakes).some((name) => script.includes(name));
  return isNeeded ? `with ($namesakes) ${script}` : script;
}

/**
 * @param {import("./rewriting.cjs").Rewritten} rewritten
 * @param {number} cell
 * @param {boolean} hasFinished Otherwise it may not have come to each of them.
 * @returns {string[]}
 */
function noteSet({ declared: names, imported, assigned }, cell, hasFinished) {
  const known = assigned.filter((name) => declared.has(name) || globals().includes(name));
  const isNew = (name) => !origins.has(name) && valueOf(name) !== undefined;
  const set = [...new Set([...names, ...known])].filter((name) => hasFinished || isNew(name));
  for (const name of set) {
    if (!origins.has(name)) {
      firstSet.push(name);
    }
    origins.set(name, { cell, isImported: imported.includes(name) });
  }
  return set;
}

/** @returns {string[]} Those of a few variables, the newest first. */
function newestNames() {
  const newest = firstSet.slice(-4 * NAMES_TOLD).reverse();
  return newest.filter((name) => !origins.get(name).isImported).slice(0, NAMES_TOLD);
}

/** @returns {string[]} Those that were assigned with no declaration. */
function globals() {
  return Object.keys(globalThis).filter((name) => !builtIn.has(name));
}

/**
 * @param {string} name
 * @returns {unknown}
 */
function valueOf(name) {
  if (declared.has(name)) {
    return vm.runInThisContext(inScope(name));
  }
  return Object.getOwnPropertyDescriptor(globalThis, name)?.value;
}

/**
 * @param {string | null} name
 * @param {number} maxChars
 * @returns {string}
 */
function describe(name, maxChars) {
  const names = [...new Set([...origins.keys(), ...globals()])];
  if (name === null) {
    const listings = PREVIEW_CHARS.map((chars) => listing(names, chars));
    return (listings.find((text) => text.length <= maxChars) ?? listings.at(-1)).slice(0, maxChars);
  }
  if (!names.includes(name)) {
    throw new Error(`No variable ${name}. There are: ${names.slice(0, 30).join(", ") || "none"}.`);
  }
  const value = valueOf(name);
  const isFunction = typeof value === "function";
  const text = isFunction ? Function.prototype.toString.call(value) : inspect(value, { depth: 3, ...INERT });
  return cut(`${heading(name)}\n${text}`, maxChars);
}

/**
 * @param {string[]} names
 * @param {number} chars For each preview.
 * @returns {string}
 */
function listing(names, chars) {
  const isImported = (name) => origins.get(name)?.isImported;
  const preview = (name) => inspect(valueOf(name), { ...PREVIEW, ...INERT }).replace(/\s*\n\s*/g, " ");
  const line = (name) => heading(name) + (chars ? ` = ${cut(preview(name), chars)}` : "");
  const imported = names.filter(isImported);
  const lines = names.filter((name) => !isImported(name)).map(line);
  lines.push(...(imported.length ? [`imported: ${imported.join(", ")}`] : []));
  return lines.join("\n") || "No variables.";
}

/**
 * @param {string} name
 * @returns {string}
 */
function heading(name) {
  const value = valueOf(name);
  const isObject = typeof value === "object" && value !== null && !types.isProxy(value);
  const kind = isObject ? (Object.getPrototypeOf(value)?.constructor?.name ?? "Object") : typeof value;
  const hasLength = typeof value === "string" || Array.isArray(value) || types.isTypedArray(value);
  const size = hasLength ? value.length : (types.isMap(value) || types.isSet(value)) && value.size;
  const facts = [size !== false && `len ${size}`, origins.has(name) && `cell ${origins.get(name).cell}`];
  const listed = facts.filter(Boolean).join(", ");
  return `${name}: ${value === null ? "null" : kind}${listed && ` (${listed})`}`;
}

/**
 * @param {string} text
 * @param {number} chars
 * @returns {string}
 */
function cut(text, chars) {
  return text.length <= chars ? text : `${text.slice(0, Math.max(chars - 3, 0))}...`;
}

module.exports = { declare, describe, inScope, newestNames, noteSet };
