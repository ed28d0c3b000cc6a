// A cell's value or error, on the terminal.
"use strict";

const { Buffer } = require("node:buffer");
const process = require("node:process");
const { inspect, types } = require("node:util");

const terminal = process.stdout.write.bind(process.stdout);
const IMAGE_BYTES = 750_000;
const IMAGE_STARTS = { "image/png": "89504e47", "image/jpeg": "ffd8ff" };
// The history keeps no more of a cell's output.
const KEPT_CHARS = 20_000;
const FRAME = /^\s+at /;

/** @typedef {{error: string | null, shown: object[], images: object[], notes: string[]}} Report */

/** @param {string} text */
function write(text) {
  terminal(`${text}\n`);
}

/**
 * @param {unknown} value
 * @param {Report} report
 */
function showValue(value, report) {
  if (value === undefined) {
    return;
  }
  const image = imageIn(value, report);
  const text = image ? `<${image.mime}, ${value.length} bytes>` : valueText(value);
  if (types.isPromise(value) && text.includes("<pending>")) {
    report.notes.push("the cell has not waited for this promise; await it for its result");
  }
  show({ role: "result", text, image: image && report.images.push(image) - 1 }, report);
}

/**
 * @param {unknown} value
 * @returns {string} A server, socket, child process or timer is only named: its members are node's.
 */
function valueText(value) {
  const isHandle = !types.isProxy(value) && typeof value?.unref === "function";
  return isHandle ? `[${value.constructor?.name}]` : inspect(value, { depth: 4 });
}

/**
 * @param {unknown} value
 * @param {Report} report
 * @returns {{mime: string, data: string} | undefined}
 */
function imageIn(value, report) {
  if (!types.isUint8Array(value)) {
    return undefined;
  }
  const bytes = Buffer.from(value.buffer, value.byteOffset, value.length);
  const start = bytes.toString("hex", 0, 4);
  const [mime] = Object.entries(IMAGE_STARTS).find(([, it]) => start.startsWith(it)) ?? [];
  if (mime && bytes.length > IMAGE_BYTES) {
    report.notes.push(`an image of over ${IMAGE_BYTES} bytes was left out`);
    return undefined;
  }
  return mime && { mime, data: bytes.toString("base64") };
}

/**
 * @param {unknown} error Anything can be thrown.
 * @param {Report} report
 */
function showError(error, report) {
  const isError = error instanceof Error || types.isNativeError(error);
  const name = isError && (error.name === "Error" ? error.constructor.name : error.name);
  report.error = String(name || "Error");
  show({ role: "traceback", text: (isError ? "" : "Uncaught ") + errorText(error) }, report);
}

/**
 * @param {{role: string, text: string, image?: number}} shown
 * @param {Report} report
 */
function show(shown, report) {
  write(shown.text);
  if (shown.text.length <= KEPT_CHARS) {
    report.shown.push(shown);
  }
}

/**
 * @param {unknown} error
 * @returns {string} Without the frames of node or of the kernel.
 */
function errorText(error) {
  const isNoise = (line) => FRAME.test(line) && (/[( ]node:/.test(line) || line.includes(__dirname));
  const kept = [];
  // One that has no frames is put in brackets.
  for (const line of inspect(error).replace(/^\[(\w*Error\b[^]*)\]$/, "$1").split("\n")) {
    if (!isNoise(line)) {
      // The rewriting may have moved a column.
      kept.push(line.replace(/(<cell \d+>:\d+):\d+/, "$1"));
    } else if (line.endsWith(" {")) {
      kept.push(`${kept.pop()} {`);
    }
  }
  return kept.join("\n");
}

/**
 * @param {Error & {loc?: {line: number, column: number}}} error The parser's.
 * @param {string} code
 * @returns {Error}
 */
function syntaxError(error, code) {
  const shown = new SyntaxError(error.message);
  shown.stack = `SyntaxError: ${error.message}`;
  if (error.loc) {
    const { line, column } = error.loc;
    const from = Math.max(column - 60, 0);
    const text = (code.split("\n")[line - 1] ?? "").slice(from, column + 40).replaceAll("\t", " ");
    shown.stack += `\n  ${text}\n  ${" ".repeat(column - from)}^`;
  } else {
    // That of the stripping of types starts with the place.
    shown.stack += /^.*:\d+(\n[^]*?)\n+SyntaxError/.exec(error.stack)?.[1] ?? "";
  }
  return shown;
}

module.exports = { errorText, showError, showValue, syntaxError, write };
