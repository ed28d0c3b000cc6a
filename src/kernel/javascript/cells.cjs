// Runs a cell.
"use strict";

const { setImmediate: afterCallbacks } = require("node:timers/promises");

const interrupts = require("./interrupts.cjs");
const modules = require("./modules.cjs");
const rewriting = require("./rewriting.cjs");
const showing = require("./showing.cjs");
const variables = require("./variables.cjs");

const STILL_AT_WORK = "the cell goes no further, but what it was awaiting is not cancelled";

/**
 * @param {{id: number, cell: number, code: string, cwd: string | null}} request
 * @param {boolean} isTypeScript
 * @returns {Promise<object>} The members of `cell_ended`.
 */
async function execute({ id, cell, code, cwd }, isTypeScript) {
  modules.enter(cwd);
  const report = { error: null, shown: [], images: [], notes: [], set: [] };
  const turn = new interrupts.Turn(id);
  let rewritten;
  const begin = () => {
    rewritten = rewriting.rewrite(code, isTypeScript);
    variables.declare(rewritten.declared);
    return start(rewritten, `<cell ${cell}>`, turn);
  };
  try {
    const ending = await turn.attempt(begin);
    turn.run(() => showing.showValue(ending?.value, report));
  } catch (error) {
    // What was thrown may run code of its own when it is shown.
    const show = () =>
      showing.showError(rewritten ? error : showing.syntaxError(error, code), report);
    if (!turn.isInterrupted) {
      await turn.attempt(show).catch(() => (report.error ??= "Error"));
    }
    if (turn.isInterrupted) {
      report.error = "KeyboardInterrupt";
      report.notes.push(...(turn.wasAwaiting ? [STILL_AT_WORK] : []));
    }
  }
  if (rewritten) {
    report.set = variables.noteSet(rewritten, cell, report.error === null);
  }
  // So that a rejection that the cell has left unhandled is reported with it.
  await afterCallbacks();
  return report;
}

/**
 * @param {import("./rewriting.cjs").Rewritten} rewritten
 * @param {string} name
 * @param {interrupts.Turn} turn
 * @returns {Promise<{value: unknown} | undefined>}
 */
function start({ functions, body }, name, turn) {
  const run = modules.evaluate(variables.inScope(body), name, 0);
  for (const { text, line } of functions) {
    modules.evaluate(variables.inScope(text), name, line);
  }
  const unlessInterrupted = (value) => turn.unlessInterrupted(value);
  return turn.run(() => run({ unlessInterrupted, load: modules.load }));
}

module.exports = { execute };
