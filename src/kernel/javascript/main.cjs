// The JavaScript kernel: `node --expose-internals main.cjs FD LANGUAGE`. It answers the holder's
// requests in turn until the channel closes.
//
//   main ─▶ cells ─▶ rewriting   a cell's text as scripts that share their variables
//             │  └─▶ modules     `import` and `require`, from the working directory
//             └────▶ interrupts  Ctrl-C, with the thread in `watchdog`
"use strict";

const process = require("node:process");

if (Number.parseInt(process.versions.node) < 20) {
  console.error(`The kernel needs node 20 or later, but ${process.execPath} is ${process.version}.`);
  process.exit(1);
}

const net = require("node:net");
const cells = require("./cells.cjs");
const interrupts = require("./interrupts.cjs");
const modules = require("./modules.cjs");
const rewriting = require("./rewriting.cjs");
const showing = require("./showing.cjs");
const variables = require("./variables.cjs");

const [descriptor, language] = process.argv.splice(1).slice(1);
const isTypeScript = language === "typescript";
// A child that a cell forks would inherit our options.
process.execArgv.length = 0;

if (isTypeScript && !rewriting.canStripTypes) {
  console.error(`TypeScript needs node 22.13 or later, but ${process.execPath} is ${process.version}.`);
  process.exit(1);
}

const channel = new net.Socket({ fd: Number(descriptor) });

/** @param {object} message */
function send(message) {
  // The holder's parser rejects lone surrogates.
  const wellFormed = (_, value) => (typeof value === "string" ? value.toWellFormed() : value);
  channel.write(`${JSON.stringify(message, wellFormed)}\n`);
}

/**
 * @param {{op: string, [argument: string]: any}} request
 * @returns {Promise<object>}
 */
async function respond(request) {
  if (request.op === "execute") {
    return { kind: "cell_ended", ...(await cells.execute(request, isTypeScript)) };
  }
  if (request.op === "vars") {
    const describe = () => variables.describe(request.name, request.max_chars);
    return { kind: "done", text: await new interrupts.Turn(request.id).attempt(describe) };
  }
  return { kind: "refused", reason: `A JavaScript kernel has no ${request.op}.` };
}

/** @param {string} line */
async function answer(line) {
  const request = JSON.parse(line);
  const refusal = (error) => ({ kind: "refused", reason: String(error?.message ?? error) });
  const response = await respond(request).catch(refusal);
  send({ id: request.id, ...response, stale: modules.stale(), variables: variables.newestNames() });
}

function serve() {
  let unread = "";
  channel.setEncoding("utf8").on("data", (text) => {
    unread += text;
    if (text.endsWith("\n")) {
      // Not from within the stream's own code, which an interrupt could leave half done.
      process.nextTick(answer, unread);
      unread = "";
    }
  });
  channel.on("close", () => process.exit()).on("error", () => {});
  const { node: version } = process.versions;
  const kernel = isTypeScript ? "typescript" : "javascript";
  send({ id: 0, kind: "ready_in", kernel, name: kernel, version });
}

process.on("uncaughtException", (error) => {
  showing.write(`Uncaught ${showing.errorText(error)}`);
});
process.on("unhandledRejection", (reason) => {
  showing.write(`Unhandled rejection: ${showing.errorText(reason)}`);
});
interrupts.install().then(serve);
