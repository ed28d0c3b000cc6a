// Makes node's REPL declare its prompts. It is loaded with --require.
'use strict';

const token = process.env.REPLHOLD_MARK;
// A child that the REPL forks would get the same options.
const place = process.execArgv.indexOf(__filename);
if (place > 0) process.execArgv.splice(place - 1, 2);

/** Calls `onError` whenever the REPL reports an error, which it keeps for `_error`. */
function watchErrors(/** @type {object} */ repl, /** @type {(error: any) => void} */ onError) {
  let last = repl.lastError;
  Object.defineProperty(repl, 'lastError', {
    configurable: true,
    get: () => last,
    set: (error) => {
      last = error;
      onError(error);
    },
  });
}

function declarePrompts() {
  const { prototype } = require('node:repl').REPLServer;
  const { displayPrompt } = prototype;
  const declarer = `${process.pid}.${Date.now()}`;
  let own;
  let count = 0;
  let failed = false;
  let isEvaluating = false;
  let backgroundError;
  const mark = (/** @type {string} */ rest) =>
    process.stdout.write(`\x1b]7788;${token};${declarer};${count};${rest}\x07`);

  // The REPL also shows its prompt after an error in the background, while it still awaits.
  function follow(/** @type {object} */ repl) {
    process.on('uncaughtExceptionMonitor', (error) => (backgroundError = error));
    watchErrors(repl, (error) => {
      if (error === backgroundError) return;
      isEvaluating = false;
      failed = !String(error?.code).endsWith('_INTERRUPTED');
    });
    const evaluate = repl.eval;
    repl.eval = function (code, context, file, done) {
      // Once `_error` is assigned, we hear of no error.
      isEvaluating = !repl.underscoreErrAssigned;
      return evaluate.call(this, code, context, file, (...results) => {
        isEvaluating = false;
        done(...results);
      });
    };
  }

  prototype.displayPrompt = function (...options) {
    if (own === undefined) follow((own = this));
    if (this !== own || this.editorMode || isEvaluating) return displayPrompt.apply(this, options);
    count += 1;
    mark('drawing');
    const result = displayPrompt.apply(this, options);
    const step = this.getPrompt() === this._initialPrompt ? 'ready' : 'more';
    mark(`${step};program=node;wraps=1;failed=${Number(failed)}`);
    failed = false;
    return result;
  };
}

const { isatty } = require('node:tty');
if (token && isatty(0) && isatty(1)) declarePrompts();
