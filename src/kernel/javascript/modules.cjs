// `import` and `require` for cells, as for a file in the working directory.
"use strict";

const fs = require("node:fs");
const Module = require("node:module");
const path = require("node:path");
const process = require("node:process");
const { URL, fileURLToPath, pathToFileURL } = require("node:url");
const vm = require("node:vm");

let folder = "";
/** @type {(specifier: string, options: object) => Promise<object>} */
let importFromFolder;
/** The user's files that have been imported, and when each had last been changed by then. */
const imported = new Map();
/** The same for those that have been required, by the module that each gave. */
const required = new WeakMap();

/** @returns {string} The last one, if it has been deleted. */
function workingDirectory() {
  try {
    return process.cwd();
  } catch {
    return folder;
  }
}

/** @param {string | null} wanted The folder that the next cell is to move to. */
function enter(wanted) {
  if (wanted) {
    process.chdir(wanted);
  }
  if (folder === workingDirectory()) {
    return;
  }
  folder = workingDirectory();
  const filename = path.join(folder, "[cell].cjs");
  // Only code that node has loaded as a module can resolve an import by its place.
  const module = new Module(filename);
  module._compile("exports.load = (specifier, options) => import(specifier, options)", filename);
  importFromFolder = module.exports.load;
  const meta = { url: pathToFileURL(filename).href, filename, dirname: folder };
  const given = {
    require: Module.createRequire(filename),
    module: { exports: {} },
    __dirname: folder,
    __filename: filename,
    $importMeta: meta,
    $import: importAndNote,
  };
  for (const [name, value] of Object.entries(given)) {
    Object.defineProperty(globalThis, name, { value, writable: true, configurable: true });
  }
}

/**
 * @param {string} specifier
 * @param {object} [options]
 * @returns {Promise<object>}
 */
async function importAndNote(specifier, options) {
  const namespace = await importFromFolder(specifier, options);
  if (/^(\.{0,2}\/|file:)[^?]*$/.test(specifier)) {
    const file = fileURLToPath(new URL(specifier, pathToFileURL(`${folder}/`)));
    imported.set(file, imported.get(file) ?? changedAt(file));
  }
  return namespace;
}

/**
 * For an `import` statement.
 * @param {string} specifier
 * @param {Record<string, string>} attributes
 * @param {string[]} names The exports that it asks for.
 * @returns {Promise<object>}
 */
async function load(specifier, attributes, names) {
  const namespace = await importAndNote(specifier, { with: attributes });
  const missing = names.find((name) => !(name in namespace));
  if (missing !== undefined) {
    const all = Object.keys(namespace);
    const some = all.slice(0, 20).join(", ") + (all.length > 20 ? ", …" : "");
    const isInDefault = missing in Object(namespace.default);
    const advice = isInDefault ? "Take it from the default export, or use require" : `It has: ${some}`;
    throw new SyntaxError(`'${specifier}' has no export named '${missing}'. ${advice}`);
  }
  return namespace;
}

/**
 * @param {string} text
 * @param {string} filename
 * @param {number} line The number of its first.
 * @returns {any}
 */
function evaluate(text, filename, line) {
  return vm.runInThisContext(text, { filename, lineOffset: line - 1, displayErrors: false });
}

/**
 * @param {string} file
 * @returns {number | undefined}
 */
function changedAt(file) {
  try {
    return fs.statSync(file).mtimeMs;
  } catch {
    return undefined;
  }
}

/** @returns {string[]} The user's files that have been edited since node read them. */
function stale() {
  const loaded = new Map(imported);
  for (const [file, module] of Object.entries(require.cache)) {
    if (!file.includes("/node_modules/") && !file.startsWith(__dirname) && module) {
      required.set(module, required.get(module) ?? changedAt(file));
      loaded.set(file, required.get(module));
    }
  }
  const edited = [...loaded].filter(([file, then]) => changedAt(file) !== then);
  return edited.map(([file]) => path.relative(folder, file));
}

module.exports = { enter, evaluate, load, stale };
